package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// A commitTx moves the working files, the index and the branch to commits whose
// objects are on disk. It holds git's index lock throughout, and does all that
// may fail before the first change that anyone can see.
type commitTx struct {
	repo *Repo
	journal
	seen, content map[string][]byte
}

func (tx *commitTx) run(ctx context.Context) error {
	r := tx.repo
	tx.plan()
	// A git command that finds the index locked fails, so those under way go first.
	if !r.reserved {
		awaitGit(r.Root, 200*time.Millisecond, 0)
	}
	if err := r.lockIndex(ctx, &tx.journal); err != nil {
		return err
	}
	// From here on a signal must not cut the work short.
	ctx = context.WithoutCancel(ctx)
	if err := tx.land(ctx); err != nil {
		// A failure is recovered from as a crash is, which may yet complete the commit.
		landed, recoveryErr := r.recoverJournal(ctx, &tx.journal, false)
		if landed {
			return nil
		}
		return errors.Join(err, recoveryErr)
	}
	// A "git commit" that read the index before us would write the old entries back. It must meet our lock.
	awaitGit(r.Root, runningGitTimeout, 50*time.Millisecond)
	_ = r.release(&tx.journal) // the commit stands, and the next start clears what is left
	return nil
}

func (tx *commitTx) plan() {
	for _, e := range tx.Entries {
		old, seen := tx.seen[e.Path]
		if data, changed := tx.content[e.Path]; seen && changed &&
			(!bytes.Equal(old, data) || (old == nil) != (data == nil)) {
			tx.Swaps = append(
				tx.Swaps,
				swap{Path: e.Path, Old: digest(old), New: digest(data), executable: e.Mode == Executable},
			)
		}
	}
}

func (tx *commitTx) land(ctx context.Context) error {
	r := tx.repo
	if err := r.step("locked"); err != nil {
		return err
	}
	// A checkout or a reset releases the index before it moves HEAD.
	awaitGit(r.Root, runningGitTimeout, 20*time.Millisecond)
	if err := tx.verify(); err != nil {
		return err
	}
	update, err := r.beginUpdate(ctx, &tx.journal)
	if err != nil {
		return err
	}
	defer update.abort()
	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"files-staged", tx.stageFiles},
		{"index-staged", func() error { return r.stageIndex(ctx, tx.Entries) }},
		{"ref-locked", update.prepared},
		{"files-placed", tx.placeFiles},
		{"index-stamped", func() error {
			r.refreshIndex(ctx, tx.content)
			return nil
		}},
		{"index-placed", r.placeIndex},
		{"ref-moved", update.commit},
	} {
		if err := step.do(); err != nil {
			return err
		}
		if err := r.step(step.name); err != nil {
			return err
		}
	}
	return nil
}

func (tx *commitTx) verify() error {
	head, err := tx.repo.Head()
	if err != nil {
		return err
	}
	if head != (Head{tx.Branch, tx.Old}) || tx.repo.Operation() != "" {
		return ErrMoved
	}
	for file, data := range tx.seen {
		if fileDigest(tx.repo.abs(file)) != digest(data) {
			return ErrMoved
		}
	}
	return nil
}

func (tx *commitTx) stageFiles() error {
	var group errgroup.Group
	group.SetLimit(concurrentWrites)
	for _, s := range tx.Swaps {
		group.Go(func() error { return wrapError("write "+s.Path, s.stage(tx.repo, tx.content[s.Path])) })
	}
	return group.Wait()
}

// placeFiles changes all the files or, if one was saved in the meantime, none.
func (tx *commitTx) placeFiles() error {
	for i, s := range tx.Swaps {
		if err := s.place(tx.repo); err != nil {
			for _, placed := range tx.Swaps[:i] {
				err = errors.Join(err, placed.undo(tx.repo))
			}
			return err
		}
		if err := tx.repo.step("file-placed"); err != nil {
			return err
		}
	}
	return syncParents(tx.repo, tx.Swaps)
}

func (r *Repo) abs(file string) string { return filepath.Join(r.Root, filepath.FromSlash(file)) }

// release removes the temporary files, and last the lock that names them.
func (r *Repo) release(j *journal) error {
	for _, s := range j.Swaps {
		if err := s.finish(r); err != nil {
			return wrapError("clean up beside "+s.Path, err)
		}
	}
	if err := r.step("cleaned"); err != nil {
		return err
	}
	names, err := os.ReadDir(r.gitDir)
	for _, name := range names {
		if strings.HasPrefix(name.Name(), "index"+stagedMark) {
			err = errors.Join(err, remove(filepath.Join(r.gitDir, name.Name())))
		}
	}
	return wrapError("unlock git's index", errors.Join(err, remove(r.indexLock())))
}

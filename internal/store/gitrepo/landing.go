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

// A landing moves the working files, the index and the branch to commits whose
// objects are on disk. It holds git's index lock throughout, and does all that
// may fail before the first change that anyone can see.
type landing struct {
	repo *Repo
	journal
	seen, content map[string][]byte
}

func (l *landing) run(ctx context.Context) (err error) {
	r := l.repo
	l.plan()
	// A git command that finds the index locked fails, so those under way go first.
	if !r.reserved {
		awaitGit(r.Root, 200*time.Millisecond, 0)
	}
	if err := r.lockIndex(ctx, &l.journal); err != nil {
		return err
	}
	// From here on a signal must not cut the work short.
	ctx = context.WithoutCancel(ctx)
	if err = l.land(ctx); err != nil {
		// What failed is settled as a crash would be, which may yet complete it.
		landed, recoveryErr := r.settle(ctx, &l.journal, false)
		if landed {
			return nil
		}
		return errors.Join(err, recoveryErr)
	}
	// A "git commit" that read the index before us would write the old entries back. It must meet our lock.
	awaitGit(r.Root, gitPatience, 50*time.Millisecond)
	_ = r.release(&l.journal) // the commit stands, and the next start clears what is left
	return nil
}

func (l *landing) plan() {
	for _, e := range l.Entries {
		old, seen := l.seen[e.Path]
		if data, changed := l.content[e.Path]; seen && changed && (!bytes.Equal(old, data) || (old == nil) != (data == nil)) {
			l.Swaps = append(l.Swaps, swap{Path: e.Path, Old: digest(old), New: digest(data), executable: e.Mode == Executable})
		}
	}
}

func (l *landing) land(ctx context.Context) error {
	r := l.repo
	if err := r.step("locked"); err != nil {
		return err
	}
	// A checkout or a reset releases the index before it moves HEAD.
	awaitGit(r.Root, gitPatience, 20*time.Millisecond)
	if err := l.verify(); err != nil {
		return err
	}
	update, err := r.beginUpdate(ctx, &l.journal)
	if err != nil {
		return err
	}
	defer update.abort()
	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"files-staged", l.stageFiles},
		{"index-staged", func() error { return r.stageIndex(ctx, l.Entries) }},
		{"ref-locked", update.prepared},
		{"files-placed", l.placeFiles},
		{"index-stamped", func() error { r.refreshIndex(ctx, l.content); return nil }},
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

func (l *landing) verify() error {
	head, err := l.repo.Head()
	if err != nil {
		return err
	}
	if head != (Head{l.Branch, l.Old}) || l.repo.Operation() != "" {
		return ErrMoved
	}
	for file, data := range l.seen {
		if fileDigest(l.repo.abs(file)) != digest(data) {
			return ErrMoved
		}
	}
	return nil
}

func (l *landing) stageFiles() error {
	var group errgroup.Group
	group.SetLimit(concurrentWrites)
	for _, s := range l.Swaps {
		group.Go(func() error { return failed("write "+s.Path, s.stage(l.repo, l.content[s.Path])) })
	}
	return group.Wait()
}

// placeFiles changes all the files or, if one was saved in the meantime, none.
func (l *landing) placeFiles() error {
	for i, s := range l.Swaps {
		if err := s.place(l.repo); err != nil {
			for _, placed := range l.Swaps[:i] {
				err = errors.Join(err, placed.undo(l.repo))
			}
			return err
		}
		if err := l.repo.step("file-placed"); err != nil {
			return err
		}
	}
	return syncParents(l.repo, l.Swaps)
}

func (r *Repo) abs(file string) string { return filepath.Join(r.Root, filepath.FromSlash(file)) }

// release removes the temporary files, and last the lock that names them.
func (r *Repo) release(j *journal) error {
	for _, s := range j.Swaps {
		if err := s.finish(r); err != nil {
			return failed("clean up beside "+s.Path, err)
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
	return failed("unlock git's index", errors.Join(err, remove(r.indexLock())))
}

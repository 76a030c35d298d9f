package gitrepo

import (
	"context"
	"errors"
	"slices"
	"time"

	"control-mision/internal/base/backoff"
)

// recoverCrash finishes or drops the commit of a process that died. The caller holds the write lock, so its owner is
// gone.
func (r *Repo) recoverCrash(ctx context.Context) error {
	j := r.readJournal()
	if j == nil {
		return nil
	}
	if j.New == "" { // it was only reserved
		return r.release(j)
	}
	_, err := r.recoverJournal(context.WithoutCancel(ctx), j, true)
	return err
}

// recoverJournal ends a commit that was cut short. If a file already shows its
// result, it is completed, so that the transition keeps its author and is made
// once. Otherwise it is dropped, as it was never acknowledged.
func (r *Repo) recoverJournal(ctx context.Context, j *journal, crashed bool) (landed bool, err error) {
	if crashed {
		if err := r.clearRefLocks(ctx, j); err != nil {
			return false, err
		}
	}
	head, err := r.Head()
	if err != nil {
		return false, err
	}
	landed = head == Head{j.Branch, j.New}
	var unfinished error
	if head == (Head{j.Branch, j.Old}) && r.begun(j) {
		unfinished = r.complete(ctx, j)
		landed = unfinished == nil
		if !landed {
			for _, s := range j.Swaps {
				if file, temp := s.paths(r); fileDigest(file) == s.New && (s.Old == "" || exists(temp)) {
					unfinished = errors.Join(unfinished, s.undo(r))
				}
			}
		}
	}
	if !landed {
		if err := r.restoreIndex(ctx, j, head); err != nil {
			return false, err // the lock stays, and the next start tries again
		}
	}
	if err := r.release(j); err != nil {
		return landed, err
	}
	if crashed {
		return landed, nil
	}
	return landed, unfinished
}

// begun reports whether some files are new, and the rest can still follow.
func (r *Repo) begun(j *journal) bool {
	some := false
	for _, s := range j.Swaps {
		file, temp := s.paths(r)
		now := fileDigest(file)
		switch {
		case now == s.New:
			some = true
		case now != s.Old || fileDigest(temp) != s.New:
			return false
		}
	}
	return some
}

func (r *Repo) complete(ctx context.Context, j *journal) error {
	if err := r.step("recovering"); err != nil {
		return err
	}
	update, err := r.beginUpdate(ctx, j)
	if err != nil {
		return err
	}
	defer update.abort()
	if err := errors.Join(r.stageIndex(ctx, j.Entries), update.prepared()); err != nil {
		return err
	}
	for _, s := range j.Swaps {
		if fileDigest(r.abs(s.Path)) != s.New {
			if err := s.place(r); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(syncParents(r, j.Swaps), r.placeIndex()); err != nil {
		return err
	}
	return update.commit()
}

// restoreIndex takes back the entries that a dropped commit had already put in the index.
func (r *Repo) restoreIndex(ctx context.Context, j *journal, head Head) error {
	staged, err := r.Staged("")
	if err != nil {
		return err
	}
	var entries []indexEntry
	for _, e := range j.Entries {
		if i := slices.IndexFunc(staged, func(d Difference) bool {
			return d.Path == e.Path
		}); i >= 0 && staged[i].After.ID == e.ID && head.Commit == j.Old {
			entries = append(entries, indexEntry{e.Path, staged[i].Before})
		}
	}
	if len(entries) == 0 {
		return nil
	}
	if err := r.stageIndex(ctx, entries); err != nil {
		return err
	}
	return r.placeIndex()
}

// clearRefLocks removes the locks of a "git update-ref" that died with us. One
// that outlived us removes its own, so it is given time first. They are ours
// because git takes the index lock, which we held, before it moves a branch.
func (r *Repo) clearRefLocks(ctx context.Context, j *journal) error {
	locks := r.refLocks(j.Branch)
	for deadline := time.Now().Add(time.Second); slices.ContainsFunc(locks, exists) && time.Now().Before(deadline); {
		if err := backoff.Sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	if target := readLine(locks[1]); target != "" && ID(target) != j.New {
		return nil
	}
	return wrapError("clear a lock", errors.Join(remove(locks[0]), remove(locks[1])))
}

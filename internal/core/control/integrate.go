package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/stale"
	"control-mision/internal/store/treemerge"
	"control-mision/internal/store/workspace"
)

// integrate brings the remote's tip into the branch.
func integrate(ctx context.Context, tx *Tx, l link, tip gitrepo.ID, done *Synced) error {
	c := tx.Store
	head, err := c.ws.Head()
	if err != nil {
		return err
	}
	if head.Branch != l.branch || c.unwritable(head) != nil {
		return &gitrepo.BusyError{Message: "the branch " + l.branch + " is no longer checked out", Hint: "try again"}
	}
	base := tip
	if tip != "" {
		base, err = c.ws.MergeBase(head.Commit, tip)
		if err != nil {
			return err
		}
	}
	if base == tip {
		return c.ws.SetRef(l.syncedRef(), tip)
	}
	if base == "" {
		return &SyncError{
			fmt.Sprintf("%s has a history that is unrelated to this one", l),
			fmt.Sprintf(
				"if they belong together: git pull --no-rebase --allow-unrelated-histories %s %s && git push %[1]s %[2]s",
				l.Name, l.branch),
		}
	}
	s, err := commitEdits(ctx, tx, base, tip, done)
	if err != nil {
		return err
	}
	target, notes := tip, []string(nil)
	if base != s.Head.Commit {
		target, notes, err = c.merge(ctx, s, l, base, tip)
		if err != nil {
			return err
		}
	}
	pulled, err := c.ws.Count(gitrepo.Since(s.Head.Commit, tip))
	if err == nil {
		err = c.checkOut(ctx, s, l, target)
	}
	if err != nil {
		return err
	}
	done.Pulled, done.Conflicts = done.Pulled+pulled, append(done.Conflicts, notes...)
	return c.ws.SetRef(l.syncedRef(), tip)
}

// commitEdits commits, without waiting, the valid edits to files that are about to change, so that they merge by meaning.
func commitEdits(ctx context.Context, tx *Tx, base, tip gitrepo.ID, done *Synced) (*Survey, error) {
	tx, err := tx.Read(ctx, Scope{Library: true})
	if err != nil {
		return nil, err
	}
	incoming, err := tx.Store.ws.Diff(base, tip, "")
	if err != nil {
		return nil, err
	}
	coming := map[string]bool{}
	for _, change := range incoming {
		coming[change.Path] = true
	}
	report, err := commitEditsTo(ctx, tx, coming)
	if err != nil || report == nil {
		return tx.View, err
	}
	done.Reports = append(done.Reports, report)
	return tx.Store.ReadLocked(ctx, Scope{Library: true})
}

func (c *Control) merge(ctx context.Context, s *Survey, l link, base, tip gitrepo.ID) (gitrepo.ID, []string, error) {
	by := s.actor(s.Coordinator())
	merged, err := treemerge.Merge(ctx, treemerge.Input{
		Repo: c.ws.Repo, History: s.history, Calendar: s.Config.Calendar,
		Base: base, Local: s.Head.Commit, Remote: tip, RemoteName: l.String(), Coordinator: by.name,
	})
	if outside, ok := errors.AsType[*treemerge.OutsideError](err); ok {
		return "", nil, &SyncError{
			fmt.Sprintf("both this clone and %s changed %s, which is outside the workspace's folders",
				l, document.Quote(outside.Path)),
			fmt.Sprintf("merge it yourself: git pull --no-rebase %s %s", l.Name, l.branch),
		}
	} else if err != nil {
		return "", nil, err
	}
	record := history.Record{Topic: "sync", Summary: "merge " + l.String(), Actor: by.name}
	if len(merged.Notes) > 0 {
		record.Body = "Both sides changed the same things. See:\n\n- " + strings.Join(merged.Notes, "\n- ")
	}
	ids, err := c.ws.Build(ctx, s.Head.Commit, c.Now(),
		gitrepo.Commit{Author: by.author, Message: record.Message(), Changes: merged.Changes, Merged: tip})
	if err != nil {
		return "", nil, err
	}
	return ids[0], merged.Notes, nil
}

// checkOut moves the branch and its files to a commit, and overwrites no edit.
func (c *Control) checkOut(ctx context.Context, s *Survey, l link, target gitrepo.ID) error {
	changes, err := c.ws.Diff(s.Head.Commit, target, "")
	if err != nil {
		return err
	}
	staged, err := c.ws.Staged("")
	if err != nil {
		return err
	}
	seen, ordinary := map[string][]byte{}, true
	for _, change := range changes {
		source := c.ws.ReadFile(change.Path)
		if !c.isOrdinary(change) || source.Problems != nil && !isMission(change.Path) {
			ordinary = false
			continue
		}
		var blob gitrepo.ID
		if source.Data != nil {
			blob, err = c.ws.Hash(change.Path, source.Data, change.Before.ID)
			if err != nil {
				return err
			}
		}
		isStaged := slices.ContainsFunc(staged, func(d gitrepo.Difference) bool {
			return d.Path == change.Path && d.After.ID != blob
		})
		switch id, _ := workspace.MissionID(change.Path); {
		case source.Problems == nil && !isStaged && (blob == change.Before.ID || blob == change.After.ID):
			seen[change.Path] = source.Data
		case isMission(change.Path) && !isStaged && (s.byID[id] == nil || !s.byID[id].Invalid()):
			return gitrepo.ErrMoved // it was saved a moment ago, and the next try commits it
		case isMission(change.Path) && !isStaged:
			if err := stale.RecordEditBase(c.ws, change); err != nil {
				return err
			}
		default:
			return &SyncError{
				fmt.Sprintf("%s has changed %s, and so have you, with no commit", l, document.Quote(change.Path)),
				"commit your change, or put it aside with \"git stash\"; it is untouched",
			}
		}
	}
	if ordinary {
		return c.ws.FastForward(ctx, s.Head, target, seen)
	}
	err = c.ws.FastForwardWithGit(ctx, s.Head, target)
	if fault, _ := Explain(err); err != nil && fault == Failed {
		return &SyncError{fmt.Sprintf("cannot bring in %s: %s", l, document.Shorten(err.Error(), 400)),
			"commit or stash your changes to those files; they are untouched"}
	}
	return err
}

func isMission(file string) bool {
	_, ok := workspace.MissionID(file)
	return ok
}

// isOrdinary reports whether a change is one that our own commit path can check out: a small plain file of the workspace.
func (c *Control) isOrdinary(change gitrepo.Difference) bool {
	before, after := change.Before, change.After
	if !inWorkspace(change.Path) || before.ID != "" && !before.IsFile() ||
		after.ID != "" && (!after.IsFile() || before.ID != "" && before.Mode != after.Mode) {
		return false
	}
	if after.ID == "" {
		return true
	}
	_, err := c.ws.Blob(after.ID)
	return err == nil
}

// bringIn merges the remote's tip into the branch, in a transaction of its own.
func bringIn(ctx context.Context, c *Control, l link, tip gitrepo.ID, done *Synced) error {
	return Update(ctx, c, TxOptions{NoView: true}, func(tx *Tx) error { return integrate(ctx, tx, l, tip, done) })
}

package gitsync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/stale"
	"control-mision/internal/store/treemerge"
	"control-mision/internal/store/workspace"
)

// integrate brings the remote's tip into the branch.
func integrate(ctx context.Context, tx *txn.Tx, remote Remote, tip gitrepo.ID, done *Result) error {
	c := tx.Store
	head, err := c.Workspace.Head()
	if err != nil {
		return err
	}
	if head.Branch != remote.Branch || c.Unwritable(head) != nil {
		return &gitrepo.BusyError{
			Message: i18n.Textf("the branch %s is no longer checked out", remote.Branch),
			Hint:    "try again",
		}
	}
	base := tip
	if tip != "" {
		base, err = c.Workspace.MergeBase(head.Commit, tip)
		if err != nil {
			return err
		}
	}
	if base == tip {
		return c.Workspace.SetRef(remote.syncedRef(), tip)
	}
	if base == "" {
		return &fault.External{
			Message: i18n.Textf("%s has a history that is unrelated to this one", remote),
			Hint: i18n.Textf(
				"if they belong together: git pull --no-rebase --allow-unrelated-histories %s %s && git push %[1]s %[2]s",
				remote.Name, remote.Branch),
		}
	}
	s, err := commitEditsFirst(ctx, tx, base, tip, done)
	if err != nil {
		return err
	}
	target, notes := tip, []string(nil)
	if base != s.Head.Commit {
		target, notes, err = merge(ctx, s, remote, base, tip)
		if err != nil {
			return err
		}
	}
	pulled, err := c.Workspace.Count(gitrepo.Since(s.Head.Commit, tip))
	if err == nil {
		err = checkOut(ctx, s, remote, target)
	}
	if err != nil {
		return err
	}
	done.Pulled, done.Conflicts = done.Pulled+pulled, append(done.Conflicts, notes...)
	return c.Workspace.SetRef(remote.syncedRef(), tip)
}

// commitEditsFirst commits, without waiting, the valid edits to files that are about to change, so that they merge by meaning.
func commitEditsFirst(ctx context.Context, tx *txn.Tx, base, tip gitrepo.ID, done *Result) (*state.View, error) {
	tx, err := tx.Read(ctx, state.Scope{Library: true})
	if err != nil {
		return nil, err
	}
	incoming, err := tx.Store.Workspace.Diff(base, tip, "")
	if err != nil {
		return nil, err
	}
	coming := map[string]bool{}
	for _, change := range incoming {
		coming[change.Path] = true
	}
	report, err := reconcile.CommitEdits(ctx, tx, coming)
	if err != nil || report == nil {
		return tx.View, err
	}
	done.Reports = append(done.Reports, report)
	return tx.Store.ReadLocked(ctx, state.Scope{Library: true})
}

func merge(ctx context.Context, s *state.View, remote Remote, base, tip gitrepo.ID) (gitrepo.ID, []string, error) {
	by := s.ActorNamed(s.Coordinator())
	merged, err := treemerge.Merge(ctx, treemerge.Input{
		Repo: s.Workspace.Repo, History: s.History, Calendar: s.Config.Calendar,
		Base: base, Local: s.Head.Commit, Remote: tip, RemoteName: remote.String(), Coordinator: by.Name,
	})
	if outside, ok := errors.AsType[*treemerge.OutsideError](err); ok {
		return "", nil, &fault.External{
			Message: i18n.Textf("both this clone and %s changed %s, which is outside the workspace's folders",
				remote, document.Quote(outside.Path)),
			Hint: i18n.Textf("merge it yourself: git pull --no-rebase %s %s", remote.Name, remote.Branch),
		}
	} else if err != nil {
		return "", nil, err
	}
	record := history.Record{Topic: "sync", Summary: "merge " + remote.String(), Actor: by.Name}
	if len(merged.Notes) > 0 {
		record.Body = "Both sides changed the same things. See:\n\n- " + strings.Join(merged.Notes, "\n- ")
	}
	ids, err := s.Workspace.Build(ctx, s.Head.Commit, s.Store.Now(),
		gitrepo.Commit{Author: by.Author, Message: record.Message(), Changes: merged.Changes, Merged: tip})
	if err != nil {
		return "", nil, err
	}
	return ids[0], merged.Notes, nil
}

// checkOut moves the branch and its files to a commit, and overwrites no edit.
func checkOut(ctx context.Context, s *state.View, remote Remote, target gitrepo.ID) error {
	changes, err := s.Workspace.Diff(s.Head.Commit, target, "")
	if err != nil {
		return err
	}
	staged, err := s.Workspace.Staged("")
	if err != nil {
		return err
	}
	seen, ordinary := map[string][]byte{}, true
	for _, change := range changes {
		source := s.Workspace.ReadFile(change.Path)
		if !isOrdinary(s.Store, change) || source.Problems != nil && !workspace.IsMission(change.Path) {
			ordinary = false
			continue
		}
		var blob gitrepo.ID
		if source.Data != nil {
			blob, err = s.Workspace.Hash(change.Path, source.Data, change.Before.ID)
			if err != nil {
				return err
			}
		}
		isStaged := slices.ContainsFunc(staged, func(d gitrepo.Difference) bool {
			return d.Path == change.Path && d.After.ID != blob
		})
		id, _ := workspace.MissionID(change.Path)
		switch {
		case source.Problems == nil && !isStaged && (blob == change.Before.ID || blob == change.After.ID):
			seen[change.Path] = source.Data
		case workspace.IsMission(change.Path) && !isStaged && (s.ByID[id] == nil || !s.ByID[id].Invalid()):
			return gitrepo.ErrMoved // it was saved a moment ago, and the next try commits it
		case workspace.IsMission(change.Path) && !isStaged:
			if err := stale.RecordEditBase(s.Workspace, change); err != nil {
				return err
			}
		default:
			return &fault.External{
				Message: i18n.Textf("%s has changed %s, and so have you, with no commit", remote, document.Quote(change.Path)),
				Hint:    "commit your change, or put it aside with \"git stash\"; it is untouched",
			}
		}
	}
	if ordinary {
		return s.Workspace.FastForward(ctx, s.Head, target, seen)
	}
	err = s.Workspace.FastForwardWithGit(ctx, s.Head, target)
	if class, _ := fault.Explain(err); err != nil && class == fault.Failed {
		return &fault.External{Message: i18n.Textf("cannot bring in %s: %s", remote, document.Shorten(err.Error(), 400)),
			Hint: "commit or stash your changes to those files; they are untouched"}
	}
	return err
}

// isOrdinary reports whether a change is one that our own commit path can check out: a small plain file of the workspace.
func isOrdinary(c *state.Store, change gitrepo.Difference) bool {
	before, after := change.Before, change.After
	if !workspace.Contains(change.Path) || before.ID != "" && !before.IsFile() ||
		after.ID != "" && (!after.IsFile() || before.ID != "" && before.Mode != after.Mode) {
		return false
	}
	if after.ID == "" {
		return true
	}
	_, err := c.Workspace.Blob(after.ID)
	return err == nil
}

// MergeRemote merges the remote's tip into the branch, in a transaction of its own.
func MergeRemote(ctx context.Context, c *state.Store, remote Remote, tip gitrepo.ID, done *Result) error {
	return txn.Update(
		ctx,
		c,
		txn.Options{NoView: true},
		func(tx *txn.Tx) error { return integrate(ctx, tx, remote, tip, done) },
	)
}

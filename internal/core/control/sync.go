package control

import (
	"context"
	"errors"

	"control-mision/internal/core/command"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
)

// SyncOptions are for one sync.
type SyncOptions struct {
	// Debouncer is the daemon's. With none, pending edits are committed first.
	Debouncer *reconcile.Debouncer
	// AcceptRewrite merges a remote whose history was rewritten, which brings back to it what it dropped.
	AcceptRewrite bool
}

// Sync fetches, merges, reconciles and pushes. It never forces or rebases.
func Sync(ctx context.Context, c *state.Store, opts SyncOptions) (*gitsync.Result, error) {
	done := &gitsync.Result{Conflicts: []string{}}
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return done, err
	}
	if reason := s.Held(); reason != nil {
		return done, reason
	}
	c.Workspace.Refresh()
	remote, err := gitsync.OpenRemote(s)
	done.Remote, done.Branch = remote.Name, remote.Branch
	for try := 0; err == nil; try++ {
		err = syncOnce(ctx, c, remote, opts, done)
		if !errors.Is(err, gitrepo.ErrBehind) || try == gitsync.MaxRaces {
			break
		}
		err = nil
	}
	if errors.Is(err, gitrepo.ErrBehind) {
		err = &gitrepo.BusyError{Message: "other clones keep pushing first", Hint: "try again"}
	}
	if ctx.Err() == nil && (s.Config.Remote != "" || remote.Name != "") {
		c.Local.NoteTrouble(localdata.TroubleSync, err)
	}
	return done, err
}

func syncOnce(
	ctx context.Context,
	c *state.Store,
	remote gitsync.Remote,
	opts SyncOptions,
	done *gitsync.Result,
) error {
	pass := func(debouncer *reconcile.Debouncer) error {
		report, err := reconcileWith(ctx, c, passOptions{debouncer: debouncer})
		done.Reports = append(done.Reports, report)
		return err
	}
	if opts.Debouncer == nil {
		if err := pass(nil); err != nil {
			return err
		}
	}
	asked := c.Now()
	tip, err := gitsync.Fetch(ctx, c, remote, opts.AcceptRewrite)
	if err != nil {
		return err
	}
	pulled := done.Pulled
	if err := gitsync.MergeRemote(ctx, c, remote, tip, done); err != nil {
		return err
	}
	c.NoteFetched(asked)
	completed, err := command.ApplyCompletions(ctx, c)
	done.Reports = append(done.Reports, &reconcile.Report{Commits: completed})
	if err == nil && (done.Pulled > pulled || c.TimersHeld.Load()) {
		err = pass(opts.Debouncer)
	}
	if err != nil {
		return err
	}
	head, err := c.Workspace.Head()
	done.Commit = tip
	if err != nil || head.Branch != remote.Branch || head.Commit == tip {
		return err
	}
	ahead, err := c.Workspace.Count(gitrepo.Since(tip, head.Commit))
	if err == nil {
		err = gitsync.Push(ctx, c, remote, tip, head.Commit)
	}
	if err == nil {
		done.Pushed, done.Commit = done.Pushed+ahead, head.Commit
	}
	return err
}

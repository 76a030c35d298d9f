package gitsync

import (
	"context"
	"errors"

	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
)

// KeepUp is a sync that applies no rule: it merges the remote's commits, and pushes those that running agents made
// here. Workers use it, so that they never make a transition of their own.
func KeepUp(ctx context.Context, c *state.Store) error {
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err == nil {
		err = s.HeldError()
	}
	if err != nil {
		return err
	}
	remote, err := OpenRemote(s)
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		if err := keepUp(ctx, c, remote); !errors.Is(err, gitrepo.ErrBehind) || try == MaxRaces {
			return err
		}
	}
}

func keepUp(ctx context.Context, c *state.Store, remote Remote) error {
	tip, err := Fetch(ctx, c, remote, false)
	if err != nil {
		return err
	}
	if err := MergeRemote(ctx, c, remote, tip, &Result{}); err != nil {
		return err
	}
	head, err := c.Workspace.Head()
	if err != nil || head.Commit == tip {
		return err
	}
	return Push(ctx, c, remote, tip, head.Commit)
}

// Ahead reports whether the branch may have commits that the remote lacks.
func Ahead(ctx context.Context, c *state.Store) bool {
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return true
	}
	remote := Remote{gitrepo.Remote{Name: s.Config.Remote}, s.Head.Branch}
	synced, _ := c.Workspace.Ref(remote.syncedRef()) // with none, it is ahead
	return synced != s.Head.Commit
}

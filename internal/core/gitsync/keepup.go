package gitsync

import (
	"context"
	"errors"

	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
)

// KeepUp is a sync that applies no rule: it brings in the remote's commits, and pushes those that running agents made here.
// So a worker never makes a transition of its own.
func KeepUp(ctx context.Context, c *state.Store) error {
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err == nil {
		err = s.HeldError()
	}
	if err != nil {
		return err
	}
	l, err := OpenRemote(s)
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		if err := keepUp(ctx, c, l); !errors.Is(err, gitrepo.ErrBehind) || try == MaxRaces {
			return err
		}
	}
}

func keepUp(ctx context.Context, c *state.Store, l Remote) error {
	tip, err := Fetch(ctx, c, l, false)
	if err != nil {
		return err
	}
	if err := MergeRemote(ctx, c, l, tip, &Synced{}); err != nil {
		return err
	}
	head, err := c.Workspace.Head()
	if err != nil || head.Commit == tip {
		return err
	}
	return Push(ctx, c, l, tip, head.Commit)
}

// Ahead reports whether the branch may have commits that the remote lacks.
func Ahead(ctx context.Context, c *state.Store) bool {
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return true
	}
	synced, _ := c.Workspace.Ref(
		Remote{gitrepo.Remote{Name: s.Config.Remote}, s.Head.Branch}.syncedRef(),
	) // with none, it is ahead
	return synced != s.Head.Commit
}

package status

import (
	"context"

	"control-mision/internal/core/state"
)

// ReadFor is Read, with the caller's own work.
func ReadFor(ctx context.Context, c *state.Store, caller state.Caller) (*Status, error) {
	s, err := c.ReadScope(ctx, state.Scope{Library: true})
	if err != nil {
		return nil, err
	}
	st, err := Of(ctx, s)
	if err != nil {
		return nil, err
	}
	st.Mine = s.WorkOf(s.ActorName(caller))
	return st, nil
}

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
)

func statusCommand(a *App) *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the open missions, what is yours or due soon, who is busy, and the alerts",
		Example: "  mision status\n  mision status --watch",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			if watch {
				return watchStatus(ctx, a, c)
			}
			status, err := status.ReadFor(ctx, c, a.caller())
			if err != nil {
				return err
			}
			return emit(a, status, a.render.Status)
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false,
		"show it again whenever it changes, until interrupted; with --json, one value a change")
	return cmd
}

// watchStatus looks twice a second, and less often where looking is slow.
func watchStatus(ctx context.Context, a *App, c *state.Store) error {
	for last := (*status.Status)(nil); ; {
		started := time.Now()
		status, err := status.ReadFor(ctx, c, a.caller())
		if ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is how it ends
		} else if err != nil {
			return err
		}
		if !sameStatus(last, status) {
			if a.out.Width > 0 && !a.json {
				a.out.ClearScreen()
			} else if last != nil && !a.json {
				a.out.Line("")
			}
			err := emit(a, status, a.render.Status)
			err = errors.Join(err, a.out.Flush())
			if err != nil {
				return err
			}
		}
		last = status
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(500*time.Millisecond, 5*time.Since(started))):
		}
	}
}

func sameStatus(a, b *status.Status) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

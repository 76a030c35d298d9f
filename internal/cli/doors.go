package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"control-mision/internal/control"
	"control-mision/internal/web"
)

// openDoors adds the routes and the loops that the daemon serves beside its own.
func (a *App) openDoors(context.Context, *control.Control, *web.Server, *slog.Logger, *errgroup.Group) error {
	return nil
}

func (a *App) doorCommands() []*cobra.Command { return nil }

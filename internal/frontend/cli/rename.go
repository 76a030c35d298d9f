package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
)

func renameCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:   "rename ID NEW",
		Short: "Give a mission another id",
		Long: "Moves its folder, renames its branch, and updates the missions that depend on it or link to it.\n" +
			"Moving the folder yourself does the same.",
		Example:           "  mision rename proyecto-001 login",
		Args:              arguments(2, 2),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			return a.emitOutcome(setup.Rename(ctx, c, a.caller(), args[0], args[1]))
		}),
	}
}

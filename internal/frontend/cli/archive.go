package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
)

func archiveCommand(a *App) *cobra.Command {
	var before string
	cmd := &cobra.Command{
		Use:     "archive",
		Short:   "Move finished missions into folders by month, in one commit",
		Long:    "They go to control-mision/proyectos/archivo/YYYY-MM, and still resolve in dependencies, the log and the metrics.",
		Example: "  mision archive --before 2027-01-01\n  mision archive --before 30d",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			list, made, err := setup.Archive(ctx, c, a.caller(), before)
			if err != nil {
				return err
			}
			for _, entry := range list {
				if entry.Skipped != "" {
					a.err.Problem(fmt.Sprintf("%s stays, as %s", entry.ID, entry.Skipped), "")
				}
			}
			return emit(a, list, func([]setup.Archived) {
				a.render.Commits(made)
				if len(made) == 0 {
					a.out.Line("Nothing to archive.")
				}
			})
		}),
	}
	cmd.Flags().StringVar(&before, "before", "", "only those that finished before a `DATE`, or longer ago than 30d")
	a.completeFlag(cmd, "before", periods)
	return cmd
}

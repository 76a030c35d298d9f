package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/timeline"
	"control-mision/internal/rules/mission"
)

func showCommand(a *App) *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show a mission, its subtasks and its text",
		Example:           "  mision show proyecto-001\n  mision show proyecto-001 --at HEAD~3\n  mision show proyecto-001 --at 2027-01-10",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withMissionView(func(ctx context.Context, s *state.View, args []string) error {
			id := string(mission.ParseRef(args[0]).Mission)
			detail, err := s.Show(id)
			if at != "" {
				detail, err = timeline.ShowAt(ctx, s, id, at)
			}
			if err != nil {
				return err
			}
			a.err.Diagnostics(detail.Diagnostics)
			return emit(a, detail, func(d state.Detail) { a.render.Mission(d, s.Config.Calendar.Zone) })
		}),
	}
	cmd.Flags().StringVar(&at, "at", "", "as it was at the commit `REV`, or at a date")
	return cmd
}

func whyCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "why ID|TASK",
		Short:             "Say why a mission or a subtask is not moving",
		Example:           "  mision why proyecto-001\n  mision why proyecto-001/revision",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionOrTaskIDs),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
			why, err := status.Explain(ctx, c, args[0])
			if err != nil {
				return err
			}
			return emit(a, why, a.render.Why)
		}),
	}
}

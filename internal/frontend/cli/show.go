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
		Use:               "show ID|TASK",
		Short:             "Show a mission with its text and comments, or a subtask with its conversation",
		Example:           "  mision show proyecto-001\n  mision show proyecto-001/idea\n  mision show proyecto-001 --at HEAD~3\n  mision show proyecto-001 --at 2027-01-10",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionOrTaskIDs),
		RunE: a.withMissionView(func(ctx context.Context, s *state.View, args []string) error {
			found, err := readShown(ctx, s, args[0], at)
			if err != nil {
				return err
			}
			a.err.Diagnostics(found.Diagnostics)
			return emit(a, found, func(found shown) {
				zone := s.Config.Calendar.Zone
				if found.Subtask == nil {
					a.render.Mission(found.Detail, zone)
					a.render.Conversation("Comments", found.Messages, zone)
				} else {
					a.render.Subtask(found.Subtask, found.Mission, zone)
					a.render.Conversation("Conversation", found.Messages, zone)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&at, "at", "", "as it was at the commit `REV`, or at a date")
	return cmd
}

// shown is what "show" prints. Its JSON has the whole mission for a subtask too.
type shown struct {
	state.Detail
	state.Discussion
}

// readShown reads "ID" or "ID/SUB". A version from the past comes with no messages.
func readShown(ctx context.Context, s *state.View, target, at string) (found shown, err error) {
	ref := mission.ParseRef(target)
	if at != "" {
		found.Detail, err = timeline.ShowAt(ctx, s, string(ref.Mission), at)
		if err == nil && ref.Subtask != "" {
			found.Subtask, err = found.Task(ref.Subtask)
		}
		return found, err
	}
	found.Detail, err = s.Show(string(ref.Mission))
	if err != nil {
		return found, err
	}
	found.Discussion, err = s.Discussion(target)
	return found, err
}

func whyCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "why ID|TASK",
		Short:             "Say why a mission or a subtask is not moving",
		Example:           "  mision why proyecto-001\n  mision why proyecto-001/idea",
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

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
)

func diffCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "diff ID",
		Short:             "Show the work on a mission's branch that is not merged yet",
		Example:           "  mision diff proyecto-001",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withView(func(ctx context.Context, s *state.View, args []string) error {
			diff, err := coderepo.Diff(ctx, s, args[0])
			if err != nil {
				return err
			}
			return emit(a, diff, a.render.Diff)
		}),
	}
}

func auditCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "audit [ID]",
		Short:             "Check that every transition was legal, and every run's work and checks are on record",
		Long:              "It needs only a clone of the workspace. It exits 1 if it finds a fault.",
		Example:           "  mision audit proyecto-001",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withView(func(ctx context.Context, s *state.View, args []string) error {
			audit, err := timeline.Audit(ctx, s, optional(args))
			if err != nil {
				return err
			}
			err = emit(a, audit, a.render.Audit)
			return orRefused(err, len(audit.Faults) > 0)
		}),
	}
}

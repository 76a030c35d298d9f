package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
)

func auditCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:               "audit [ID]",
		Short:             "Check that every transition was legal, and every run's work and checks are on record",
		Long:              "It needs only a clone of the workspace. It exits 1 if it finds a fault.",
		Example:           "  mision audit proyecto-001",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withMissionView(func(ctx context.Context, s *state.View, args []string) error {
			audit, err := timeline.Audit(ctx, s, optional(args))
			if err != nil {
				return err
			}
			err = emit(a, audit, a.render.Audit)
			return orRefused(err, len(audit.Faults) > 0)
		}),
	}
}

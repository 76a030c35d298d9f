package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"control-mision/internal/core/fault"
	"control-mision/internal/core/status"
	"control-mision/internal/service/dispatch"
)

func doctorCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check the set-up, and say how to mend it",
		Long:    "Checks git, the identity, the branch, locks, the config, watch limits, the cache, the checks' programs\nand the sandbox. It exits 1 if one is broken.",
		Example: "  mision doctor",
		Args:    arguments(0, 0),
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			if err := refreshWorkers(cmd.Context(), a); err != nil {
				return err
			}
			a.adoptLanguage(cmd.Context())
			checks := status.Doctor(cmd.Context(), a.caller(), a.dir)
			err := emit(a, checks, a.render.Checkups)
			for _, check := range checks {
				if check.Status == status.Broken {
					return exitError(fault.Refused)
				}
			}
			return err
		}),
	}
}

// refreshWorkers asks Temporal which workers are there, for the doctor. Its only error is a Handover, since the
// doctor itself reports a workspace or a server that cannot be reached.
func refreshWorkers(ctx context.Context, a *App) error {
	c, err := a.open(a.dir)
	if err != nil {
		return nil
	}
	defer c.Close()
	dial, err := a.Wiring.DispatcherDial(ctx, c)
	if err != nil {
		return err
	}
	d := dispatch.New(c, slog.New(slog.DiscardHandler))
	defer d.Close()
	d.Dial = dial
	_ = d.RefreshWorkers(ctx)
	return nil
}

package cli

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"control-mision/internal/core/runs"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/service/localrun"
	"control-mision/internal/service/worker"
)

// workerStarted is what --json prints when a worker has started.
type workerStarted struct {
	Workspace string `json:"workspace"`
	Name      string `json:"name"`
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
}

func workerCommand(a *App) *cobra.Command {
	var w worker.Worker
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Do attempts for a daemon on another machine, through Temporal",
		Long: "Run it in a clone of a workspace that has \"executor: temporal\", after \"mision trust\" there. It needs the program\n" +
			"mision-temporal, beside mision or on PATH. Ctrl-C saves and pushes the work under way, and the next attempt takes it over.\n" +
			"The log goes to standard error; with --json, as one object a line.",
		Example: "  mision worker\n  mision worker --partner ollama --slots 1 --name gpu-1",
		Args:    arguments(0, 0),
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("slots") && w.Slots < 1 {
				return usageError("--slots takes a number above zero")
			}
			dial, err := a.Wiring.WorkerDial()
			if err != nil {
				return err
			}
			w.Dial = dial
			return runWorker(cmd.Context(), a, &w)
		}),
	}
	cmd.Flags().StringSliceVar(&w.Partners, "partner", nil,
		"take attempts only for the partner `NAME` (default: each that is enabled, and installed here)")
	cmd.Flags().IntVar(&w.Slots, "slots", 0,
		"run `N` attempts at once for each partner (default: the config's concurrency.partner)")
	cmd.Flags().StringVar(&w.Name, "name", "", "the `NAME` by which others see this worker (default: the machine's)")
	a.completeFlag(cmd, "partner", partnerNames)
	return cmd
}

func runWorker(ctx context.Context, a *App, w *worker.Worker) error {
	c, err := a.open(a.dir)
	if err != nil {
		return err
	}
	defer c.Close()
	s, err := c.Read(ctx)
	if err != nil {
		return err
	}
	for i, typed := range w.Partners {
		p, err := s.Partner(typed)
		if err != nil {
			return err
		}
		w.Partners[i] = p.Name
	}
	hostname, _ := os.Hostname() // it is only a label
	w.Name = cmp.Or(w.Name, hostname, "worker")
	w.Partners = slices.Compact(slices.Sorted(slices.Values(w.Partners)))
	host := localrun.NewHost(c, a.logger())
	err = w.Serve(ctx, host, func(duty *runs.WorkerSetup) {
		// A closed standard output is no reason to stop working.
		_ = emit(
			a,
			workerStarted{c.Workspace.Root, w.Name, duty.Temporal.Address, duty.Temporal.Namespace},
			func(w workerStarted) {
				a.out.Spans(ui.Green.Of("Working for "), ui.Bold.Of(w.Workspace),
					ui.Dim.Of("  (as "+w.Name+", through "+w.Address+"; Ctrl-C stops)"))
			},
		)
		_ = a.out.Flush()
	})
	if err == nil {
		host.Log.Info("stopped")
	}
	return err
}

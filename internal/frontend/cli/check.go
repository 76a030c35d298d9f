package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/relay"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/service/localrun"
)

func checkCommand(a *App) *cobra.Command {
	var repo string
	cmd := &cobra.Command{
		Use:   "check [ID]",
		Short: "Run the setup and the checks on a clean checkout of the base, or of a mission's branch",
		Long: "Runs them as they run on an agent's work, and shows their output as it comes. It pays no model and changes no mission.\n" +
			"Only what is committed is checked. It exits 1 if the setup or a check fails.",
		Example:           "  mision check\n  mision check proyecto-001",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withView(func(ctx context.Context, s *state.View, args []string) error {
			if repo != "" && len(args) > 0 {
				return usageError("a mission has its own repository, so leave --repo out")
			}
			live := streamWriter{a.out}
			if a.json {
				live = streamWriter{a.err}
			}
			report, err := localrun.Check(
				ctx,
				s,
				localrun.CheckRequest{
					Mission:     optional(args),
					Repo:        repo,
					FromSandbox: relay.Relayed(),
					Output:      live,
					Note:        live.note,
				},
			)
			if err != nil {
				return err
			}
			err = emit(a, report, a.render.CheckReport)
			return orRefused(err, !report.Passed)
		}),
	}
	cmd.Flags().StringVar(&repo, "repo", "", `check only the entry `+"`NAME`"+` of "repos"`)
	return cmd
}

// A streamWriter shows a program's output at once, and without its control characters.
type streamWriter struct{ *ui.Printer }

func (p streamWriter) Write(data []byte) (int, error) {
	p.Print(ui.Plain.Of(document.WithoutColours(string(data))))
	return len(data), p.Flush()
}

func (p streamWriter) note(format string, args ...any) {
	p.Notice(ui.Bold.Of("== " + fmt.Sprintf(format, args...)))
}

func cleanCommand(a *App) *cobra.Command {
	var unsaved bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Free the folders that are kept for runs, and prune the branches and run refs of merged missions",
		Long: "The next run makes its folder again, and runs the setup. A folder that is in use stays, and so does one that has\n" +
			"work which could not be saved in git.",
		Example: "  mision clean",
		Args:    arguments(0, 0),
		RunE: a.withStoreAndView(func(ctx context.Context, c *state.Store, s *state.View, _ []string) error {
			cleaned, err := localrun.Clean(ctx, c, s, unsaved)
			return errors.Join(emit(a, cleaned, a.render.Cleaned), err)
		}),
	}
	cmd.Flags().BoolVar(&unsaved, "unsaved", false, "also remove the folders with unsaved work, which is then lost")
	return cmd
}

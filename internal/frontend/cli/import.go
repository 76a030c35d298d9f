package cli

import (
	"context"

	"github.com/spf13/cobra"

	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/importer"
)

func importCommand(a *App) *cobra.Command {
	return group("import", "Bring in the tasks of another tracker",
		importFrom(a, importer.Backlog, &cobra.Command{
			Use:               "backlog DIR",
			Short:             "Import the tasks of a Backlog.md project",
			Long:              `DIR is the project, its "backlog" folder, or one folder of tasks.`,
			Example:           "  mision import backlog ../app --dry-run\n  mision import backlog ../app/backlog --prefix app",
			ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		}),
		importFrom(a, importer.Beads, &cobra.Command{
			Use:               "beads FILE",
			Short:             "Import the issues of a Beads export",
			Long:              `FILE is what "bd export" writes, with one issue a line.`,
			Example:           "  mision import beads ../app/.beads/issues.jsonl --dry-run",
			ValidArgsFunction: cobra.FixedCompletions([]string{"jsonl"}, cobra.ShellCompDirectiveFilterFileExt),
		}))
}

func importFrom(a *App, format importer.Format, cmd *cobra.Command) *cobra.Command {
	in := setup.ImportOptions{Format: format}
	cmd.Long += "\nA record with no parent becomes a mission, and its descendants become subtasks, all in one commit.\n" +
		"It starts no agent, and never changes a mission that exists, so it can be run again.\n" +
		"What cannot be mapped is reported. If a fault keeps a record out, the rest is committed and the exit code is 1."
	cmd.Args = arguments(1, 1)
	cmd.RunE = a.withStore(func(ctx context.Context, c *state.Store, args []string) error {
		bar := &ui.ProgressBar{Printer: a.err}
		in.Source, in.Name, in.Progress = a.path(args[0]), args[0], bar.Show
		done, err := setup.Import(ctx, c, a.caller(), in)
		bar.Clear()
		if err != nil {
			return err
		}
		if !a.json {
			a.err.Diagnostics(done.Diagnostics)
			_ = a.err.Flush() // so that the summary comes last; there is nowhere to report a failure
		}
		err = emit(a, done, a.render.Import)
		return orRefused(err, done.Diagnostics.Failed())
	})
	cmd.Flags().BoolVar(&in.DryRun, "dry-run", false, "report what would be imported, and write nothing")
	cmd.Flags().StringVar(&in.Prefix, "prefix", "", "put `NAME` before every id, to keep two projects apart")
	_ = cmd.RegisterFlagCompletionFunc("prefix", cobra.NoFileCompletions) // it fails only for a flag that does not exist
	return cmd
}

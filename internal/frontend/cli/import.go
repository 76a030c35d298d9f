package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/importer"
	"control-mision/internal/rules/mission"
)

func (a *App) importCommand() *cobra.Command {
	return group("import", "Bring in the tasks of another tracker",
		a.importFrom(importer.Backlog, &cobra.Command{
			Use:               "backlog DIR",
			Short:             "Import the tasks of a Backlog.md project",
			Long:              `DIR is the project, its "backlog" folder, or one folder of tasks.`,
			Example:           "  mision import backlog ../app --dry-run\n  mision import backlog ../app/backlog --prefix app",
			ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		}),
		a.importFrom(importer.Beads, &cobra.Command{
			Use:               "beads FILE",
			Short:             "Import the issues of a Beads export",
			Long:              `FILE is what "bd export" writes, with one issue a line.`,
			Example:           "  mision import beads ../app/.beads/issues.jsonl --dry-run",
			ValidArgsFunction: cobra.FixedCompletions([]string{"jsonl"}, cobra.ShellCompDirectiveFilterFileExt),
		}))
}

func (a *App) importFrom(format importer.Format, cmd *cobra.Command) *cobra.Command {
	in := control.MoveIn{Format: format}
	cmd.Long += "\nA record with no parent becomes a mission, and its descendants become subtasks, all in one commit.\n" +
		"It starts no agent, and never changes a mission that exists, so it can be run again.\n" +
		"What cannot be mapped is reported. If a fault keeps a record out, the rest is committed and the exit code is 1."
	cmd.Args = arguments(1, 1)
	cmd.RunE = a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
		bar := &progressBar{printer: a.err}
		in.Source, in.Name, in.Progress = a.path(args[0]), args[0], bar.show
		done, err := c.Import(ctx, a.caller(), in)
		bar.clear()
		if err != nil {
			return err
		}
		if !a.json {
			a.err.diagnostics(done.Diagnostics)
			_ = a.err.flush() // so that the summary comes last; there is nowhere to report a failure
		}
		err = emit(a, done, a.printImport)
		if err == nil && done.Diagnostics.Failed() {
			return reported(control.Refused)
		}
		return err
	})
	cmd.Flags().BoolVar(&in.DryRun, "dry-run", false, "report what would be imported, and write nothing")
	cmd.Flags().StringVar(&in.Prefix, "prefix", "", "put `NAME` before every id, to keep two projects apart")
	_ = cmd.RegisterFlagCompletionFunc("prefix", cobra.NoFileCompletions) // it fails only for a flag that does not exist
	return cmd
}

func (a *App) printImport(done *control.MovedIn) {
	verb := "Imported"
	if done.DryRun {
		verb = "Would import"
	}
	a.out.line(fmt.Sprintf("%s %d of %s as %s. Already here: %d. Skipped: %d.", verb, done.Count(importer.Imported),
		mission.Plural(len(done.Records), "record"), mission.Plural(len(done.Missions), "mission"),
		done.Count(importer.Present), done.Count(importer.Skipped)))
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(done.Unmapped)) {
		fields = append(fields, fmt.Sprintf("%s (%d)", key, done.Unmapped[key]))
	}
	if len(fields) > 0 {
		a.out.line("Kept only in the text: " + strings.Join(fields, ", ") + ".")
	}
	if done.Drafts > 0 {
		a.out.line(fmt.Sprintf(`Drafts, which nothing approves: %d. To release one: "mision set ID borrador false".`,
			done.Drafts))
	}
}

// A progressBar redraws one line of a terminal, and writes nothing anywhere else.
type progressBar struct {
	*printer
	drawn, percent int
}

func (b *progressBar) show(done, total int) {
	const cells = 20
	if percent := 100 * done / total; b.width > 0 && (percent != b.percent || b.drawn == 0) {
		full := cells * done / total
		text := cut(fmt.Sprintf("%s%s %d/%d missions", strings.Repeat("█", full), strings.Repeat("░", cells-full), done,
			total), b.width-1)
		b.percent, b.drawn = percent, max(b.drawn, width(text))
		b.draw(text)
	}
}

func (b *progressBar) clear() {
	if b.drawn > 0 {
		b.draw(strings.Repeat(" ", b.drawn))
	}
}

func (b *progressBar) draw(text string) {
	b.write(plain.of(text))
	_ = b.w.WriteByte('\r') // the printer would replace it
	_ = b.flush()           // a bar that is not shown loses nothing
}

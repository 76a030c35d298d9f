package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

func (a *App) checkCommand() *cobra.Command {
	var repo string
	cmd := &cobra.Command{
		Use:   "check [ID]",
		Short: "Run the setup and the checks on a clean checkout of the base, or of a mission's branch",
		Long: "Runs them as they run on an agent's work, and shows their output as it comes. It pays no model and changes no mission.\n" +
			"Only what is committed is checked. It exits 1 if the setup or a check fails.",
		Example:           "  mision check\n  mision check proyecto-001",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withSurvey(func(ctx context.Context, s *control.Survey, args []string) error {
			if repo != "" && len(args) > 0 {
				return usageError("a mission has its own repository, so leave --repo out")
			}
			live := livePrinter{a.out}
			if a.json {
				live = livePrinter{a.err}
			}
			report, err := localrun.Check(
				ctx,
				s,
				localrun.CheckRequest{Mission: optional(args), Repo: repo, Output: live, Note: live.note},
			)
			if err != nil {
				return err
			}
			if err := emit(a, report, a.printCheckReport); err != nil || report.Passed {
				return err
			}
			return reported(control.Refused)
		}),
	}
	cmd.Flags().StringVar(&repo, "repo", "", `check only the entry `+"`NAME`"+` of "repos"`)
	return cmd
}

// A livePrinter shows a program's output at once, and without its control characters.
type livePrinter struct{ *printer }

func (p livePrinter) Write(data []byte) (int, error) {
	p.write(plain.of(document.WithoutColours(string(data))))
	return len(data), p.flush()
}

func (p livePrinter) note(format string, args ...any) {
	p.spans(bold.of("== " + fmt.Sprintf(format, args...)))
	_ = p.flush() // the command's last flush reports it
}

func (a *App) printCheckReport(report *localrun.CheckReport) {
	for _, checked := range report.Repos {
		a.out.line(fmt.Sprintf("\n%s at %s, in %s:", checked.Branch, checked.Commit.Short(), checked.Repo))
		t := &table{indent: "  "}
		for _, result := range checked.Results {
			if result.Passed {
				t.add(green.of("passed"), bold.of(result.Check), dim.of(result.Command))
			} else {
				ending := result.Output[strings.LastIndexByte(result.Output, '\n')+1:]
				t.add(alarm.of("failed"), bold.of(cmp.Or(result.Check, "the setup")), plain.of(result.Command+": "+ending))
			}
		}
		a.out.table(t)
		if len(checked.Results) == 0 {
			a.out.line("  It has no checks, so agents' work on it is unverified.")
			a.out.hint(`add some under "checks" in control-mision/config.yaml`)
		}
	}
}

func (a *App) cleanCommand() *cobra.Command {
	var unsaved bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Free the folders that are kept for runs and checks",
		Long: "The next run makes its folder again, and runs the setup. A folder that is in use stays, and so does one that has\n" +
			"work which could not be saved in git.",
		Example: "  mision clean",
		Args:    arguments(0, 0),
		RunE: a.withBoth(func(_ context.Context, c *control.Control, s *control.Survey, _ []string) error {
			cleaned, err := localrun.Clean(c, s, unsaved)
			return errors.Join(emit(a, cleaned, a.printCleaned), err)
		}),
	}
	cmd.Flags().BoolVar(&unsaved, "unsaved", false, "also remove the folders with unsaved work, which is then lost")
	return cmd
}

func (a *App) printCleaned(cleaned []workdir.CleanResult) {
	var removed int
	var bytes int64
	for _, folder := range cleaned {
		switch folder.Status {
		case workdir.Removed:
			removed, bytes = removed+1, bytes+folder.Bytes
		case workdir.InUse:
			a.out.line(folder.Path + " is in use, and stays.")
		case workdir.Unsaved:
			a.out.line(fmt.Sprintf("%s has unsaved work of %s, and stays.", folder.Path, folder.Work))
			a.out.hint(`if that run was cut short, "mision run" saves it; else take what you need, and: mision clean --unsaved`)
		}
	}
	a.out.line(fmt.Sprintf("Removed %s, and freed %.1f MiB.", mission.Plural(removed, "folder"), float64(bytes)/(1<<20)))
}

package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/report"
)

func metricsCommand(a *App) *cobra.Command {
	var since, agent string
	var csv bool
	cmd := &cobra.Command{
		Use:     "metrics",
		Short:   "Show resolution times, block rates, load and estimates, from the git history",
		Example: "  mision metrics --since 30d\n  mision metrics --agent rocket --csv",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			if csv && a.json {
				return usageError("choose one of --csv and --json")
			}
			delayCollection()
			c.Workspace.ShortLived = true
			m, err := timeline.ReadMetrics(ctx, c, since, agent)
			if err != nil {
				return err
			}
			if csv {
				a.out.Print(ui.Plain.Of(m.CSV()))
				return nil
			}
			return emit(a, m, a.render.Metrics)
		}),
	}
	cmd.Flags().StringVar(&since, "since", "", "only from a `DATE`, or from as long ago as 7d")
	cmd.Flags().StringVar(&agent, "agent", "", "only the work of `NAME`")
	cmd.Flags().BoolVar(&csv, "csv", false, "print CSV, one figure a row")
	a.completeFlag(cmd, "agent", members)
	a.completeFlag(cmd, "since", periods)
	return cmd
}

func reportCommand(a *App) *cobra.Command {
	var since, format string
	formats := []string{"md", "html"}
	cmd := &cobra.Command{
		Use:     "report",
		Short:   "Print the page for a manager: what is completed, blocked, overdue or due soon, the decisions and the cost",
		Example: "  mision report --since 7d\n  mision report --since 2027-01-01 --format html > report.html",
		Args:    arguments(0, 0),
		RunE: a.withView(func(ctx context.Context, s *state.View, _ []string) error {
			if !slices.Contains(formats, format) {
				return usageError("--format takes md or html")
			}
			digest, err := timeline.Digest(ctx, s, since, a.caller())
			if err != nil {
				return err
			}
			page := report.Writer{Rules: &s.Rules}.Digest(digest)
			text := page.Markdown()
			if format == "html" {
				text, err = page.HTML()
				if err != nil {
					return err
				}
			}
			return emit(a, digest, func(*report.Digest) { a.out.Print(ui.Plain.Of(string(text))) })
		}),
	}
	cmd.Flags().StringVar(&since, "since", "7d", "from a `DATE`, or from as long ago as 30d")
	cmd.Flags().StringVar(&format, "format", "md", "the `FORMAT`: md or html")
	a.completeFlag(cmd, "format", fixed(formats...))
	a.completeFlag(cmd, "since", periods)
	return cmd
}

func docsCommand(a *App) *cobra.Command {
	return &cobra.Command{
		Use:     "docs",
		Short:   "Write each agent's page, with its profile and its metrics",
		Long:    "The pages are in control-mision/docs/agentes. If none has changed, there is no commit.",
		Example: "  mision docs",
		Args:    arguments(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *state.Store, _ []string) error {
			pages, err := setup.Docs(ctx, c, a.caller())
			if err != nil {
				return err
			}
			for _, file := range pages.Kept {
				a.err.Problem(file+" was left as it is, as it is not marked as generated", "delete it to have it written again")
			}
			return emit(a, pages, func(pages *setup.Pages) {
				a.render.Commits(pages.Made)
				changed := slices.Concat(pages.Written, pages.Removed)
				for _, file := range changed {
					a.out.Line("  " + file)
				}
				if len(changed) == 0 {
					a.out.Line("The pages are up to date.")
				}
			})
		}),
	}
}

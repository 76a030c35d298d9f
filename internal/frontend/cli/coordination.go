package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/report"
)

func (a *App) coordinationCommands() []*cobra.Command {
	return []*cobra.Command{
		a.doCommand(), a.planCommand(), a.msgCommand(), a.askCommand(), a.decideCommand(), a.metricsCommand(),
		a.reportCommand(), a.docsCommand(), a.archiveCommand(),
	}
}

func (a *App) metricsCommand() *cobra.Command {
	var since, agent string
	var csv bool
	cmd := &cobra.Command{
		Use:     "metrics",
		Short:   "Show resolution times, block rates, load and estimates, from the git history",
		Example: "  mision metrics --since 30d\n  mision metrics --agent rocket --csv",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			if csv && a.json {
				return usageError("choose one of --csv and --json")
			}
			makeRoom(0)
			c.Workspace().ShortLived = true
			m, err := c.Metrics(ctx, since, agent)
			if err != nil {
				return err
			}
			if csv {
				a.out.write(plain.of(m.CSV()))
				return nil
			}
			return emit(a, m, a.printMetrics)
		}),
	}
	cmd.Flags().StringVar(&since, "since", "", "only from a `DATE`, or from as long ago as 7d")
	cmd.Flags().StringVar(&agent, "agent", "", "only the work of `NAME`")
	cmd.Flags().BoolVar(&csv, "csv", false, "print CSV, one figure a row")
	a.completeFlag(cmd, "agent", members)
	a.completeFlag(cmd, "since", periods)
	return cmd
}

var periods = fixed("24h", "7d", "30d", "90d")

// chart prints a table whose last column is a bar, against the largest value or a least scale.
func chart[T any](p *printer, title string, header []string, rows []T, scale float64, row func(T) (float64, []string)) {
	if len(rows) == 0 {
		return
	}
	const cells = 24
	for _, r := range rows {
		value, _ := row(r)
		scale = max(scale, value)
	}
	t := &table{indent: "  ", header: append(header, "")}
	for _, r := range rows {
		value, texts := row(r)
		spans := []span{bold.of(texts[0])}
		for _, text := range texts[1:] {
			spans = append(spans, plain.of(text))
		}
		filled := 0
		if value > 0 {
			filled = max(int(cells*value/scale), 1)
		}
		t.add(append(spans, cyan.of(strings.Repeat("█", filled)))...)
	}
	p.spans(bold.of(title))
	p.table(t)
	p.line("")
}

func (a *App) printMetrics(m *metrics.Metrics) {
	n := strconv.Itoa
	if len(m.Load)+len(m.Resolution)+len(m.Blocks) == 0 {
		a.err.line("The history has no such work yet. Figures appear as subtasks are started and completed.")
	}
	chart(a.out, "Resolution time, by type", []string{"TYPE", "COUNT", "UNTIMED", "MEDIAN", "P90", "MEAN"}, m.Resolution,
		0, func(r metrics.Resolution) (float64, []string) {
			if r.Count == 0 {
				return 0, []string{r.Type, "0", n(r.Untimed), "-", "-", "-"}
			}
			return float64(r.Mean), []string{
				r.Type, n(r.Count), n(r.Untimed), r.Median.String(), r.P90.String(), r.Mean.String(),
			}
		})
	chart(a.out, "Block rate, by agent", []string{"AGENT", "TASKS", "RETRIES", "BLOCKED", "RATE"}, m.Blocks, 1,
		func(b metrics.Blocks) (float64, []string) {
			return b.Rate, []string{b.Agent, n(b.Tasks), n(b.Retries), n(b.Blocked), fmt.Sprintf("%.0f%%", 100*b.Rate)}
		})
	chart(a.out, "Load, by agent", []string{"AGENT", "WORKED", "COMPLETED", "WORKING", "BLOCKED", "PENDING", "TOTAL"},
		m.Load, 0, func(l metrics.Load) (float64, []string) {
			total := l.Completed + l.Open()
			return float64(total), []string{
				l.Agent, l.Worked.String(), n(l.Completed), n(l.InProgress), n(l.Blocked), n(l.Pending), n(total),
			}
		})
	chart(a.out, "Real time against estimates, by type", []string{"TYPE", "COUNT", "ESTIMATED", "REAL", "RATIO"},
		m.Estimates, 2, func(e metrics.Estimates) (float64, []string) {
			return e.Ratio, []string{e.Type, n(e.Count), e.Estimated.String(), e.Actual.String(), fmt.Sprintf("%.2f", e.Ratio)}
		})
}

func (a *App) reportCommand() *cobra.Command {
	var since, format string
	formats := []string{"md", "html"}
	cmd := &cobra.Command{
		Use:     "report",
		Short:   "Print the page for a manager: what is completed, blocked or overdue, the decisions and the cost",
		Example: "  mision report --since 7d\n  mision report --since 2027-01-01 --format html > informe.html",
		Args:    arguments(0, 0),
		RunE: a.withSurvey(func(ctx context.Context, s *control.Survey, _ []string) error {
			if !slices.Contains(formats, format) {
				return usageError("--format takes md or html")
			}
			digest, err := s.Digest(ctx, since)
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
			return emit(a, digest, func(*report.Digest) { a.out.write(plain.of(string(text))) })
		}),
	}
	cmd.Flags().StringVar(&since, "since", "7d", "from a `DATE`, or from as long ago as 30d")
	cmd.Flags().StringVar(&format, "format", "md", "the `FORMAT`: md or html")
	a.completeFlag(cmd, "format", fixed(formats...))
	a.completeFlag(cmd, "since", periods)
	return cmd
}

func (a *App) docsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "docs",
		Short:   "Write each agent's page, with its profile and its metrics",
		Long:    "The pages are in control-mision/docs/agentes. If none has changed, there is no commit.",
		Example: "  mision docs",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			pages, err := c.Docs(ctx, a.caller())
			if err != nil {
				return err
			}
			for _, file := range pages.Kept {
				a.err.problem(file+" was left as it is, as it is not marked as generated", "delete it to have it written again")
			}
			return emit(a, pages, func(pages *control.Pages) {
				a.printCommits(commits(pages.Made))
				changed := slices.Concat(pages.Written, pages.Removed)
				for _, file := range changed {
					a.out.line("  " + file)
				}
				if len(changed) == 0 {
					a.out.line("The pages are up to date.")
				}
			})
		}),
	}
}

func (a *App) archiveCommand() *cobra.Command {
	var before string
	cmd := &cobra.Command{
		Use:     "archive",
		Short:   "Move finished missions into folders by month, in one commit",
		Long:    "They go to control-mision/proyectos/archivo/YYYY-MM, and still resolve in dependencies, the log and the metrics.",
		Example: "  mision archive --before 2027-01-01\n  mision archive --before 30d",
		Args:    arguments(0, 0),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, _ []string) error {
			list, made, err := c.Archive(ctx, a.caller(), before)
			if err != nil {
				return err
			}
			for _, entry := range list {
				if entry.Skipped != "" {
					a.err.problem(fmt.Sprintf("%s stays, as %s", entry.ID, entry.Skipped), "")
				}
			}
			return emit(a, list, func([]control.Archived) {
				a.printCommits(commits(made))
				if len(made) == 0 {
					a.out.line("Nothing to archive.")
				}
			})
		}),
	}
	cmd.Flags().StringVar(&before, "before", "", "only those that finished before a `DATE`, or longer ago than 30d")
	a.completeFlag(cmd, "before", periods)
	return cmd
}

package render

import (
	"fmt"
	"strconv"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/metrics"
)

// Metrics prints the metrics as bar charts.
func (r *Renderer) Metrics(m *metrics.Metrics) {
	n := strconv.Itoa
	work := func(name string) string { return i18n.Terms(name).String() }
	if len(m.Load)+len(m.Resolution)+len(m.Blocks) == 0 {
		r.Err.Line("The history has no such work yet. Figures appear as subtasks are started and completed.")
	}
	chart(r.Out, "Resolution time, by type", []string{"TYPE", "COUNT", "UNTIMED", "MEDIAN", "P90", "MEAN"}, m.Resolution,
		0, func(r metrics.Resolution) (float64, []string) {
			if r.Count == 0 {
				return 0, []string{work(r.Type), "0", n(r.Untimed), "-", "-", "-"}
			}
			return float64(r.Mean), []string{
				work(r.Type), n(r.Count), n(r.Untimed), r.Median.String(), r.P90.String(), r.Mean.String(),
			}
		})
	chart(r.Out, "Block rate, by agent", []string{"AGENT", "TASKS", "RETRIES", "BLOCKED", "RATE"}, m.Blocks, 1,
		func(b metrics.Blocks) (float64, []string) {
			return b.Rate, []string{b.Agent, n(b.Tasks), n(b.Retries), n(b.Blocked), fmt.Sprintf("%.0f%%", 100*b.Rate)}
		})
	chart(r.Out, "Load, by agent", []string{"AGENT", "WORKED", "COMPLETED", "WORKING", "BLOCKED", "PENDING", "TOTAL"},
		m.Load, 0, func(l metrics.Load) (float64, []string) {
			total := l.Completed + l.Open()
			return float64(total), []string{
				l.Agent, l.Worked.String(), n(l.Completed), n(l.InProgress), n(l.Blocked), n(l.Pending), n(total),
			}
		})
	chart(r.Out, "Real time against estimates, by type", []string{"TYPE", "COUNT", "ESTIMATED", "REAL", "RATIO"},
		m.Estimates, 2, func(e metrics.Estimates) (float64, []string) {
			return e.Ratio, []string{
				work(e.Type),
				n(e.Count),
				e.Estimated.String(),
				e.Actual.String(),
				fmt.Sprintf("%.2f", e.Ratio),
			}
		})
}

// chart prints a table whose last column is a bar, against the largest value or a least scale.
func chart[T any](
	p *ui.Printer,
	title string,
	header []string,
	rows []T,
	scale float64,
	row func(T) (float64, []string),
) {
	if len(rows) == 0 {
		return
	}
	const cells = 24
	for _, r := range rows {
		value, _ := row(r)
		scale = max(scale, value)
	}
	t := &ui.Table{Indent: "  ", Header: append(header, "")}
	for _, r := range rows {
		value, texts := row(r)
		spans := []ui.Span{ui.Bold.Of(texts[0])}
		for _, text := range texts[1:] {
			spans = append(spans, ui.Plain.Of(text))
		}
		filled := 0
		if value > 0 {
			filled = max(int(cells*value/scale), 1)
		}
		t.Add(append(spans, ui.Cyan.Of(strings.Repeat("█", filled)))...)
	}
	p.Spans(ui.Bold.Of(title))
	p.Table(t)
	p.Line("")
}

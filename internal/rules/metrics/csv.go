package metrics

import (
	"encoding/csv"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
)

// CSV gives one figure a row: the metric, the type or agent that it is of, its value, and the count behind it.
func (m *Metrics) CSV() string {
	records := [][]string{{"metric", "key", "value", "count"}}
	add := func(metric, key, value string, count int) {
		records = append(records, []string{metric, inert(key), value, strconv.Itoa(count)})
	}
	ratio := func(r float64) string { return strconv.FormatFloat(r, 'f', 4, 64) }
	for _, r := range m.Resolution {
		if r.Count > 0 {
			add("resolution_mean_seconds", r.Type, r.Mean.Number(), r.Count)
			add("resolution_median_seconds", r.Type, r.Median.Number(), r.Count)
			add("resolution_p90_seconds", r.Type, r.P90.Number(), r.Count)
		}
		if r.Untimed > 0 {
			add("completed_untimed", r.Type, strconv.Itoa(r.Untimed), r.Count+r.Untimed)
		}
	}
	for _, b := range m.Blocks {
		add("block_rate", b.Agent, ratio(b.Rate), b.Tasks)
		add("retries", b.Agent, strconv.Itoa(b.Retries), b.Tasks)
	}
	for _, l := range m.Load {
		all := l.Completed + l.Open()
		add("load_completed", l.Agent, strconv.Itoa(l.Completed), all)
		add("load_open", l.Agent, strconv.Itoa(l.Open()), all)
		add("load_worked_seconds", l.Agent, l.Worked.Number(), all)
	}
	for _, e := range m.Estimates {
		add("estimated_seconds", e.Type, e.Estimated.Number(), e.Count)
		add("actual_seconds", e.Type, e.Actual.Number(), e.Count)
		add("estimate_ratio", e.Type, ratio(e.Ratio), e.Count)
	}
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll(records) // a builder takes every write
	return out.String()
}

// inert keeps a spreadsheet from taking a user's text for a formula, also one that splits cells at semicolons.
func inert(text string) string {
	parts := strings.Split(document.OneLine(text), ";")
	for i, part := range parts {
		if first := []rune(strings.TrimLeft(part, ` "`)); len(first) > 0 &&
			strings.ContainsRune("=+-@＝＋－＠", first[0]) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

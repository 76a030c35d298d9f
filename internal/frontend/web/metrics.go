package web

import (
	"fmt"

	"control-mision/internal/rules/mission"
)

type metricsPage struct {
	Since   string
	Periods []series
	Charts  []chart
}

func metricsCharts(f *frame) (metricsPage, error) {
	f.Title = f.t("Metrics")
	p := metricsPage{Since: f.request.URL.Query().Get("since"), Periods: []series{
		{"7d", f.t("7 days")}, {"30d", f.t("30 days")}, {"", f.t("All time")},
	}}
	m, err := f.Metrics(f.ctx(), p.Since)
	if err != nil {
		return p, err
	}
	tasks := func(n int) string { return f.t("%s subtasks", f.Language.Integer(int64(n))) }
	load := chart{
		Title: f.t("Load by agent"), About: f.t("What was completed in the period, and what each has now."), Stacked: true,
	}
	for _, state := range []mission.State{mission.Completed, mission.InProgress, mission.Blocked, mission.Pending} {
		load.Legend = append(load.Legend, series{string(state), f.label(string(state))})
	}
	for _, l := range m.Load {
		load.add(f.Who(l.Agent).Label, fmt.Sprintf("%d · %d · %d · %d", l.Completed, l.InProgress, l.Blocked, l.Pending),
			tasks(l.Completed+l.Open()),
			float64(l.Completed), float64(l.InProgress), float64(l.Blocked), float64(l.Pending))
	}
	times := chart{
		Title:  f.t("Time to resolve"),
		About:  f.t("From the first start to completion, by type."),
		Legend: []series{{"first", f.t("Median")}, {"second", "p90"}},
	}
	for _, r := range m.Resolution {
		if r.Count == 0 { // none of them has a start on record
			continue
		}
		times.add(f.label(r.Type), r.Median.String()+" · "+r.P90.String(), tasks(r.Count), float64(r.Median), float64(r.P90))
	}
	blocks := chart{
		Title:  f.t("Block rate"),
		About:  f.t("Subtasks that were blocked, of those that each worked on."),
		Legend: []series{{string(mission.Blocked), f.label(string(mission.Blocked))}}, Stacked: true,
	}
	for _, b := range m.Blocks {
		blocks.add(f.Who(b.Agent).Label, f.percentage(100*b.Rate, 0), tasks(b.Tasks), b.Rate)
	}
	estimates := chart{
		Title:  f.t("Actual against estimated"),
		About:  f.t("Time in progress of the completed subtasks."),
		Legend: []series{{"first", f.t("Actual")}, {"second", f.t("Estimated")}},
	}
	for _, e := range m.Estimates {
		estimates.add(f.label(e.Type), e.Actual.String()+" · "+e.Estimated.String(), tasks(e.Count), float64(e.Actual),
			float64(e.Estimated))
	}
	p.Charts = []chart{load.scale(), times.scale(), blocks.scale(), estimates.scale()}
	return p, nil
}

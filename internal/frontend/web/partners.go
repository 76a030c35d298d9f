package web

import (
	"math"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/partner"
)

// A budgetGauge shows how much of the budget is used.
type budgetGauge struct {
	partner.Spending
	Meaning, Used, Money, Resets string
	Limited                      bool
	// Reported is the part of Spent that is no estimate.
	Reported int64
	// Mark is where the use falls on the scale.
	Mark string
}

// Gauge is the budget's gauge, which several pages show.
func (f *frame) Gauge() budgetGauge {
	s := f.Budget.Spending
	// Rounded up, the figure could be that of the next zone.
	used := math.Floor(math.Round(s.Percent*100)/10) / 10
	g := budgetGauge{
		Spending: s,
		Reported: s.Spent - s.Estimated,
		Used:     f.percentage(used, 1),
		Money:    f.money(s.USD),
		Resets:   f.Day(s.ResetsAt),
		Limited:  s.TokenLimit > 0 || s.USDLimit > 0,
	}
	g.Mark = percent(min(s.Percent, 100), 100)
	if s.USDLimit > 0 {
		g.Money += " / " + f.money(s.USDLimit)
	}
	g.Meaning = s.Zone.Meaning().In(f.Language)
	return g
}

type partnersPage struct {
	Running []*state.Task
	Spent   chart
}

func partners(f *frame) (partnersPage, error) {
	f.Title = "Partners"
	p := partnersPage{Running: f.Running()}
	runs, err := f.Runs(f.ctx(), "")
	spent := chart{
		Title: f.t("Spending by partner"), About: f.t("Every run in the history."),
		Legend:  []series{{"first", f.t("Reported")}, {"alta", f.t("tokens|Estimated")}, {"second", f.t("Reserved")}},
		Stacked: true,
	}
	for _, row := range f.costRows(runs) {
		figure := f.Language.Integer(row.Tokens)
		if row.Estimated+row.Reserved > 0 {
			figure += " · " + f.Language.Integer(row.Estimated) + " · " + f.Language.Integer(row.Reserved)
		}
		spent.add(row.Name, figure, row.Money, float64(row.Tokens), float64(row.Estimated), float64(row.Reserved))
	}
	p.Spent = spent.scale()
	return p, err
}

// A costRow is what some runs spent through one partner. Only Tokens were reported by it.
type costRow struct {
	Name, Money                 string
	Runs                        int
	Tokens, Estimated, Reserved int64
}

func (f *frame) costRows(runs []metrics.Run) (rows []costRow) {
	estimated, reserved := map[string]int64{}, map[string]int64{}
	for _, run := range runs {
		if !run.Recorded {
			reserved[run.Partner] += run.Tokens
		} else if run.Estimated {
			estimated[run.Partner] += run.Tokens
		}
	}
	for _, cost := range metrics.Costs(runs, metrics.ByPartner) {
		row := costRow{
			Name: cost.Name, Money: f.money(cost.USD), Runs: cost.Runs,
			Estimated: estimated[cost.Name], Reserved: reserved[cost.Name],
		}
		row.Tokens = cost.Tokens - row.Estimated - row.Reserved
		rows = append(rows, row)
	}
	return rows
}

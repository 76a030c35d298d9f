package web

import (
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/service/httpserver"
)

// A budgetGauge shows how much of the budget is used.
type budgetGauge struct {
	partner.Spending
	Meaning, Used, Money, Resets string
	Limited                      bool
	// Mark is where the use falls on the scale.
	Mark string
}

// Gauge is the budget's gauge, which several pages show.
func (f *frame) Gauge() budgetGauge {
	s := f.Budget.Spending
	g := budgetGauge{
		Spending: s, Used: f.percentage(s.Percent, 1), Money: f.money(s.USD), Resets: f.Day(s.ResetsAt),
		Limited: s.TokenLimit > 0 || s.USDLimit > 0,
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
		Legend: []series{{"first", "Tokens"}}, Stacked: true,
	}
	for _, cost := range metrics.Costs(runs, metrics.ByPartner) {
		spent.add(cost.Name, f.Language.Integer(cost.Tokens), f.money(cost.USD), float64(cost.Tokens))
	}
	p.Spent = spent.scale()
	return p, err
}

// A runOutput is the log of a subtask's last run.
type runOutput struct {
	mission.Subtask
	Text string
}

// A costRow is what a mission's runs spent through one partner.
type costRow struct {
	metrics.Cost
	Money string
}

// addRuns adds the output of the runs under way and of the one that was asked for, and the cost of all runs.
func (p *missionPage) addRuns(f *frame, m *mission.Mission) error {
	if !slices.ContainsFunc(m.Subtasks, func(sub mission.Subtask) bool { return sub.Run != "" || sub.Attempt > 1 }) {
		return nil
	}
	for _, sub := range m.Subtasks {
		asked := string(sub.ID) == f.request.URL.Query().Get("log")
		if sub.Run != "" &&
			(asked || sub.Running() && len(p.Outputs) < perPanel) {
			text := httpserver.MaskToken(f.request, f.RunOutput(sub.Run, 64<<10))
			p.Outputs = append(p.Outputs, runOutput{sub, text})
			f.Polls = f.Polls || sub.Running()
		}
	}
	runs, err := f.Runs(f.ctx(), m.ID)
	for _, cost := range metrics.Costs(runs, metrics.ByPartner) {
		p.Costs = append(p.Costs, costRow{cost, f.money(cost.USD)})
	}
	return err
}

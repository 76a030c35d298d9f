package web

import (
	"cmp"
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/mission"
)

type overviewPage struct {
	Counts           []column
	Active, Proposed column
	Alerts           []alertView
	// Hidden is how many more alerts there are.
	Hidden    int
	Questions []messageView
	Team      []status.Workload
	// Longest is the longest queue, which sets the scale.
	Longest int
	Empty   bool
}

func overview(f *frame) (p overviewPage, err error) {
	f.Title = f.t("Overview")
	p.Empty = len(f.Status.Alerts) == 0
	p.Longest = 1
	for _, state := range states {
		count := f.Status.Counts[state]
		p.Counts = append(p.Counts, column{State: state, Total: count})
		p.Empty = p.Empty && count == 0
	}
	p.Active, err = f.column(state.Query{Limit: perPanel}, mission.InProgress, mission.Blocked)
	if err != nil {
		return p, err
	}
	p.Proposed, err = f.column(state.Query{Limit: perPanel / 2}, mission.Pending)
	if err != nil {
		return p, err
	}
	for i, c := range p.Proposed.Cards {
		if it, _ := f.Item(string(c.ID)); it != nil {
			p.Proposed.Cards[i].Actions = f.primaryActions(it, "")
		}
	}
	alerts := f.Alerts()
	shown := min(len(alerts), perPanel)
	if f.request.URL.Query().Has("alerts") {
		shown = min(len(alerts), 500)
	}
	for _, alert := range alerts[:shown] {
		p.Alerts = append(p.Alerts, f.alertView(alert))
	}
	questions := f.Questions(f.User)
	p.Hidden = len(alerts) - shown
	p.Questions = f.messageViews(questions[:min(len(questions), perPanel)])
	// Those with work come first, and of the idle only as many as fill the panel.
	p.Team = slices.Clone(f.Status.Agents)
	slices.SortStableFunc(p.Team, func(a, b status.Workload) int {
		return cmp.Compare(min(len(b.Working)+len(b.Pending), 1), min(len(a.Working)+len(a.Pending), 1))
	})
	p.Team = p.Team[:min(len(p.Team), 2*perPanel)]
	for _, w := range p.Team {
		p.Longest = max(p.Longest, len(w.Pending))
	}
	return p, nil
}

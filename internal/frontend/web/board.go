package web

import (
	"net/url"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

type boardPage struct {
	Columns             []column
	Query               url.Values
	States              []mission.State
	Priorities, Members []string
	Total               int
	// Unreadable are the files that have never been valid, and so are in no column.
	Unreadable       []alertView
	HiddenUnreadable int
	Reviews          reviewList
	// Filtered is set when a filter hides some missions.
	Filtered bool
}

func board(f *frame) (boardPage, error) {
	f.Title = f.t("Missions")
	p := boardPage{
		Query: f.request.URL.Query(), States: states, Priorities: mission.Priorities.Names(), Members: f.members(),
	}
	q := state.Query{Agent: p.Query.Get("agent"), Text: p.Query.Get("q"), Limit: perColumn}
	if priority := p.Query.Get("priority"); priority != "" {
		q.Priorities = []string{priority}
	}
	shown := states
	if state := p.Query.Get("state"); state != "" {
		shown = []mission.State{mission.State(state)}
		q.Limit = perPage
	}
	if after := p.Query.Get("after"); after != "" {
		if it, err := f.Item(after); err == nil {
			q.After = it.Current
		}
	}
	for _, state := range shown {
		c, err := f.column(q, state)
		if err != nil {
			return p, err
		}
		p.Columns = append(p.Columns, c)
		p.Total += c.Total
	}
	p.Filtered = q.Agent != "" || q.Text != "" || q.Priorities != nil || len(shown) == 1
	if !p.Filtered {
		p.Reviews = f.reviews()
	}
	var unreadable []state.Alert
	for _, alert := range f.Status.Alerts {
		if alert.Kind == "invalid" && alert.Mission != "" {
			if it, _ := f.Item(string(alert.Mission)); it != nil && it.Current == nil {
				unreadable = append(unreadable, alert)
			}
		}
	}
	unreadable, p.HiddenUnreadable = firstOf(f, "unreadable", unreadable, perPanel)
	p.Unreadable = f.alertViews(unreadable)
	return p, nil
}

package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

// How much of a list a page shows. A page takes the same time however large the workspace is.
const (
	perPanel  = 8
	perColumn = 20
	perPage   = 60
)

// A card is a mission in a list.
type card struct {
	control.Mission
	Done, Total int
	Due         string
	Late        bool
	// Who are those with a subtask that is still open.
	Who     []string
	Actions []action
}

func (f *frame) card(m control.Mission) card {
	c := card{Mission: m}
	c.Done, c.Total = m.Progress()
	if !m.Deadline.IsZero() {
		c.Due, c.Late = f.Day(m.Deadline), m.State.Open() && f.now.After(m.Deadline)
	}
	for i := range m.Subtasks {
		if sub := &m.Subtasks[i]; sub.State.Open() && sub.Assignee != "" && len(c.Who) < 4 &&
			!slices.Contains(c.Who, sub.Assignee) {
			c.Who = append(c.Who, sub.Assignee)
		}
	}
	return c
}

// A column is the first of the missions that a query selects.
type column struct {
	State mission.State
	Cards []card
	Total int
	// More leads to the rest, if there are any.
	More string
}

func (f *frame) column(q control.Filter, states ...mission.State) (column, error) {
	for _, state := range states {
		q.States = append(q.States, string(state))
	}
	page, err := f.Find(q)
	c := column{State: states[0], Total: page.Total}
	for _, m := range page.Missions {
		c.Cards = append(c.Cards, f.card(m))
	}
	if page.More {
		query := f.request.URL.Query()
		query.Set("state", string(c.State))
		if q.Limit == perPage {
			query.Set("after", string(page.Missions[perPage-1].ID))
		}
		c.More = "/missions?" + query.Encode()
	}
	return c, err
}

// A notice is an alert, with what can be done about it here.
type notice struct {
	control.Alert
	Title, Text, Link string
	Actions           []action
}

// notice uses the mission's own words where it can, since they are shorter than an alert's.
func (f *frame) notice(alert control.Alert) notice {
	ref := mission.Ref{Mission: alert.Mission, Subtask: alert.Subtask}
	n := notice{Alert: alert, Text: strings.TrimPrefix(f.translate(alert.Message), ref.String()+": ")}
	it, err := f.Item(string(alert.Mission))
	if err != nil {
		return n
	}
	n.Title, n.Link = string(it.ID()), link(ref)
	if it.Current == nil {
		return n
	}
	m, own := it.Current, ""
	status, sub := m.Status, m.Subtask(alert.Subtask)
	n.Title = m.Name
	if sub != nil {
		status, n.Title = sub.Status, m.Name+" · "+sub.Name
	}
	switch alert.Kind {
	case "blocked", control.AlertEscalated:
		// A question that nobody answered is escalated too.
		if strings.HasSuffix(alert.Message, status.Block) {
			own = status.Block
		}
	case "overdue":
		own = f.t("It was due on %s", f.Day(m.Deadline))
	case "at-risk":
		own = f.t("By its estimates it will not be done by %s", f.Day(m.Deadline))
	case "unconfirmed":
		own = f.t("It is destructive, and nobody has confirmed it.")
	}
	if own != "" {
		n.Text, n.Hint = own, ""
	}
	if own != "" && alert.Kind != "overdue" && alert.Kind != "at-risk" {
		n.Actions = slices.DeleteFunc(f.actions(it, alert.Subtask), func(a action) bool { return !a.Chief })
	}
	return n
}

type overviewPage struct {
	Counts           []column
	Active, Proposed column
	Notices          []notice
	// Hidden is how many more alerts there are.
	Hidden    int
	Questions []letter
	Team      []control.Workload
	// Longest is the longest queue, which sets the scale.
	Longest int
	Empty   bool
}

func overview(f *frame) (p overviewPage, err error) {
	f.Title, p.Empty, p.Longest = f.t("Overview"), len(f.Status.Alerts) == 0, 1
	for _, state := range states {
		p.Counts, p.Empty = append(p.Counts, column{State: state, Total: f.Status.Counts[state]}), p.Empty &&
			f.Status.Counts[state] == 0
	}
	p.Active, err = f.column(control.Filter{Limit: perPanel}, mission.InProgress, mission.Blocked)
	if err != nil {
		return p, err
	}
	p.Proposed, err = f.column(control.Filter{Limit: perPanel / 2}, mission.Pending)
	if err != nil {
		return p, err
	}
	for i, c := range p.Proposed.Cards {
		if it, _ := f.Item(string(c.ID)); it != nil {
			p.Proposed.Cards[i].Actions = slices.DeleteFunc(f.actions(it, ""), func(a action) bool { return !a.Chief })
		}
	}
	alerts := f.Alerts()
	shown := min(len(alerts), perPanel)
	if f.request.URL.Query().Has("alerts") {
		shown = min(len(alerts), 500)
	}
	for _, alert := range alerts[:shown] {
		p.Notices = append(p.Notices, f.notice(alert))
	}
	questions := f.Questions(f.Me)
	p.Hidden, p.Questions = len(alerts)-shown, f.letters(questions[:min(len(questions), perPanel)])
	// Those with work come first, and of the idle only as many as fill the panel.
	p.Team = slices.Clone(f.Status.Agents)
	slices.SortStableFunc(p.Team, func(a, b control.Workload) int {
		return cmp.Compare(min(len(b.Working)+len(b.Pending), 1), min(len(a.Working)+len(a.Pending), 1))
	})
	p.Team = p.Team[:min(len(p.Team), 2*perPanel)]
	for _, w := range p.Team {
		p.Longest = max(p.Longest, len(w.Pending))
	}
	return p, nil
}

var states = []mission.State{mission.Pending, mission.InProgress, mission.Blocked, mission.Completed, mission.Cancelled}

type boardPage struct {
	Columns             []column
	Query               url.Values
	States              []mission.State
	Priorities, Members []string
	Total               int
	// Unreadable are the files that have never been valid, and so are in no column.
	Unreadable []notice
}

func board(f *frame) (boardPage, error) {
	f.Title = f.t("Missions")
	p := boardPage{
		Query: f.request.URL.Query(), States: states, Priorities: mission.Priorities.Names(), Members: f.members(),
	}
	q := control.Filter{Agent: p.Query.Get("agent"), Text: p.Query.Get("q"), Limit: perColumn}
	if priority := p.Query.Get("priority"); priority != "" {
		q.Priorities = []string{priority}
	}
	shown := states
	if state := p.Query.Get("state"); state != "" {
		shown, q.Limit = []mission.State{mission.State(state)}, perPage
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
		p.Columns, p.Total = append(p.Columns, c), p.Total+c.Total
	}
	for _, alert := range f.Status.Alerts {
		if alert.Kind == "invalid" && alert.Mission != "" && len(p.Unreadable) < perPanel {
			if it, _ := f.Item(string(alert.Mission)); it != nil && it.Current == nil {
				p.Unreadable = append(p.Unreadable, f.notice(alert))
			}
		}
	}
	return p, nil
}

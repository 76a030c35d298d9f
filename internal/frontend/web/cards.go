package web

import (
	"slices"

	"control-mision/internal/core/state"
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
	state.Mission
	Done, Total int
	Due         string
	Late        bool
	// Assignees are the first few who have an open subtask, and Others is how many more do.
	Assignees []member
	Others    int
	// Merge is set if it awaits review.
	Merge   *state.MergeFacts
	Actions []action
}

func (f *frame) card(m state.Mission) card {
	c := card{Mission: m}
	c.Done, c.Total = m.Progress()
	if !m.Deadline.IsZero() {
		c.Due = f.Day(m.Deadline)
		c.Late = m.State.Open() && f.now.After(m.Deadline)
	}
	var assignees []string
	for i := range m.Subtasks {
		if sub := &m.Subtasks[i]; sub.State.Open() && sub.Assignee != "" && !slices.Contains(assignees, sub.Assignee) {
			assignees = append(assignees, sub.Assignee)
		}
	}
	for _, name := range assignees[:min(len(assignees), maxFaces)] {
		c.Assignees = append(c.Assignees, f.Who(name))
	}
	c.Others = len(assignees) - len(c.Assignees)
	if m.AwaitsMerge() {
		c.Merge = f.standingOf(m.ID)
	}
	return c
}

const maxFaces = 3

func (f *frame) standingOf(id mission.ID) *state.MergeFacts {
	if f.standings == nil {
		f.standings = map[mission.ID]*state.MergeFacts{}
		for _, alert := range f.AwaitingReview() {
			f.standings[alert.Mission] = alert.Merge
		}
	}
	return f.standings[id]
}

// A column is the first page of the missions that a query selects.
type column struct {
	State mission.State
	Cards []card
	Total int
	// More is the address of the rest, if there are any.
	More string
}

func (f *frame) column(q state.Query, states ...mission.State) (column, error) {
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

var states = []mission.State{mission.Pending, mission.InProgress, mission.Blocked, mission.Completed, mission.Cancelled}

package web

import (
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
	Hidden          int
	Questions       []messageView
	HiddenQuestions int
	Reviews         reviewList
	Team            []teammate
	// HiddenIdle is how many members with no work are left out.
	HiddenIdle int
	// Longest is the longest queue, which sets the scale.
	Longest int
	Empty   bool
}

// A teammate is a member with their workload.
type teammate struct {
	status.Workload
	Who member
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
	p.Reviews = f.reviews()
	questions := f.Questions(f.User)
	// What awaits review, and the user's own questions, have their places.
	alerts := slices.DeleteFunc(f.Alerts(), func(alert state.Alert) bool {
		return alert.Merge != nil ||
			alert.AboutQuestion && slices.ContainsFunc(questions, func(q state.Message) bool { return q.ID == alert.Question })
	})
	alerts, p.Hidden = firstOf(f, "alerts", alerts, perPanel)
	p.Alerts = f.alertViews(alerts)
	questions, p.HiddenQuestions = firstOf(f, "questions", questions, perPanel)
	for _, question := range questions {
		p.Questions = append(p.Questions, f.messageView(question))
	}
	p.addTeam(f)
	return p, nil
}

// addTeam lists everyone who has work, the busy first, and of the idle only as many as fill the panel.
func (p *overviewPage) addTeam(f *frame) {
	var busy, queued, idle []teammate
	for _, w := range f.Status.Agents {
		mate := teammate{w, f.Who(w.Name)}
		switch {
		case w.Busy:
			busy = append(busy, mate)
		case len(w.Pending) > 0:
			queued = append(queued, mate)
		default:
			idle = append(idle, mate)
		}
		p.Longest = max(p.Longest, len(w.Pending))
	}
	idle, p.HiddenIdle = firstOf(f, "team", idle, max(0, 2*perPanel-len(busy)-len(queued)))
	p.Team = slices.Concat(busy, queued, idle)
}

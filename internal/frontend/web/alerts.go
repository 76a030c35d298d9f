package web

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// An alertView is an alert, with the actions that deal with it.
type alertView struct {
	state.Alert
	Title, Text, Link string
	Actions           []action
}

// alertView prefers the mission's own words to the alert's, since they are shorter.
func (f *frame) alertView(alert state.Alert) alertView {
	ref := mission.Ref{Mission: alert.Mission, Subtask: alert.Subtask}
	n := alertView{Alert: alert, Text: strings.TrimPrefix(f.translate(alert.Message), ref.String()+": ")}
	if alert.AboutQuestion {
		n.Kind, n.Hint, n.Actions = "unanswered", "", []action{f.action(command.DoReply, string(alert.Question))}
	}
	it, err := f.Item(string(alert.Mission))
	if err != nil || alert.Mission == "" {
		return n
	}
	n.Title, n.Link = string(it.ID()), f.Link(ref.String())
	if it.Current == nil {
		return n
	}
	m := it.Current
	current, due := m.Status, m.Deadline
	n.Title = m.Name
	if sub := m.Subtask(alert.Subtask); sub != nil {
		current, due = sub.Status, sub.Deadline
		if sub.Name != m.Name {
			n.Title += " · " + sub.Name
		}
	}
	switch n.Kind {
	case "blocked", status.AlertEscalated:
		n.Text = cmp.Or(current.Block, n.Text)
	case "overdue":
		n.Text = f.t("It was due on %s", f.Day(due))
	case "at-risk":
		n.Text = f.t("By its estimates it will not be done by %s", f.Day(due))
	case "unconfirmed":
		n.Text = f.t("It is destructive, and nobody has confirmed it.")
	}
	if !alert.AboutQuestion && !it.Invalid() {
		n.Actions = f.remedies(alert, it)
	}
	return n
}

// remedies lists the actions that end an alert about a mission, of those that the rules allow now.
func (f *frame) remedies(alert state.Alert, it *state.Item) []action {
	m := it.Current
	among := func(sub mission.SubtaskID, verbs ...command.Verb) []action {
		return slices.DeleteFunc(f.actions(it, sub), func(a action) bool { return !slices.Contains(verbs, a.Verb) })
	}
	switch alert.Kind {
	case "blocked", status.AlertEscalated, "unconfirmed":
		return f.primaryActions(it, alert.Subtask)
	case "overdue", "at-risk":
		return []action{f.postponeAction(mission.Ref{Mission: m.ID, Subtask: alert.Subtask}.String())}
	case partner.CodeZone:
		return append([]action{f.exemptAction(m.ID)}, among(alert.Subtask, command.DoAssign)...)
	case partner.CodeDown, schedule.CodeMisconfigured:
		return among(alert.Subtask, command.DoAssign, command.DoCancel)
	case "no-subtasks":
		return []action{f.action(command.DoAdd, string(m.ID))}
	case "unknown-dependency", "cancelled-dependency", "cycle":
		return among(alert.Subtask, doEdit, command.DoCancel)
	case "stalled":
		if alert.Subtask != "" {
			return among(alert.Subtask, command.DoReopen, command.DoAssign)
		}
		for _, reason := range f.Reasons(f.ctx(), it) {
			if reason.Code == "ready" {
				return among(reason.Subtask, command.DoStart, command.DoAssign)
			}
		}
	}
	return nil
}

// alertViews gives each action ids of its alert's own, since a page may offer the same one elsewhere.
func (f *frame) alertViews(alerts []state.Alert) (views []alertView) {
	offered := map[string]bool{}
	for _, alert := range alerts {
		view := f.alertView(alert)
		for i := range view.Actions {
			a := &view.Actions[i]
			if offered[a.ID()] || f.Section == "board" {
				a.Place = view.Kind + "-" + string(alert.Subtask) + "-"
			}
			offered[a.ID()] = true
		}
		if len(view.Actions) > 0 && alert.Kind != partner.CodeDown && alert.Kind != schedule.CodeMisconfigured {
			view.Hint = ""
		}
		views = append(views, view)
	}
	return views
}

package web

import (
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/mission"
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
	it, err := f.Item(string(alert.Mission))
	if err != nil {
		return n
	}
	n.Title, n.Link = string(it.ID()), link(ref)
	if it.Current == nil {
		return n
	}
	m, own := it.Current, ""
	current, sub := m.Status, m.Subtask(alert.Subtask)
	n.Title = m.Name
	due := m.Deadline
	if sub != nil {
		current, n.Title = sub.Status, m.Name+" · "+sub.Name
		due = sub.Deadline
	}
	switch alert.Kind {
	case "blocked", status.AlertEscalated:
		if !alert.AboutQuestion {
			own = current.Block
		}
	case "overdue":
		own = f.t("It was due on %s", f.Day(due))
	case "at-risk":
		own = f.t("By its estimates it will not be done by %s", f.Day(due))
	case "unconfirmed":
		own = f.t("It is destructive, and nobody has confirmed it.")
	}
	if own != "" {
		n.Text, n.Hint = own, ""
	}
	if own != "" && alert.Kind != "overdue" && alert.Kind != "at-risk" {
		n.Actions = f.primaryActions(it, alert.Subtask)
	}
	return n
}

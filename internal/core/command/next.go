package command

import (
	"slices"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
)

// candidates lists the subtasks that a "next" request may take, best first. A person's is never another's to take.
func (request Request) candidates(tx *txn.Tx) []state.Task {
	own := tx.View.Ready(tx.Actor.Name)
	if len(own) > 0 || !request.Any {
		return own
	}
	return readyForAgents(tx.View)
}

func readyForAgents(s *state.View) []state.Task {
	return slices.DeleteFunc(s.Ready(""), func(task state.Task) bool { return !s.IsAgent(task.Assignee) })
}

// whyIdle says what stands between the caller and some work.
func whyIdle(tx *txn.Tx) i18n.Text {
	s := tx.View
	if others := readyForAgents(s); len(others) > 0 {
		return i18n.Textf(`Nothing is ready for you. %s is ready for %s: ask with "any" to take another agent's work.`,
			others[0].Ref(), others[0].Assignee)
	}
	for _, it := range s.Items {
		if m := it.Current; m != nil && m.State == mission.Pending && !m.Draft && m.Repeat == "" {
			return i18n.Textf(`Nothing is ready for you. %s waits for a person to approve it: mision approve %[1]s`, m.ID)
		}
	}
	return `Nothing is ready for you. "mision ready" shows what is for others.`
}

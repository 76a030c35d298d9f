package schedule

import (
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// Pending says which kinds of work a workspace may have for a dispatcher. A pass works it out from its own view, which
// spares the dispatcher a read of every mission for each kind that there is none of.
type Pending struct {
	// Subtasks is set if one that is assigned to an agent is ready.
	Subtasks bool
	// Questions is set if one to an agent has no answer.
	Questions bool
	// Merges is set if "merge.auto" applies to a mission that awaits its merge.
	Merges bool
}

// AnyPending is for a workspace that has not been looked at.
var AnyPending = Pending{Subtasks: true, Questions: true, Merges: true}

// PendingIn finds the kinds of work that a view has. It must not be called under the store's lock.
func PendingIn(s *state.View) Pending {
	var p Pending
	people := map[string]bool{}
	for _, it := range s.Items {
		if m := it.Current; m != nil {
			p.Subtasks = p.Subtasks || hasReadySubtask(s, m, people)
			p.Merges = p.Merges || m.AwaitsMerge() && s.MergesByItself(m)
		}
	}
	var boxes []*state.Mailbox
	var err error
	s.Store.WithCache(func() { boxes, err = s.Mailboxes() })
	p.Questions = err != nil || slices.ContainsFunc(boxes, func(box *state.Mailbox) bool { return hasQuestion(s, box) })
	return p
}

// hasReadySubtask adds to people the names that it finds not to be an agent's, which are the slow ones to look up.
func hasReadySubtask(s *state.View, m *mission.Mission, people map[string]bool) bool {
	for i := range m.Subtasks {
		sub := &m.Subtasks[i]
		if people[sub.Assignee] || !s.Board.Ready(m, sub) {
			continue
		}
		if s.Agents.Named(sub.Assignee) != nil {
			return true
		}
		people[sub.Assignee] = true
	}
	return false
}

func hasQuestion(s *state.View, box *state.Mailbox) bool {
	isQuestion := func(m *message.Message) bool { return m.Kind == message.Question }
	if !slices.ContainsFunc(box.Messages, isQuestion) {
		return false
	}
	for m, isUnread := range box.Unread(&s.Rules) {
		if to, _ := s.Member(m.To); isUnread && isQuestion(m) && s.IsAgent(to) {
			return true
		}
	}
	return false
}

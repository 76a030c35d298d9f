package mission

import (
	"control-mision/internal/base/i18n"
)

// Event is the kind of a change. It is the value of the Event trailer.
type Event string

// The events.
const (
	Create    Event = "create"
	Edit      Event = "edit"
	Approve   Event = "approve"
	Decompose Event = "decompose"
	Assign    Event = "assign"
	Start     Event = "start"
	Complete  Event = "complete"
	Block     Event = "block"
	Unblock   Event = "unblock"
	Cancel    Event = "cancel"
	Reopen    Event = "reopen"
	Confirm   Event = "confirm"
	Delete    Event = "delete"
	Retry     Event = "retry"
	Escalate  Event = "escalate"
	Decide    Event = "decide"
	Message   Event = "message"
	Archive   Event = "archive"
	Reject    Event = "reject"
	Usage     Event = "usage"
)

// A Transition is one change to a mission or, with Subtask, to a subtask. From and To are empty if no state changed.
type Transition struct {
	Subtask  SubtaskID
	Event    Event
	From, To State
}

// NewTransition names a change of state by its event. The subtask is empty for the mission itself.
func NewTransition(subtask SubtaskID, from, to State) Transition {
	event := Reopen
	switch {
	case to == Completed:
		event = Complete
	case to == Cancelled:
		event = Cancel
	case to == Blocked:
		event = Block
	case from == Blocked:
		event = Unblock
	case from == Pending && subtask == "":
		event = Approve
	case from == Pending:
		event = Start
	}
	return Transition{subtask, event, from, to}
}

// Transitions lists the changes of state between two versions, each cause before its effects. A version is nil where
// the file does not exist.
func Transitions(prev, cur *Mission) []Transition {
	switch {
	case prev == nil && cur == nil:
		return nil
	case prev == nil:
		return []Transition{{Event: Create, To: cur.State}}
	case cur == nil:
		return []Transition{{Event: Delete, From: prev.State}}
	}
	var changes []Transition
	before := MatchSubtasks(prev, cur)
	for i := range cur.Subtasks {
		s := &cur.Subtasks[i]
		from := Pending
		if old := before[s.ID]; old != nil {
			from = old.State
		}
		if from != s.State {
			changes = append(changes, NewTransition(s.ID, from, s.State))
		}
	}
	if prev.State == cur.State {
		return changes
	}
	own := NewTransition("", prev.State, cur.State)
	if own.Event == Complete || own.Event == Block {
		return append(changes, own)
	}
	return append([]Transition{own}, changes...)
}

// MatchSubtasks maps the ids of cur's subtasks to the same subtasks in prev. A subtask with no written id changes its
// id when it is renamed, so it is also matched by its position.
func MatchSubtasks(prev, cur *Mission) map[SubtaskID]*Subtask {
	before := prev.SubtasksByID()
	if prev == nil || len(prev.Subtasks) != len(cur.Subtasks) {
		return before
	}
	for i := range cur.Subtasks {
		old, s := &prev.Subtasks[i], &cur.Subtasks[i]
		if before[s.ID] == nil && old.HasImplicitID() && cur.Subtask(old.ID) == nil {
			before[s.ID] = old
		}
	}
	return before
}

// Reshaped reports whether subtasks were added or removed.
func Reshaped(prev, cur *Mission) bool {
	if prev == nil || len(prev.Subtasks) != len(cur.Subtasks) {
		return prev != nil
	}
	before := prev.SubtasksByID()
	for i := range cur.Subtasks {
		if before[cur.Subtasks[i].ID] == nil {
			return true
		}
	}
	return false
}

// Changed names what differs between two versions: keys, subtasks' ids, and "body".
func Changed(prev, cur *Mission, language i18n.Language) (names []string) {
	for i := range KeyTable.Keys {
		k := &KeyTable.Keys[i]
		if !k.Same(prev, cur) && (!k.IsImplicit(prev) || !k.IsImplicit(cur)) {
			names = append(names, spell(k.Term, language == i18n.English))
		}
	}
	before := prev.SubtasksByID()
	for i := range cur.Subtasks {
		s := &cur.Subtasks[i]
		if old := before[s.ID]; old == nil || SubtaskKeyTable.Distance(old, s) > 0 {
			names = append(names, string(s.ID))
		}
		delete(before, s.ID)
	}
	if len(before) > 0 {
		names = append(names, spell(subtasksTerm, language == i18n.English))
	}
	if prev.Body != cur.Body {
		names = append(names, "body")
	}
	return names
}

package mission

import (
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A Refusal says why a command was not carried out, and what to do instead.
type Refusal struct {
	Message, Hint i18n.Text
	// Lost is set when someone else got there first.
	Lost bool
}

func (r *Refusal) Error() string { return r.Message.String() }

// Text implements i18n.Error.
func (r *Refusal) Text() i18n.Text { return r.Message }

// Refuse makes a refusal.
func Refuse(hint i18n.Text, format string, args ...any) *Refusal {
	return &Refusal{Message: i18n.Textf(format, args...), Hint: hint}
}

// lost marks the refusal as that of a race which the caller has lost.
func (r *Refusal) lost() *Refusal {
	r.Lost = true
	return r
}

func refuseWith(d document.Diagnostic) *Refusal { return &Refusal{Message: d.Message, Hint: d.Hint} }

// wrongState refuses a command because of the state of the mission or a subtask.
func (b *stepBuilder) wrongState(sub SubtaskID, state State, hint i18n.Text) *Refusal {
	return Refuse(hint, "%s is %s", b.ref(sub), state)
}

// wrongMissionState refuses a command because of the mission's state, with the usual hint for that state.
func (b *stepBuilder) wrongMissionState() *Refusal {
	hints := map[State]i18n.Text{
		Pending:    i18n.Textf("approve it first: mision approve %s", b.m.ID),
		InProgress: i18n.Textf("see what is left: mision show %s", b.m.ID),
		Blocked:    i18n.Textf("see why: mision why %s", b.m.ID),
		Completed:  i18n.Textf("add a subtask to reopen it: mision task add %s NAME", b.m.ID),
		Cancelled:  i18n.Textf("reopen it first: mision reopen %s", b.m.ID),
	}
	return b.wrongState("", b.m.State, hints[b.m.State])
}

// wrongTaskState refuses a command on a subtask that must first be unblocked or reopened.
func (b *stepBuilder) wrongTaskState(s *Subtask) *Refusal {
	if s.State == Blocked {
		return b.wrongState(s.ID, s.State, i18n.Textf("unblock it first: mision task unblock %s", b.ref(s.ID)))
	}
	return b.wrongState(s.ID, s.State, i18n.Textf("reopen it first: mision task reopen %s", b.ref(s.ID)))
}

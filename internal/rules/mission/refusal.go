package mission

import (
	"fmt"
	"strings"

	"control-mision/internal/base/document"
)

// A Refusal says why a command was not carried out, and what to do instead.
type Refusal struct {
	Message, Hint string
	// Lost is set when someone else got there first.
	Lost bool
}

func (r *Refusal) Error() string { return r.Message }

// Refuse makes a refusal.
func Refuse(hint, format string, args ...any) *Refusal {
	return &Refusal{Message: fmt.Sprintf(format, args...), Hint: hint}
}

// lost marks the refusal as that of a race which the caller has lost.
func (r *Refusal) lost() *Refusal {
	r.Lost = true
	return r
}

func refuseWith(d document.Diagnostic) *Refusal { return &Refusal{Message: d.Message, Hint: d.Hint} }

// wrongState refuses a command because of the state of the mission or a subtask. "%" in the hint stands for its id.
func (b *stepBuilder) wrongState(sub SubtaskID, state State, hint string) *Refusal {
	return Refuse(strings.ReplaceAll(hint, "%", b.ref(sub).String()), "%s is %s", b.ref(sub), state)
}

// wrongMissionState refuses a command because of the mission's state, with the usual hint for that state.
func (b *stepBuilder) wrongMissionState() *Refusal {
	hints := map[State]string{
		Pending:    "approve it first: mision approve %",
		InProgress: "see what is left: mision show %",
		Blocked:    "see why: mision why %",
		Completed:  "add a subtask to reopen it: mision task add % NAME",
		Cancelled:  "reopen it first: mision reopen %",
	}
	return b.wrongState("", b.m.State, hints[b.m.State])
}

// wrongTaskState refuses a command on a subtask that must first be unblocked or reopened.
func (b *stepBuilder) wrongTaskState(s *Subtask) *Refusal {
	if s.State == Blocked {
		return b.wrongState(s.ID, s.State, "unblock it first: mision task unblock %")
	}
	return b.wrongState(s.ID, s.State, "reopen it first: mision task reopen %")
}

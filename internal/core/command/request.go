// Package command carries out one request on a mission or a message. Every front end builds a Request and calls Do.
package command

import (
	"context"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// A Request is a command as data. Every front end builds one, and gives it to Do.
type Request struct {
	Verb   Verb
	Caller state.Caller
	// Target is "ID" or "ID/SUB" or, for a reply, a message.
	Target string
	// Text is the one text that the verb takes: a reason, a note, a result, an assignee or a reply.
	Text string

	// Attempt, if set, must be the subtask's attempt in progress.
	Attempt int
	// BlockKind is for block, and OverBudget for approve: the tokens that the mission may spend past the budget.
	BlockKind  mission.BlockKind
	OverBudget int64
	// At is for rework: the lines that it is about, each as ParseLineComment reads it.
	At []string
	// Any lets "next" take an agent's subtask when the caller has none.
	Any bool
	// Each of these is for one verb: create, add, send and set.
	Draft    Draft
	Subtasks []mission.Subtask
	Message  message.Message
	Values   []KeyValue
	// Rule stands in place of a verb, for a step that the core takes and no front end offers by name.
	Rule Rule
	// Trailers go on the commit of that step.
	Trailers []history.Trailer

	// Versions, if any, are the versions that the request was meant for: of the whole mission, or of its target alone.
	Versions []string
	// Key makes the request act once, however often it is sent.
	Key string
	// Event is set when the request reports something that has happened outside.
	Event *ExternalEvent
}

// A KeyValue is a key of a mission or a subtask, with a value as a person would type it.
type KeyValue struct{ Key, Value string }

// A Result is what a request did. It is empty when "next" finds nothing ready, or an event has acted already.
type Result struct {
	Mission state.Mission
	// Task is set when the request was about a subtask, and Message when it sent one.
	Task     *state.Task
	Message  *state.Message
	Commits  []txn.Commit
	Warnings document.Diagnostics
	// Idle says why "next" found nothing.
	Idle i18n.Text
	// Repeated is set when the request's key had acted already. Commits are then those that it made at that time.
	Repeated bool
	// Overruled is set when an event was only recorded, because someone has decided otherwise since.
	Overruled bool
}

// A ChangedError refuses a request that was meant for another version of its mission.
type ChangedError struct{ *mission.Refusal }

func (e ChangedError) Unwrap() error { return e.Refusal }

// A Call is what a rule acts on.
type Call struct {
	*mission.Machine
	Context context.Context
	Request Request
	View    *state.View
	// Subtask is the target's, or empty. A rule that adds a subtask sets it, so that the result names that one.
	Subtask mission.SubtaskID
}

// A Rule takes a request's own steps on a mission, or refuses it.
type Rule func(*Call) error

// Package outcome reads the words with which a partner says how its work ended.
// A word that is not known is never taken for success.
package outcome

import (
	"strings"

	"control-mision/internal/base/document"
)

// An Outcome is what a partner says of its work.
type Outcome string

// The outcomes.
const (
	Done     Outcome = "done"
	Blocked  Outcome = "blocked"
	Rejected Outcome = "rejected"
	Failed   Outcome = "failed"
	Unknown  Outcome = "unknown"
)

func spelled(name Outcome, aliases string) document.Term {
	return document.Term{Name: string(name), Aliases: strings.Fields(aliases)}
}

var words = document.NewVocabulary(
	spelled(Done,
		"completed complete finished approved approve accepted success successful succeeded ok pass passed lgtm "+
			"completada completado completa hecha hecho terminada terminado finalizada finalizado aprobada aprobado éxito"),
	spelled(Blocked, "bloqueada bloqueado stuck paused on_hold pausada pausado en_espera"),
	spelled(Rejected, "reject rechazada rechazado changes_requested request_changes not_approved"),
	spelled(Failed, "fail failure error errored aborted timeout timed_out unsuccessful "+
		"fallida fallido fallo fallada fallado fracaso abortada abortado"),
)

// Parse reads an outcome. A reason may follow a bad one, as in "failed: no access". Success
// must stand alone, since "done, except for the tests" is not done.
func Parse(text string) Outcome {
	if known := words.Lookup(text); known != "" {
		return Outcome(known)
	}
	if match := withReason().FindStringSubmatch(text); match != nil {
		if first := Outcome(words.Lookup(match[1])); first.Bad() {
			return first
		}
	}
	return Unknown
}

// withReason matches a word and what leads on to a reason. In "error handling added", nothing does.
var withReason = document.Pattern(
	`(?i)^[^\pL]*([\pL_]+)(\s*[^\pL\s]|\s+(to|by|on|at|with|after|due|because|until|por|porque|al|tras|hasta)\b)`)

// Bad reports whether the outcome is known, and is not success.
func (o Outcome) Bad() bool { return o == Blocked || o == Rejected || o == Failed }

var finishes = document.NewVocabulary(
	spelled("stop", "end end_turn eos eos_token stop_sequence complete completed tool_calls tool_use function_call"))

// Finished reports whether a server's reason for ending a reply says that the model had finished it.
func Finished(reason string) bool { return finishes.Lookup(reason) != "" }

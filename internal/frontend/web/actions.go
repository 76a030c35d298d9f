package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

// An action is a button, with the form behind it.
type action struct {
	Verb            command.Verb
	Target          string
	CSRFToken, Back string
	Label           string
	// InputLabel labels its text field, if it has one, and Choices are the values that the field may have.
	InputLabel string
	Choices    []string
	Required   bool
	// NeedsConfirmation opens a dialog first. Primary marks a decision that waits for a person.
	NeedsConfirmation, Primary bool
}

// ID is the element's id. It is the same on every page, so that an open form survives an update.
func (a action) ID() string {
	return fmt.Sprintf("%s-%s", a.Verb, strings.ReplaceAll(a.Target, "/", "--"))
}

func (f *frame) action(verb command.Verb, target string) action {
	a := action{Verb: verb, Target: target, CSRFToken: f.CSRFToken, Back: f.URL}
	note := ""
	if strings.Contains(target, "/") { // only a subtask takes a note
		note = f.t("A note for whoever takes it next")
	}
	switch verb {
	case command.DoApprove:
		a.Label, a.Primary = f.t("Approve"), true
	case command.DoUnblock:
		a.Label, a.InputLabel, a.Primary = f.t("Resolve"), note, true
	case command.DoConfirm:
		a.Label, a.NeedsConfirmation, a.Primary = f.t("Confirm"), true, true
	case command.DoStart:
		a.Label = f.t("Start")
	case command.DoDone:
		a.Label, a.InputLabel, a.Required = f.t("Complete"), f.t("Result"), true
	case command.DoAssign:
		a.Label = f.t("Assign")
		a.InputLabel = f.t("Agent or person")
		a.Choices = f.members()
		a.Required = true
	case command.DoBlock:
		a.Label, a.InputLabel, a.Required = f.t("Block"), f.t("Reason"), true
	case command.DoReopen:
		a.Label, a.InputLabel = f.t("Reopen"), note
	case command.DoCancel:
		a.Label, a.InputLabel = f.t("Cancel"), f.t("Reason")
	case command.DoAdd:
		a.Label, a.InputLabel, a.Required = f.t("Add a subtask"), f.t("Name"), true
	case command.DoReply:
		a.Label, a.InputLabel, a.Required = f.t("Reply"), f.t("Answer"), true
	}
	return a
}

// members lists the agents and people to choose from, the user included.
func (f *frame) members() []string {
	if _, known := f.Member(f.User); known || f.User == "" {
		return f.Members()
	}
	return append(f.Members(), f.User)
}

// actions lists those that the rules allow now.
func (f *frame) actions(it *state.Item, sub mission.SubtaskID) (list []action) {
	for _, verb := range f.Offers(f.User, it, sub) {
		// The dashboard has a button only for the verbs that it has a label for.
		if a := f.action(verb, mission.Ref{Mission: it.ID(), Subtask: sub}.String()); a.Label != "" {
			list = append(list, a)
		}
	}
	return list
}

// primaryActions lists the decisions that wait for a person.
func (f *frame) primaryActions(it *state.Item, sub mission.SubtaskID) []action {
	return slices.DeleteFunc(f.actions(it, sub), func(a action) bool { return !a.Primary })
}

func (d *Dashboard) do(w http.ResponseWriter, r *http.Request) {
	// A browser sends a line end as CRLF.
	field := func(name string) string { return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n") }
	request := command.Request{
		Verb: command.Verb(field("verb")), Caller: state.As(d.As), Target: field("target"), Text: field("text"),
	}
	back := httpserver.LocalPath(field("back"))
	switch request.Verb {
	case command.DoCreate:
		request.Draft = command.Draft{
			Name: field("name"), Body: request.Text, Priority: field("priority"), Deadline: field("deadline"),
			Workflow: field("workflow"), Approve: field("approve") != "",
		}
	case command.DoAdd:
		request.Subtasks = []mission.Subtask{{Name: document.OneLine(request.Text)}}
	case command.DoSend:
		request.Message = message.Message{To: field("to"), Body: request.Text}
	}
	receipt, err := d.Live.Do(r.Context(), request)
	if err != nil {
		f, _ := d.frame(r) // a frame with no workspace can show an error too
		f.URL = back
		renderError(w, f, err)
		return
	}
	if request.Verb == command.DoCreate {
		back = link(receipt.Mission.ID)
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
}

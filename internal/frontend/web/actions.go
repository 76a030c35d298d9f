package web

import (
	"fmt"
	"net/http"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

// An action is a button, with the form behind it.
type action struct {
	Verb       control.Verb
	Target     string
	Seal, Back string
	Label      string
	// Asks labels its text, if it takes one, and Choices are the values that the text may have.
	Asks     string
	Choices  []string
	Required bool
	// Weighty is set if it is confirmed first, and Chief if it is what a person is waited for.
	Weighty, Chief bool
}

// ID is the same on every page, which lets an open form outlive an update.
func (a action) ID() string {
	return fmt.Sprintf("%s-%s", a.Verb, strings.ReplaceAll(a.Target, "/", "--"))
}

func (f *frame) action(verb control.Verb, target string) action {
	a, whole := action{Verb: verb, Target: target, Seal: f.Seal, Back: f.Here}, !strings.Contains(target, "/")
	note := f.t("A note for whoever takes it next")
	if whole {
		note = ""
	}
	switch verb {
	case control.DoApprove:
		a.Label, a.Chief = f.t("Approve"), true
	case control.DoUnblock:
		a.Label, a.Asks, a.Chief = f.t("Resolve"), note, true
	case control.DoConfirm:
		a.Label, a.Weighty, a.Chief = f.t("Confirm"), true, true
	case control.DoStart:
		a.Label = f.t("Start")
	case control.DoDone:
		a.Label, a.Asks, a.Required = f.t("Complete"), f.t("Result"), true
	case control.DoAssign:
		a.Label, a.Asks, a.Choices, a.Required = f.t("Assign"), f.t("Agent or person"), f.members(), true
	case control.DoBlock:
		a.Label, a.Asks, a.Required = f.t("Block"), f.t("Reason"), true
	case control.DoReopen:
		a.Label, a.Asks = f.t("Reopen"), note
	case control.DoCancel:
		a.Label, a.Asks = f.t("Cancel"), f.t("Reason")
	case control.DoAdd:
		a.Label, a.Asks, a.Required = f.t("Add a subtask"), f.t("Name"), true
	case control.DoReply:
		a.Label, a.Asks, a.Required = f.t("Reply"), f.t("Answer"), true
	}
	return a
}

func (f *frame) members() []string {
	if _, known := f.Member(f.Me); known || f.Me == "" {
		return f.Members()
	}
	return append(f.Members(), f.Me)
}

// actions are those that the rules would take now.
func (f *frame) actions(it *control.Item, sub mission.SubtaskID) (list []action) {
	for _, verb := range f.Offers(f.Me, it, sub) {
		// The dashboard has a button only for the verbs that it has a label for.
		if a := f.action(verb, mission.Ref{Mission: it.ID(), Subtask: sub}.String()); a.Label != "" {
			list = append(list, a)
		}
	}
	return list
}

func (d *Dashboard) do(w http.ResponseWriter, r *http.Request) {
	// A browser sends a line end as CRLF.
	field := func(name string) string { return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n") }
	e, back := control.Errand{
		Verb: control.Verb(field("verb")), Caller: control.As(d.As), Target: field("target"), Text: field("text"),
	},
		httpserver.LocalPath(field("back"))
	switch e.Verb {
	case control.DoCreate:
		e.Draft = control.Draft{
			Name: field("name"), Body: e.Text, Priority: field("priority"), Deadline: field("deadline"),
			Workflow: field("workflow"), Approve: field("approve") != "",
		}
	case control.DoAdd:
		e.Subtasks = []mission.Subtask{{Name: document.OneLine(e.Text)}}
	case control.DoSend:
		e.Message = message.Message{To: field("to"), Body: e.Text}
	}
	receipt, err := d.Live.Do(r.Context(), e)
	if err != nil {
		f, _ := d.frame(r) // a frame with no workspace can show an error too
		f.Here = back
		fail(w, f, err)
		return
	}
	if e.Verb == control.DoCreate {
		back = link(receipt.Mission.ID)
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
}

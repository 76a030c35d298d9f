package web

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
)

// doResume lifts a mission's pause. Unlike "unblock", it leaves its subtasks' own blocks.
const doResume command.Verb = "resume"

// An action is a button, with the form behind it.
type action struct {
	Frame  *frame
	Verb   command.Verb
	Target string
	// Version is that of the target as the page shows it. The action is refused if the target has changed since.
	Version string
	Label   string
	// InputLabel labels its text field, if it has one, and Choices are the values that the field may have.
	InputLabel string
	Choices    []string
	// InputType is that of a field of one line.
	InputType string
	// Value is what the field starts with.
	Value    string
	Required bool
	// Fields are those of a form that edits its target, or adds to it.
	Fields []field
	// Consequence is what it does that its label does not tell. A dialog says so first.
	Consequence string
	// Primary marks a decision that waits for a person.
	Primary bool
	// Place tells it from the same action elsewhere on its page.
	Place string
}

// ID is the element's id. It is the same on every page, so that an open form survives an update.
func (a action) ID() string {
	return fmt.Sprintf("%s%s-%s", a.Place, a.Verb, strings.ReplaceAll(a.Target, "/", "--"))
}

func (f *frame) action(verb command.Verb, target string) action {
	a := action{Frame: f, Verb: verb, Target: target}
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
		a.Label, a.Primary = f.t("Confirm"), true
	case doResume:
		a.Label, a.Primary = f.t("Resume"), true
	case command.DoStart:
		a.Label = f.t("Start")
	case command.DoDone:
		a.Label, a.InputLabel, a.Required = f.t("Complete"), f.t("Result"), true
	case command.DoAssign:
		a.Label = f.t("Assign")
		a.InputLabel = f.t("Agent or person")
		a.Choices = f.Members()
		a.Required = true
	case command.DoBlock:
		a.Label, a.InputLabel, a.Required = f.t("Block"), f.t("Reason"), true
	case command.DoReopen:
		a.Label, a.InputLabel = f.t("Reopen"), note
	case command.DoCancel:
		a.Label, a.InputLabel = f.t("Cancel"), f.t("Reason")
	case command.DoAdd:
		a.Label, a.Fields = f.t("Add a subtask"), newSubtaskFields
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
	for _, spec := range command.Specs() {
		verb := spec.Verb
		// The dashboard has a button only for the verbs that it has a label for.
		if spec.OnSubtask != (sub != "") || f.action(verb, "").Label == "" || !f.Offers(f.User, it, sub, verb) {
			continue
		}
		m := it.Current
		if verb == command.DoUnblock && sub == "" && m.Block != "" {
			verb = doResume
		}
		a := f.action(verb, mission.Ref{Mission: it.ID(), Subtask: sub}.String())
		a.Version = m.VersionOf(sub)
		if own := m.Subtask(sub); own == nil {
			a.Consequence = f.missionConsequence(verb, m)
		} else {
			a.Consequence = f.subtaskConsequence(verb, own)
			if verb == command.DoAssign {
				a.Value = f.likelyAssignee(own)
			}
		}
		list = append(list, a)
	}
	if !it.Invalid() && (sub == "" || it.Current.Subtask(sub) != nil) {
		list = append(list, f.editAction(it.Current, sub))
	}
	return list
}

// likelyAssignee is who has a subtask or, if nobody does, the agent that the coordinator would choose.
func (f *frame) likelyAssignee(sub *mission.Subtask) string {
	if routed, _ := f.Route(sub, nil); sub.Assignee == "" && routed != nil {
		return routed.Name
	}
	return f.CurrentName(sub.Assignee)
}

// primaryActions lists the decisions that wait for a person.
func (f *frame) primaryActions(it *state.Item, sub mission.SubtaskID) []action {
	return slices.DeleteFunc(f.actions(it, sub), func(a action) bool { return !a.Primary })
}

// formField is the value of a posted field.
func formField(r *http.Request, name string) string { return withoutCR(r.PostFormValue(name)) }

// withoutCR undoes a browser's sending of a line end as CRLF.
func withoutCR(value string) string { return strings.ReplaceAll(value, "\r\n", "\n") }

// formRequest is the part of a request that every form gives in the same way.
func (d *Dashboard) formRequest(r *http.Request) command.Request {
	request := command.Request{
		Verb: command.Verb(formField(r, "verb")), Caller: d.caller(r), Target: formField(r, "target"),
		Text: formField(r, "text"), Versions: strings.Fields(formField(r, "version")),
	}
	if key := formField(r, "key"); key != "" {
		// The same button on a later version is another request, even if the answer to the first never arrived.
		request.Key = fmt.Sprintf("web/%.16x", sha256.Sum256([]byte(key+" "+formField(r, "version"))))
	}
	return request
}

func (d *Dashboard) do(w http.ResponseWriter, r *http.Request) {
	field := func(name string) string { return formField(r, name) }
	request := d.formRequest(r)
	back := httpserver.LocalPath(field("back"))
	switch request.Verb {
	case command.DoCreate:
		request.Draft = command.Draft{
			Name: field("name"), Body: request.Text, Priority: field("priority"), Deadline: field("deadline"),
			Workflow: field("workflow"), Approve: field("approve") != "",
		}
	case doEdit:
		asEdit(&request, r)
	case doTick:
		asTick(&request, r)
	case doResume:
		request.Rule = func(c *command.Call) error { return c.Resume() }
	case command.DoAdd:
		request.Subtasks = []mission.Subtask{postedSubtask(r)}
	case command.DoSend:
		request.Message = message.Message{To: field("to"), Body: request.Text}
	}
	receipt, err := d.carryOut(r, request)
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

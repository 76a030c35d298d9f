package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/yuin/goldmark/ast"
	extensionast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/live"
	"control-mision/internal/rules/mission"
)

// The forms that change what a mission says.
const (
	doEdit command.Verb = "edit"
	doTick command.Verb = "tick"
)

// shownPrefix starts the name of the hidden field with the value that a control was opened on.
const shownPrefix = "was:"

// A control is the kind of element that edits a field.
type control string

const (
	lineControl     control = "text"
	dateControl     control = "date"
	textControl     control = "textarea"
	priorityControl control = "priority"
	memberControl   control = "member"
	assigneeControl control = "assignee"
)

// A field is something that can be edited. Its name is its key's.
type field struct {
	Name        string
	Control     control
	Label, Help i18n.Text
	Value       string
}

var (
	missionFields = []field{
		{Name: "nombre", Control: lineControl, Label: "Name"},
		{Name: "prioridad", Control: priorityControl, Label: "Priority"},
		{Name: "deadline", Control: dateControl, Label: "Deadline"},
		{Name: "responsable", Control: memberControl, Label: "Owner"},
		{Name: "etiquetas", Control: lineControl, Label: "Tags", Help: "With commas between them."},
		{Name: mission.BodyField, Control: textControl, Label: "Text",
			Help: "Markdown. A list of “- [ ]” lines becomes its subtasks."},
	}
	subtaskFields = []field{
		{Name: "nombre", Control: lineControl, Label: "Name"},
		{Name: "descripcion", Control: textControl, Label: "Description"},
		{Name: "estimacion", Control: lineControl, Label: "Estimate", Help: "As in 30m, 2h or 3d."},
		dependenciesField,
	}
	// An agent may start a subtask as soon as it is added, so its form has all that decides who does what, and when.
	newSubtaskFields = []field{
		{Name: "text", Control: lineControl, Label: "Name"},
		{Name: "descripcion", Control: textControl, Label: "Description"},
		{Name: "asignada_a", Control: assigneeControl, Label: "Agent or person",
			Help: "In an approved mission, an agent may start on it at once."},
		dependenciesField,
	}
	dependenciesField = field{Name: "depende_de", Control: lineControl, Label: "Depends on",
		Help: "The ids of the subtasks that come first, with commas between them."}
)

// postedSubtask is the subtask that a form of newSubtaskFields describes.
func postedSubtask(r *http.Request) mission.Subtask {
	sub := mission.Subtask{
		Name:        document.OneLine(formField(r, "text")),
		Description: formField(r, "descripcion"),
		Assignee:    formField(r, "asignada_a"),
	}
	for entry := range strings.SplitSeq(formField(r, "depende_de"), ",") {
		if strings.TrimSpace(entry) != "" {
			sub.DependsOn = append(sub.DependsOn, strings.TrimSpace(entry))
		}
	}
	return sub
}

func fieldsOf(target string) []field {
	if mission.ParseRef(target).Subtask == "" {
		return missionFields
	}
	return subtaskFields
}

// editAction is the form with the fields of a mission, or of one of its subtasks.
func (f *frame) editAction(m *mission.Mission, sub mission.SubtaskID) action {
	a := f.action(doEdit, mission.Ref{Mission: m.ID, Subtask: sub}.String())
	a.Label = f.t("Edit")
	a.Fields = slices.Clone(fieldsOf(a.Target))
	for i := range a.Fields {
		field := &a.Fields[i]
		field.Value = m.AsTyped(sub, field.Name, f.Config.Calendar)
		if field.Control == dateControl && len(field.Value) > len(time.DateOnly) {
			field.Control = lineControl // a date picker would drop its time of day
		}
	}
	return a
}

// asEdit makes a request apply the fields that a form has posted.
func asEdit(request *command.Request, r *http.Request) {
	var edits []mission.FieldEdit
	for _, field := range fieldsOf(request.Target) {
		if !r.PostForm.Has(field.Name) {
			continue
		}
		edit := mission.FieldEdit{
			Field: field.Name, Shown: formField(r, shownPrefix+field.Name), Typed: formField(r, field.Name),
		}
		edits = append(edits, edit)
		if edit.Typed != edit.Shown { // the values are what tells a repeat of the request from another
			request.Values = append(request.Values, command.KeyValue{Key: edit.Field, Value: edit.Typed})
		}
	}
	request.Rule = func(c *command.Call) error { return c.Edit(c.Subtask, edits) }
}

// asTick makes a request tick or clear the box that a form has posted.
func asTick(request *command.Request, r *http.Request) {
	box, ticked := mission.BoxID(formField(r, "box")), formField(r, "ticked") != ""
	request.Rule = func(c *command.Call) error { return c.Tick(box, ticked) }
}

// A clashView is a field that two people have changed.
type clashView struct {
	mission.Clash
	Label i18n.Text
	// Diff is what the other has done to a text.
	Diff []diffLine
}

func clashViews(clashes []mission.Clash) (views []clashView) {
	fields := slices.Concat(missionFields, subtaskFields)
	for _, clash := range clashes {
		field := fields[slices.IndexFunc(fields, func(f field) bool { return f.Name == clash.Field })]
		view := clashView{Clash: clash, Label: field.Label}
		if field.Name == mission.BodyField {
			view.Diff, _, _ = diff(live.Rewrite{Before: clash.Shown, After: clash.Theirs})
		}
		views = append(views, view)
	}
	return views
}

// renderedBox matches a box in rendered markdown, where any tag that a person typed is escaped.
var renderedBox = regexp.MustCompile(`<input [^>]*type="checkbox"[^>]*>`)

// tickable makes the boxes in a body's rendered markdown controls of the form "tick".
func tickable(body string, rendered template.HTML) template.HTML {
	count := len(renderedBox.FindAllStringIndex(string(rendered), -1))
	if count == 0 {
		return rendered
	}
	source, ids := []byte(body), mission.BoxIDs(body)
	var inputs []string
	_ = ast.Walk(renderer().Parser().Parse(text.NewReader(source)), // the function returns no error
		func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			if box, ok := n.(*extensionast.TaskCheckBox); ok && entering {
				line := box.Parent().Lines().At(0)
				inputs = append(inputs, boxInput(ids[line.Start+len("[")], string(line.Value(source)), box.IsChecked))
			}
			return ast.WalkContinue, nil
		})
	if len(inputs) != count {
		return rendered
	}
	return template.HTML(renderedBox.ReplaceAllStringFunc(string(rendered), func(disabled string) string {
		input := cmp.Or(inputs[0], disabled)
		inputs = inputs[1:]
		return input
	}))
}

// boxInput is empty for a box that the checklist does not count, such as one in a quotation.
func boxInput(id mission.BoxID, line string, checked bool) string {
	if id == "" {
		return ""
	}
	_, label, _ := strings.Cut(line, "]")
	input := fmt.Sprintf(`<input type="checkbox" form="tick" id="box-%s" data-box="%[1]s" aria-label="%s"`, id,
		template.HTMLEscapeString(strings.TrimSpace(label)))
	if checked {
		input += " checked"
	}
	return input + ">"
}

// Priorities are those that a mission can have, lowest first.
func (f *frame) Priorities() []string { return mission.Priorities.Names() }

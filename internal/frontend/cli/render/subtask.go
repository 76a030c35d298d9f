package render

import (
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
)

// Subtask prints all that one subtask says. The mission is the one that it belongs to.
func (r *Renderer) Subtask(task *state.Task, m state.Mission, zone *time.Location) {
	r.Out.Spans(ui.Bold.Of(document.OneLine(task.Name)))
	if task.Description != "" {
		r.Out.Line(task.Description)
	}
	r.Out.Line("")
	facts := factTable{Table: ui.Table{Indent: "  "}, zone: zone}
	facts.text("id", task.Ref().String())
	facts.text("mission", m.Name)
	facts.add("state", subtaskState(task.Subtask))
	facts.text("for", task.Assignee)
	facts.text("type", i18n.Terms(task.Type).String())
	facts.add("deadline", deadline(task.Deadline, task.State, zone))
	facts.text("estimate", task.Estimate)
	facts.text("depends on", strings.Join(task.DependsOn, ", "))
	facts.text("files", strings.Join(task.Files, ", "))
	facts.text("partner", task.Partner)
	facts.add("started", facts.when(task.StartedAt, task.StartedBy))
	facts.add("completed", facts.when(task.CompletedAt, ""))
	facts.text("file", m.Path)
	r.Out.Table(&facts.Table)
	for _, text := range [][2]string{
		{"Steps", strings.Join(m.StepsOf(&task.Subtask), "\n")},
		{"Action", task.Action}, {"Criteria", strings.Join(task.Criteria, "\n")}, {"Block", task.Block},
		{"Last failure", task.LastFailure}, {"Note", task.Note}, {"Result", task.Result},
	} {
		if text[1] != "" {
			r.Out.Spans(ui.Bold.Of("\n" + text[0]))
			r.Out.Line("  " + strings.ReplaceAll(text[1], "\n", "\n  "))
		}
	}
}

// Conversation prints messages under a title, if there are any.
func (r *Renderer) Conversation(title string, messages []state.Message, zone *time.Location) {
	if len(messages) == 0 {
		return
	}
	r.Out.Spans(ui.Bold.Of("\n" + title + "\n"))
	for _, m := range messages {
		if !m.SentAt.IsZero() {
			r.Out.Print(ui.Dim.Of(m.SentAt.In(zone).Format(minutes) + "  "))
		}
		r.Message(m)
	}
}

package render

import (
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// Message prints a message with its fields.
func (r *Renderer) Message(m state.Message) {
	head := []ui.Span{ui.Bold.Of(m.Kind.Terms().String()), ui.Plain.Of(" from " + document.OneLine(m.From))}
	if m.Mission != "" {
		head = append(head,
			ui.Plain.Of(" on "+document.OneLine(mission.Ref{Mission: m.Mission, Subtask: m.Subtask}.String())))
	}
	if m.Unread {
		head = append(head, ui.Yellow.Of(", unread"))
	}
	r.Out.Spans(append(head, ui.Dim.Of("  "+document.OneLine(string(m.ID))))...)
	for _, f := range append(m.Fields(), message.Field{Value: &m.Body}) {
		if *f.Value != "" {
			r.Out.Spans(ui.Dim.Of("  "+strings.TrimPrefix(i18n.Terms(f.Key).String()+": ", ": ")),
				ui.Plain.Of(strings.ReplaceAll(*f.Value, "\n", "\n  ")))
		}
	}
	r.Out.Line("")
}

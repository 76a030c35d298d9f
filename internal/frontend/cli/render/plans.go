package render

import (
	"cmp"
	"fmt"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
)

// Plan prints a plan's steps and notes.
func (r *Renderer) Plan(view command.PlanView) {
	t := &ui.Table{Header: []string{"", "STEP", "STATE", "FOR", "AFTER", "WHAT"}}
	for _, s := range view.Steps {
		mark, what := " ", cmp.Or(s.Name, s.Description)
		if s.Current {
			mark = "→"
		}
		if s.Destructive {
			what = "(destructive) " + what
		}
		t.Add(ui.Cyan.Of(mark), ui.Bold.Of(s.ID), State(cmp.Or(s.State, mission.Pending)), ui.Plain.Of(s.Agent),
			ui.Plain.Of(ui.Cut(strings.Join(s.DependsOn, ", "), 30)), ui.Plain.Of(what))
	}
	r.Out.Table(t)
	note := func(label, text string) {
		if text != "" {
			r.Out.Spans(ui.Dim.Of(label+": "), ui.Plain.Of(text))
		}
	}
	for _, s := range view.Steps {
		note(s.ID, s.Recap)
	}
	note("Current step", string(view.Current))
	note("Files", strings.Join(view.Files, ", "))
	note("Tables", strings.Join(view.Tables, ", "))
	for _, risk := range view.Risks {
		note("Risk", risk)
	}
}

// Confirmations says which destructive subtasks wait for a person.
func (r *Renderer) Confirmations(m *mission.Mission) {
	for _, s := range m.Subtasks {
		if s.State.Open() && s.Destructive && s.ConfirmedBy == "" {
			r.Out.Hint(fmt.Sprintf("%s is destructive, and waits for: mision task confirm %s/%[1]s", s.ID, m.ID))
		}
	}
}

package render

import (
	"fmt"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
)

// Preview prints the subtasks that a mission would have, with all that was read of each.
func (r *Renderer) Preview(p *command.Preview, zone *time.Location) {
	r.Out.Spans(ui.Bold.Of(document.OneLine(p.Name)))
	r.Subtasks(p.Subtasks)
	gap := "\n"
	for _, s := range p.Subtasks {
		facts := [][2]string{
			{"description", document.Shorten(s.Description, 100)}, {"criteria", strings.Join(s.Criteria, "; ")},
			{"deadline", deadline(s.Deadline, s.State, zone).Text},
		}
		if s.Destructive {
			facts = append(facts, [2]string{"destructive", "it waits for a person to confirm it"})
		}
		for _, fact := range facts {
			if fact[1] != "" {
				r.Out.Spans(ui.Bold.Of(gap+"  "+string(s.ID)), ui.Dim.Of(" "+fact[0]+": "), ui.Plain.Of(fact[1]))
				gap = ""
			}
		}
	}
	r.Out.Line(fmt.Sprintf("\nIt would be %s, with %s, %d of them ready. Nothing was written.",
		State(p.State).Text, mission.Plural(len(p.Subtasks), "subtask"), len(p.Ready)))
}

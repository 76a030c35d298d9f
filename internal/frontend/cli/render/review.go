package render

import (
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/review"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/trust"
)

// Changes prints the changes that need trust, as a diff.
func (r *Renderer) Changes(changes []trust.Change) {
	for _, change := range changes {
		r.Out.Spans(ui.Bold.Of(document.OneLine(change.Name)))
		for _, line := range document.DiffLines(change.Before, change.After) {
			r.Out.Spans(map[byte]ui.Style{'-': ui.Red, '+': ui.Green}[line[0]].Of("  " + line))
		}
	}
}

// Review prints what merging a change would do.
func (r *Renderer) Review(review *review.Review) {
	if !review.Relevant {
		r.Out.Line("No workspace file changes.")
		return
	}
	if review.Diagnostics.Failed() {
		return
	}
	r.Out.Spans(ui.Bold.Of("What merging this does"))
	if len(review.Missions) == 0 {
		r.Out.Line("  No mission changes.")
	}
	for _, effect := range review.Missions {
		r.Out.Spans(ui.Bold.Of("  "+string(effect.ID)),
			ui.Plain.Of(fmt.Sprintf(" (%s) %s", document.OneLine(effect.Name), effect.Outcome())))
		r.fieldChanges(effect.Changes)
		for _, step := range effect.Steps {
			r.Out.Line("    " + step)
		}
		for _, task := range effect.Starts {
			r.Out.Line(fmt.Sprintf("    %s can start, for %s", task.ID, document.OneLine(task.Assignee)))
		}
	}
	if len(review.Executable) > 0 {
		r.Out.Spans(ui.Bold.Of(`It changes what can execute, which will need "mision trust"`))
		r.Changes(review.Executable)
	}
}

func (r *Renderer) fieldChanges(changes []mission.FieldChange) {
	for _, change := range changes {
		if !change.IsText() {
			name := strings.Trim(fmt.Sprint(change.Subtask, ": ", i18n.Terms(change.Key)), ": ")
			r.Out.Line(fmt.Sprintf("    %s: %s → %s", name, document.Quote(change.Before), document.Quote(change.After)))
			continue
		}
		for _, line := range document.ChangedLines(change.Before, change.After) {
			r.Out.Spans(diffStyles[line[0]].Of("    " + line))
		}
	}
}

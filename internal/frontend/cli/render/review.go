package render

import (
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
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

// Diff prints the work on a mission's branch, after the warnings for whoever merges it.
func (r *Renderer) Diff(d *coderepo.WorkDiff) {
	r.Err.Spans(ui.Dim.Of(fmt.Sprintf("%s against %s, in %s: %s",
		d.Branch, d.Base, d.Repo, mission.Plural(len(d.Files), "file"))))
	for _, caveat := range mission.Caveats(d.Unverified, d.ChangedTests) {
		r.Out.Spans(ui.Yellow.Of("# Before you merge: " + caveat.String()))
	}
	for line := range strings.Lines(d.Diff) {
		r.Out.Spans(
			map[byte]ui.Style{'+': ui.Green, '-': ui.Red, '@': ui.Cyan, 'd': ui.Bold}[line[0]].Of(
				strings.TrimSuffix(line, "\n"),
			),
		)
	}
}

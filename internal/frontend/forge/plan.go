package forge

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/review"
	"control-mision/internal/rules/mission"
)

// describePlan is the comment that says what merging a pull request would do.
func (r *repoPoll) describePlan(found *review.Review) string {
	text := r.newPage()
	if found.Diagnostics.Failed() {
		text.paragraph("### The merged result has errors")
		text.problems(found.Diagnostics.Errors())
		return text.String()
	}
	if found.NeedsUpdate {
		text.paragraph("The base has changed the same files, and a merge by line would not do. They do merge by field: " +
			"comment `/mision merge` to merge this, or `/mision update` to only bring the base in.")
	}
	text.paragraph("### What merging this does")
	if len(found.Missions) == 0 {
		text.paragraph("No mission changes.")
	}
	for _, effect := range first(found.Missions, maxListed) {
		describeEffect(text, effect)
	}
	text.endList(len(found.Missions))
	if len(found.Executable) > 0 {
		text.paragraph("### It changes what can execute")
		text.paragraph("On each machine this takes effect only after `mision trust`.")
	}
	none := r.view.Localize("setting|none")
	for _, change := range first(found.Executable, maxListed) {
		text.line("- %s: %s → %s", code(change.Name), code(cmp.Or(change.Before, none)), code(cmp.Or(change.After, none)))
	}
	text.endList(len(found.Executable))
	if warnings := found.NewProblems(); len(warnings) > 0 {
		text.paragraph("### Warnings")
		text.problems(warnings)
	}
	return text.String()
}

func describeEffect(text *page, effect review.Effect) {
	text.paragraph("%s (%s) **%s**", code(string(effect.ID)), code(effect.Name), effect.Outcome())
	var body string
	fields := slices.DeleteFunc(slices.Clone(effect.Changes), func(change mission.FieldChange) bool {
		if change.IsText() {
			body = changedLines(change.Before, change.After)
		}
		return change.IsText()
	})
	if len(fields) > 0 {
		text.table("column|What", "column|Before", "column|After")
		for _, change := range first(fields, maxListed) {
			text.row(code(change.Name(text.language)), codeOrBlank(change.Before), codeOrBlank(change.After))
		}
		text.endList(len(fields))
	}
	if body != "" {
		text.paragraph("%s", body)
	}
	for _, step := range first(effect.Steps, maxListed) {
		text.line("- %s", code(step))
	}
	for _, task := range first(effect.Starts, maxListed) {
		text.line("- %s can start, for %s", code(string(task.ID)), code(task.Assignee))
	}
	text.endList(max(len(effect.Steps), len(effect.Starts)))
}

// changedLines is a block with the lines that differ between two texts.
func changedLines(before, after string) string {
	return block("diff", strings.Join(document.ChangedLines(before, after), "\n"))
}

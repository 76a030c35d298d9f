package render

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/setup"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/importer"
	"control-mision/internal/rules/mission"
)

// Import prints the totals of an import.
func (r *Renderer) Import(done *setup.ImportResult) {
	verb := "Imported"
	if done.DryRun {
		verb = "Would import"
	}
	r.Out.Line(fmt.Sprintf("%s %d of %s as %s. Already here: %d. Skipped: %d.", verb, done.Count(importer.Imported),
		mission.Plural(len(done.Records), "record"), mission.Plural(len(done.Missions), "mission"),
		done.Count(importer.Present), done.Count(importer.Skipped)))
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(done.Unmapped)) {
		fields = append(fields, fmt.Sprintf("%s (%d)", key, done.Unmapped[key]))
	}
	if len(fields) > 0 {
		r.Out.Line("Kept only in the text: " + strings.Join(fields, ", ") + ".")
	}
	if done.Drafts > 0 {
		r.Out.Line(fmt.Sprintf(`Drafts, which nothing approves: %d. To release one: "mision set ID %s false".`,
			done.Drafts, i18n.Terms("borrador")))
	}
}

// Installed prints what init made, and what to do next.
func (r *Renderer) Installed(done *setup.Installed) {
	dir := ShortPath(done.Workspace)
	if len(done.Written) == 0 {
		r.Out.Line(fmt.Sprintf("The workspace %s has every file already.", done.Workspace))
	} else {
		r.Out.Spans(ui.Green.Of("Workspace ready"), ui.Plain.Of(fmt.Sprintf(" in %s: %s committed on %s.",
			done.Workspace, mission.Plural(len(done.Written), "file"), done.Branch)))
	}
	if done.Setup != "" {
		r.Out.Line("Agents' folders will be set up with: " + done.Setup)
	}
	if len(done.Copy) > 0 {
		r.Out.Line("These will be copied there from your checkout, and never committed: " + strings.Join(done.Copy, ", "))
	}
	if len(done.Checks) > 0 {
		r.Out.Line(fmt.Sprintf(`Agents' changes will have to pass %s. Change that under "checks" in %s.`,
			strings.Join(done.Checks, ", "), filepath.Join(dir, "control-mision/config.yaml")))
	}
	if len(done.NotCopied) > 0 {
		r.Out.Line(
			fmt.Sprintf(`git ignores %s, so agents and checks go without. If they need that, add it to "copy" under "setup".`,
				strings.Join(done.NotCopied, ", ")))
	}
	if done.Example != "" {
		r.Out.Line("The example mission is " + filepath.Join(dir, done.Example))
	}
	at := DirFlag(dir)
	next := &ui.Table{Indent: "  "}
	if done.Setup != "" || len(done.Checks) > 0 {
		next.Add(ui.Bold.Of(fmt.Sprintf("mision%s check", at)),
			ui.Dim.Of("see that the setup and the checks pass on a clean checkout"))
	}
	next.Add(ui.Bold.Of(fmt.Sprintf("mision%s serve", at)), ui.Dim.Of("watch the files, and commit each transition"))
	next.Add(ui.Bold.Of(fmt.Sprintf(`mision%s new "NAME"`, at)), ui.Dim.Of("create a mission"))
	r.Out.Line("\nNext:")
	r.Out.Table(next)
}

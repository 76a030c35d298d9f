package render

import (
	"cmp"
	"fmt"
	"strings"

	"control-mision/internal/execution/workdir"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

// CheckReport prints which checks passed, in each repository.
func (r *Renderer) CheckReport(report *localrun.CheckReport) {
	for _, checked := range report.Repos {
		r.Out.Line(fmt.Sprintf("\n%s at %s, in %s:", checked.Branch, checked.Commit.Short(), checked.Repo))
		t := &ui.Table{Indent: "  "}
		for _, result := range checked.Results {
			if result.Passed {
				t.Add(ui.Green.Of("passed"), ui.Bold.Of(result.Check), ui.Dim.Of(result.Command))
			} else {
				ending := result.Output[strings.LastIndexByte(result.Output, '\n')+1:]
				t.Add(ui.Alarm.Of("failed"), ui.Bold.Of(cmp.Or(result.Check, "the setup")), ui.Plain.Of(result.Command+": "+ending))
			}
		}
		r.Out.Table(t)
		if len(checked.Results) == 0 {
			r.Out.Line("  It has no checks, so agents' work on it is unverified.")
			r.Out.Hint(`add some under "checks" in control-mision/config.yaml`)
		}
	}
}

// Cleaned prints which work folders were removed, and why the others stay.
func (r *Renderer) Cleaned(cleaned []workdir.CleanResult) {
	var removed, pruned int
	var bytes int64
	for _, folder := range cleaned {
		switch folder.Status {
		case workdir.Removed:
			removed, bytes = removed+1, bytes+folder.Bytes
		case workdir.Pruned:
			pruned++
		case workdir.Kept:
			r.Out.Line(fmt.Sprintf("%s stays: %s.", folder.Path, folder.Reason))
			r.Out.Hint("if you do not need it: git branch -D " + strings.TrimPrefix(folder.Path, "refs/heads/"))
		case workdir.InUse:
			if folder.Work != "" {
				r.Out.Line(fmt.Sprintf("%s is in use by the takeover of %s, and stays.", folder.Path, folder.Work))
			} else {
				r.Out.Line(folder.Path + " is in use, and stays.")
			}
		case workdir.Unsaved:
			r.Out.Line(fmt.Sprintf("%s has unsaved work of %s, and stays.", folder.Path, folder.Work))
			r.Out.Hint(`if that run was cut short, "mision run" saves it; else take what you need, and: mision clean --unsaved`)
		}
	}
	r.Out.Line(fmt.Sprintf("Removed %s, and freed %.1f MiB.", mission.Plural(removed, "folder"), float64(bytes)/(1<<20)))
	if pruned > 0 {
		r.Out.Line(fmt.Sprintf("Pruned %s of merged or abandoned missions.", mission.Plural(pruned, "ref")))
	}
}

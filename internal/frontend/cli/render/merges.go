package render

import (
	"fmt"
	"strings"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/merger"
)

// Merges prints what became of each mission of a queue.
func (r *Renderer) Merges(outcomes []merger.Outcome) {
	for _, o := range outcomes {
		name := ui.Bold.Of(string(o.Mission))
		switch {
		case o.Merged && o.Commit == "":
			r.Out.Spans(name, ui.Plain.Of(" is in "+o.Base+" already."))
		case o.Merged:
			r.Out.Spans(name, ui.Green.Of(" is merged"),
				ui.Plain.Of(fmt.Sprintf(" into %s as %s; %s.", o.Base, o.Commit.Short(), passed(o.Checks))))
		}
		if o.Err != nil && o.Merged {
			r.Out.Problem(o.Reason.String(), o.Hint.String())
		} else if o.Err != nil {
			r.Out.Spans(name, ui.Red.Of(" is left out"), ui.Plain.Of(": "+o.Reason.String()))
			r.problem(o.Problem)
			r.Out.Hint(o.Hint.String())
		}
		for _, remark := range o.Remarks {
			r.Out.Hint(remark.String())
		}
	}
}

func passed(checks []string) string {
	if len(checks) == 0 {
		return "it is unverified, as no check applies"
	}
	return "it passed " + strings.Join(checks, ", ")
}

// problem prints the output of a check that failed.
func (r *Renderer) problem(p *mission.BaseProblem) {
	if p == nil {
		return
	}
	for line := range strings.Lines(p.Output) {
		r.Out.Spans(ui.Dim.Of("    " + strings.TrimRight(line, "\n")))
	}
}

// Update prints what bringing the base into a branch came to.
func (r *Renderer) Update(u *merger.Update) {
	r.Commits(u.Commits)
	if u.Problem != nil {
		r.Out.Line(fmt.Sprintf("%s stays as it is, as %s.", u.Mission.Branch(), u.Problem.Describe()))
		r.problem(u.Problem)
	}
	switch {
	case u.Subtask != nil && u.Subtask.State == mission.Blocked:
		r.Out.Line(fmt.Sprintf("%s is to mend that, and is blocked: %s", u.Subtask.Ref(), u.Subtask.Block))
	case u.Subtask != nil:
		r.Out.Line(fmt.Sprintf("%s is for %s to bring in %s.", u.Subtask.Ref(), u.Subtask.Assignee, u.Base))
	case u.Moved:
		r.Out.Line(fmt.Sprintf("%s now has %s; %s.", u.Mission.Branch(), u.Base, passed(u.Checks)))
	default:
		r.Out.Line(fmt.Sprintf("%s has all of %s already; %s.", u.Mission.Branch(), u.Base, passed(u.Checks)))
	}
}

// DiffHeading says, on standard error, what a diff is of.
func (r *Renderer) DiffHeading(d *coderepo.WorkDiff) {
	if d.Commit == "" {
		r.Err.Notice(ui.Dim.Of(fmt.Sprintf("There is no branch %s in %s.", d.Branch, d.Repo)))
		return
	}
	relation := "against"
	if d.Merged {
		relation = "as it was merged into"
	}
	r.Err.Notice(ui.Dim.Of(fmt.Sprintf("%s %s %s, in %s: %s",
		d.Branch, relation, d.Base, d.Repo, mission.Plural(len(d.Files), "file"))))
}

// Diff prints the work on a mission's branch, after the warnings for whoever merges it, and then what its stopped runs
// have saved.
func (r *Renderer) Diff(d *coderepo.WorkDiff) {
	for _, caveat := range mission.Caveats(d.Unverified, d.ChangedTests) {
		if !d.Merged {
			r.Out.Spans(ui.Yellow.Of("# Before you merge: " + caveat.String()))
		}
	}
	r.patch(d.Diff)
	for _, saved := range d.Saved {
		r.Out.Spans(ui.Yellow.Of(fmt.Sprintf("# Saved by the last run of %s, unproved and not on the branch (%s^):",
			saved.Subtask, coderepo.RunRef(saved.Run))))
		r.patch(saved.Diff)
	}
	for _, taken := range d.Takeovers {
		r.Out.Spans(ui.Yellow.Of(fmt.Sprintf("# Not shown: what was changed by hand for %s, which is only in %s",
			taken.Subtask, taken.Folder)))
	}
}

// diffStyles has the style of each line of a diff, by its first character.
var diffStyles = map[byte]ui.Style{'+': ui.Green, '-': ui.Red, '@': ui.Cyan, 'd': ui.Bold}

func (r *Renderer) patch(diff string) {
	for line := range strings.Lines(diff) {
		r.Out.Spans(diffStyles[line[0]].Of(strings.TrimSuffix(line, "\n")))
	}
}

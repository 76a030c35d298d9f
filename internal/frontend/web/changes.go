package web

import (
	"slices"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/live"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/runlog"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/store/gitrepo"
)

// A changesPage is a mission's work, for a person to review. Its Work is nil if there is none yet.
type changesPage struct {
	Heading missionHeader
	Work    *coderepo.WorkDiff
	// Saved is set when the diff is of what a stopped run left, and not of the branch.
	Saved *coderepo.SavedWork
	Diff  *diffView
	// Standing is nil unless the work awaits its merge.
	Standing *state.MergeFacts
	// Proof is what was last checked, and Outdated is set if the branch has moved since.
	Proof    coderepo.Proof
	Outdated bool
	Checks   []checkView
	// Tests are the first of the work's changed tests.
	Tests     []string
	MoreTests moreLink
	// Failing are the open subtasks whose last attempt failed.
	Failing []mission.Subtask
	// MergeLog tells of the last merge or update on this machine.
	MergeLog []runlog.Entry
	// Rework is nil if changes cannot be asked for.
	Rework  *action
	Actions []action
}

// A checkView is a check that has passed, with what it wrote if this machine has that.
type checkView struct{ Name, Command, Output string }

func missionChanges(f *frame) (p changesPage, err error) {
	var it *state.Item
	p.Heading, it, err = f.missionHeader("changes")
	if err != nil || it == nil || it.Current == nil {
		return p, err
	}
	m := it.Current
	f.Script = "review.js"
	changes, err := f.Changes(f.ctx(), it)
	if err != nil || changes == nil {
		return p, err
	}
	defer changes.Close()
	p.Work, p.Proof = changes.WorkDiff, changes.Proof
	p.Outdated = !p.Work.Merged && p.Work.Commit != "" && p.Proof.Commit != p.Work.Commit
	tests, hidden := firstOf(f, "tests", p.Work.ChangedTests, perPanel)
	p.Tests, p.MoreTests = tests, f.More("tests", hidden)
	p.Standing = p.Heading.Merge
	p.MergeLog = runlog.Parse(httpserver.MaskToken(f.request, f.MergeOutput(m.ID, shortLog)))
	p.addChecks(f, m, changes)
	for _, sub := range m.Subtasks {
		if sub.State.Open() && sub.LastFailure != "" {
			p.Failing = append(p.Failing, sub)
		}
	}
	shown := p.chooseWork(mission.SubtaskID(f.request.URL.Query().Get("saved")))
	p.Diff, err = f.diffView(changes, shown)
	if p.Saved == nil && !f.ReadOnly {
		p.addActions(f, it)
	}
	return p, err
}

// chooseWork picks the saved work of a subtask, if that was asked for or is all that there is, and else the branch.
func (p *changesPage) chooseWork(asked mission.SubtaskID) gitrepo.Range {
	for i, saved := range p.Work.Saved {
		if saved.Subtask == asked || p.Work.Commit == "" && p.Saved == nil {
			p.Saved = &p.Work.Saved[i]
		}
	}
	if p.Saved != nil {
		return p.Saved.Range
	}
	return p.Work.Range
}

// addChecks finds each check's output in the newest log that has it. A check that has passed on the same files does not
// run again, so that may be an earlier subtask's.
func (p *changesPage) addChecks(f *frame, m *mission.Mission, changes *live.Changes) {
	done := slices.DeleteFunc(slices.Clone(m.Subtasks), func(sub mission.Subtask) bool {
		return sub.State != mission.Completed || sub.Run == ""
	})
	slices.SortStableFunc(done, func(a, b mission.Subtask) int { return a.CompletedAt.Compare(b.CompletedAt) })
	var entries []runlog.Entry
	for _, sub := range done[max(0, len(done)-perPanel):] {
		entries = append(entries, f.account(sub.Run, longLog)...)
	}
	if p.Work.Merged {
		entries = append(entries, p.MergeLog...)
	}
	for _, name := range p.Proof.Checks {
		view := checkView{Name: name}
		for _, check := range changes.Code.Checks {
			if check.Name == name {
				view.Command = check.String()
			}
		}
		for _, entry := range entries {
			if entry.Kind == runlog.Check && entry.Name == name && entry.Output != "" {
				view.Output = lastLines(entry.Output, shortLog)
			}
		}
		p.Checks = append(p.Checks, view)
	}
}

func (p *changesPage) addActions(f *frame, it *state.Item) {
	id := string(it.ID())
	if f.Offers(f.User, it, "", command.DoRework) {
		p.Rework = new(f.action(command.DoRework, id))
	}
	if p.Standing == nil {
		return
	}
	if !p.Standing.Conflicts {
		p.Actions = append(p.Actions, f.mergeAction(id, p.Work))
	}
	if p.Standing.Behind || p.Standing.Conflicts || p.Standing.Failed {
		p.Actions = append(p.Actions, f.updateAction(id, p.Work))
	}
}

// A reviewList is the first of the missions that await their merge.
type reviewList struct {
	Cards         []card
	Total, Hidden int
}

// reviews lists the user's own first.
func (f *frame) reviews() (list reviewList) {
	var own, others []state.Alert
	for _, alert := range f.AwaitingReview() {
		if f.CurrentName(alert.For) == f.User {
			own = append(own, alert)
		} else {
			others = append(others, alert)
		}
	}
	list.Total = len(own) + len(others)
	shown, hidden := firstOf(f, "reviews", append(own, others...), perPanel)
	list.Hidden = hidden
	for _, alert := range shown {
		if m, err := f.Show(string(alert.Mission)); err == nil {
			list.Cards = append(list.Cards, f.card(m.Mission))
		}
	}
	return list
}

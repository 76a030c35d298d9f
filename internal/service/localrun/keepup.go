package localrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// An attempt keeps up with its base twice: it starts from the base as it is then, and its work is proved with the base
// as it is at the end.

// catchUp merges the base into a commit, if that is behind.
func (a *Attempt) catchUp(ctx context.Context, commit gitrepo.ID) (coderepo.Combined, error) {
	behind, err := a.Code.IsBehind(commit, a.baseTip)
	if err != nil || !behind || a.base == "" {
		return coderepo.Combined{Commit: commit}, err
	}
	return a.Code.CatchUp(ctx, a.folder, a.Mission, a.target(commit))
}

// A startingPoint is what an attempt was given, beyond the mission's branch.
type startingPoint struct {
	// roots are the commits that the attempt builds on: the branch's, the base's, or both if it merged them.
	roots []gitrepo.ID
	// conflicted is set if that merge has conflicts, and conflicts are the files that the agent has yet to resolve.
	conflicted bool
	conflicts  []string
}

func (p startingPoint) mergedBase() bool { return len(p.roots) > 1 }

// findStart merges the base into the mission's work, and into that of the last attempt.
func (a *Attempt) findStart(ctx context.Context) error {
	branch := a.tip
	ground, err := a.startFrom(ctx, branch)
	if err != nil {
		return err
	}
	a.tip = ground.Commit
	a.conflicted = len(ground.Conflicts) > 0
	a.roots = []gitrepo.ID{a.tip}
	if a.tip != branch && a.tip != a.baseTip {
		a.roots = []gitrepo.ID{branch, a.baseTip}
	}
	start := ground
	if last := a.record.Work; last != "" {
		work, mergeErr := a.folder.Merge(ctx, a.target(branch), last, "Take over the last attempt")
		if mergeErr == nil { // work that no longer merges with the branch is done again
			start, err = a.startFrom(ctx, work)
		}
	}
	if err != nil {
		return err
	}
	a.start = start.Commit
	a.record.Start = a.tip
	a.record.Conflicts, err = a.withMarkers(a.start, slices.Concat(start.Conflicts, a.record.Conflicts))
	a.conflicts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(start.Conflicts, a.record.Conflicts))))
	return err
}

// startFrom is catchUp for the start of a step. Only one that is there to change files is given a conflict to resolve.
func (a *Attempt) startFrom(ctx context.Context, commit gitrepo.ID) (coderepo.Combined, error) {
	combined, err := a.catchUp(ctx, commit)
	if len(combined.Conflicts) > 0 && !a.deliversFiles() {
		return coderepo.Combined{Commit: commit}, nil
	}
	return combined, err
}

// withMarkers keeps the files that have the markers of a conflict in a commit.
func (a *Attempt) withMarkers(commit gitrepo.ID, files []string) (marked []string, err error) {
	for _, file := range files {
		entry, err := a.Code.Find(commit, file)
		if err != nil {
			return nil, err
		}
		if !entry.IsFile() || slices.Contains(marked, file) {
			continue
		}
		data, _ := a.Code.Blob(entry.ID) // git puts no markers in one that is too large to read
		if conflictMarker().Match(data) {
			marked = append(marked, file)
		}
	}
	return marked, nil
}

var conflictMarker = document.Pattern(`(?m)^(<{7}|>{7}) `)

// checkResolved fails if the work still has the markers that it was given to resolve.
func (a *Attempt) checkResolved(work gitrepo.ID) error {
	marked, err := a.withMarkers(work, a.record.Conflicts)
	if len(marked) > 0 {
		return &agentError{text: i18n.Textf("These files still have conflict markers: %s",
			document.Shorten(strings.Join(marked, ", "), 500))}
	}
	return err
}

// isOnRoots reports whether some work has all that the attempt started from, as it does unless the agent went back in
// the history.
func (a *Attempt) isOnRoots(work gitrepo.ID) bool {
	return !slices.ContainsFunc(a.roots, func(root gitrepo.ID) bool {
		has, _ := a.Code.Contains(work, root) // in doubt, the work is left as it is
		return !has
	})
}

// dropUnproved makes the work one commit, if it started from commits that never passed: those of an earlier attempt, or
// a merge that had to be mended. Those then stay out of the base's history.
func (a *Attempt) dropUnproved(ctx context.Context) (err error) {
	mendsMerge := a.conflicted || a.mergedBase() && a.Subtask.FollowUp == mission.FollowUpBase
	if !mendsMerge && (a.start == a.tip || a.record.Work == "") {
		return nil
	}
	commit := gitrepo.NewCommit{
		FilesOf: cmp.Or(a.record.Work, a.tip), Parents: []gitrepo.ID{a.tip}, Author: a.author(),
		Message: workMessage(&a.Subtask, a.record.Text) + workTrailers(a.Task),
	}
	if !a.isOnRoots(commit.FilesOf) {
		return nil
	}
	if mendsMerge {
		commit.Parents = a.roots
	}
	a.record.Work, err = a.Code.CommitTree(ctx, commit)
	return err
}

// needsAgent is false for a subtask that is to bring in the base, if the merge is clean and passes by now. The run is
// then finished.
func (a *Attempt) needsAgent(ctx context.Context) (bool, error) {
	if a.Subtask.FollowUp != mission.FollowUpBase || a.Subtask.Run != "" || a.conflicted {
		return true, nil
	}
	verdict, err := a.workbench().Prove(ctx, a.target(a.tip))
	if err != nil {
		return false, a.cannotCheck(err)
	}
	if verdict.Problem != nil {
		return true, nil
	}
	a.record.Status = coderepo.Done
	a.record.Text = a.View.Localize("%s merges and passes by now, so no agent was needed.", a.base)
	return false, a.mergeAndCheck(ctx, nil)
}

// proveWithBase merges into the work what the base has gained, and checks the result. If that passes, it becomes the
// run's work. If not, the record says why, and the mission will get a subtask for it.
func (a *Attempt) proveWithBase(ctx context.Context) (proved bool, err error) {
	a.record.BaseProblem = nil
	if base, tip, err := a.Code.Base(ctx, true); err == nil { // work goes on while its base cannot be reached
		a.base, a.baseTip = base, tip
	}
	work, err := a.workToProve(ctx)
	if err != nil || work == "" {
		return false, err
	}
	combined, err := a.catchUp(ctx, work)
	if err != nil || combined.Commit == work || combined.Commit == a.baseTip {
		return false, err
	}
	if len(combined.Conflicts) > 0 {
		a.record.BaseProblem = &mission.BaseProblem{Base: a.base, Conflicts: combined.Conflicts}
		return false, nil
	}
	a.Dir.Logf("%s has moved, so the work is checked together with it", a.base)
	verdict, err := a.workbench().Prove(ctx, a.target(combined.Commit))
	if err != nil {
		return false, a.cannotCheck(err)
	}
	if verdict.Problem != nil {
		a.record.BaseProblem = verdict.Problem
		return false, nil
	}
	a.record.Work = combined.Commit
	a.record.Checks = verdict.Checks.Names()
	return true, nil
}

// workToProve is the run's own work or, if it changed nothing, the mission's that is not merged yet.
func (a *Attempt) workToProve(ctx context.Context) (gitrepo.ID, error) {
	if a.record.Work != "" || !a.hasBranch || a.Subtask.Plans != "" || !a.Mission.MergedAt.IsZero() {
		return a.record.Work, nil
	}
	a.branchLock.Acquire()
	return a.Code.Tip(ctx, a.Task.Mission.Branch(), true)
}

func (a *Attempt) workbench() *Workbench {
	return &Workbench{Mission: a.Mission, Code: a.Code, prover: a.prover, step: &a.Subtask}
}

// describeConflicts tells the agent which files of its folder have a conflict to resolve.
func (a *Attempt) describeConflicts(b *promptBuilder) {
	if len(a.conflicts) == 0 {
		return
	}
	b.add("%s has moved, and its merge into this folder has conflicts in: %s", a.base,
		document.Shorten(strings.Join(a.conflicts, ", "), 2000))
	b.add("Resolve them first. Keep what both sides meant, and leave no <<<<<<< or >>>>>>> line. " +
		"A file that one side deleted, or that is not text, has no markers: decide what it should be.")
}

// workMessage is that of the commit of finished work. Its subject says what was asked. No line of the agent's words,
// such as "Completes: …", can act when the branch is merged.
func workMessage(sub *mission.Subtask, result string) string {
	subject := sub.Name
	if sub.FollowUp == mission.FollowUpChanges {
		subject += ": " + document.FirstParagraph(sub.Description)
	}
	body := history.Body(mission.Clean(document.Shorten(result, 1000)))
	return strings.TrimSpace(document.Shorten(subject, 72) + "\n\n" + body)
}

func workTrailers(task mission.Ref) string {
	return fmt.Sprintf("\n\nMission: %s\nSubtask: %s", task.Mission, task.Subtask)
}

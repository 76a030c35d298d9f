package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The events of runs.
const (
	Reject Event = "reject"
	Usage  Event = "usage"
)

// Delegate is the partner that a person chose for a subtask, by command or by typing "partner" before its first run.
func (s *Subtask) Delegate() string {
	if s.Run == "" {
		return cmp.Or(s.DelegatedTo, s.Partner)
	}
	return s.DelegatedTo
}

// Running reports whether a run holds the subtask.
func (s *Subtask) Running() bool { return s.State == InProgress && s.Run != "" && s.StartedBy != "" }

// Overlaps reports whether two subtasks touch a file or a table in common, and so must not run at once.
func (s *Subtask) Overlaps(other *Subtask) bool {
	within := func(a, b string) bool { return strings.HasPrefix(a+"/", strings.TrimSuffix(b, "/")+"/") }
	return slices.ContainsFunc(s.Tables, func(t string) bool {
		return slices.ContainsFunc(other.Tables, func(u string) bool { return strings.EqualFold(t, u) })
	}) || slices.ContainsFunc(s.Files, func(f string) bool {
		return slices.ContainsFunc(other.Files, func(g string) bool { return within(f, g) || within(g, f) })
	})
}

// A RunRecorder records the start of a run on a subtask, and how the run ended.
type RunRecorder struct{ *stepBuilder }

// Claim starts a subtask for a run.
func (rr RunRecorder) Claim(sub SubtaskID, run, partner, reason string) error {
	if err := rr.startable(sub); err != nil {
		return err
	}
	s := rr.m.Subtask(sub)
	s.DelegatedTo = s.Delegate()
	s.StartedBy, s.Run, s.Partner, s.Attempt = rr.Actor, run, partner, s.Attempt+1
	rr.moveSubtask(s, InProgress, rr.Actor, reason)
	return nil
}

// Complete completes a subtask on the strength of a run. Work is the commit that it left on the mission's branch, if any.
func (rr RunRecorder) Complete(sub SubtaskID, result, work string, verified bool) {
	s := rr.m.Subtask(sub)
	s.Result, s.Unverified, s.Work = Clean(result), !verified, work
	if work != "" && work != rr.m.Work {
		rr.m.Work, rr.m.MergedAt = work, time.Time{}
	}
	rr.moveSubtask(s, Completed, rr.Actor, s.Result)
}

// Release returns a subtask to the queue after a run that was not the agent's fault, so that no retry is spent.
func (rr RunRecorder) Release(sub SubtaskID, reason string) {
	s := rr.m.Subtask(sub)
	rr.moveAs(Retry, s, Pending, Step{Actor: rr.Actor, Summary: "back to the queue", Reason: Clean(reason)})
}

// reviewRounds is how many times a review may send the work back. An emergency gets one short round.
func (rr RunRecorder) reviewRounds() int {
	if t := rr.Workflow(rr.m.Workflow); t != nil && t.AutoApproval && t.Priority == Critical {
		return 1
	}
	return max(rr.Config.Retries, 1)
}

// Reject is a reviewer's no: the work that it reviewed is reopened with the findings, and it waits to review it again.
func (rr RunRecorder) Reject(sub SubtaskID, findings string) error {
	s, findings := rr.m.Subtask(sub), cmp.Or(Clean(findings), "no findings were given")
	reviewed := rr.reviewedBy(s)
	if len(reviewed) == 0 {
		return rr.blockTask(sub, rr.Localize("Rejected, and there is no work to reopen: %s", findings), "")
	}
	if s.Rounds >= rr.reviewRounds() {
		return rr.blockTask(sub,
			rr.Localize("Rejected after %d rounds: %s", s.Rounds+1, findings), "")
	}
	s.Rounds++
	rr.moveAs(Reject, s, Pending,
		Step{Actor: rr.Actor, Summary: fmt.Sprintf("reject, round %d", s.Rounds), Reason: findings})
	for _, work := range reviewed {
		work.Note, work.Result = findings, ""
		rr.moveSubtask(work, Pending, rr.Actor, findings)
	}
	return nil
}

// reviewedBy lists what a review is of: the completed code that it depends on or, with none, all that it does.
func (rr RunRecorder) reviewedBy(review *Subtask) (all []*Subtask) {
	var code []*Subtask
	for _, entry := range review.DependsOn {
		if ref := rr.m.Dependency(entry); ref.Mission == rr.m.ID {
			if s := rr.m.Subtask(ref.Subtask); s != nil && s.State == Completed {
				all = append(all, s)
				if s.ChangesCode() {
					code = append(code, s)
				}
			}
		}
	}
	if len(code) > 0 {
		return code
	}
	return all
}

// maxChangedTests is how many the mission's file lists. "mision diff" has them all.
const maxChangedTests = 20

// NoteChangedTests records, with the next step, which tests and checks the mission's work now changes.
func (rr RunRecorder) NoteChangedTests(files []string) {
	rr.m.ChangedTests = files[:min(len(files), maxChangedTests)]
}

package mission

import (
	"cmp"
	"fmt"
	"time"
)

// A RunRecorder records the start of a run on a subtask, and how the run ended.
type RunRecorder struct{ *stepBuilder }

// Claim starts a subtask for a run.
func (rr RunRecorder) Claim(sub SubtaskID, run, partner, reason string) error {
	if err := rr.checkStartable(sub); err != nil {
		return err
	}
	s := rr.m.Subtask(sub)

	s.startAttempt(rr.Actor, run, partner)
	rr.moveSubtask(s, InProgress, rr.Actor, reason)
	return nil
}

// Complete completes a subtask with a run's result. work is the commit that the run left on the mission's branch, if
// any, and verified says whether a check passed on it.
func (rr RunRecorder) Complete(sub SubtaskID, result, work string, verified bool) {
	s := rr.m.Subtask(sub)
	s.Result = Clean(result)
	s.Unverified = !verified
	s.Work = work
	if work != "" && work != rr.m.Work {
		rr.m.Work = work
		rr.m.MergedAt = time.Time{}
	}
	rr.moveSubtask(s, Completed, rr.Actor, s.Result)
}

// Release returns a subtask to the queue without spending a retry, after a run that ended through no fault of its
// agent.
func (rr RunRecorder) Release(sub SubtaskID, reason string) {
	s := rr.m.Subtask(sub)
	rr.moveAs(Retry, s, Pending, Step{Actor: rr.Actor, Summary: "back to the queue", Reason: Clean(reason)})
}

// reviewRounds is how many times a review may send the work back. An emergency workflow allows one round.
func (rr RunRecorder) reviewRounds() int {
	if t := rr.Workflow(rr.m.Workflow); t != nil && t.AutoApproval && t.Priority == Critical {
		return 1
	}
	return max(rr.Config.Retries, 1)
}

// Reject records that a review has rejected the work. The reviewed subtasks are reopened with the findings, and the
// review waits for them again.
func (rr RunRecorder) Reject(sub SubtaskID, findings string) error {
	s := rr.m.Subtask(sub)
	findings = cmp.Or(Clean(findings), rr.Localize("no findings were given"))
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
		work.Note = findings
		work.Result = ""
		rr.moveSubtask(work, Pending, rr.Actor, findings)
	}
	return nil
}

// reviewedBy lists the completed dependencies of a review that change code or, if none does, all its completed ones.
// Once the work has had a follow-up, the findings go to the last of those alone.
func (rr RunRecorder) reviewedBy(review *Subtask) []*Subtask {
	var all, code []*Subtask
	for _, entry := range review.DependsOn {
		ref := rr.m.Dependency(entry)
		s := rr.m.Subtask(ref.Subtask)
		if ref.Mission != rr.m.ID || s == nil || s.State != Completed {
			continue
		}
		all = append(all, s)
		if s.ChangesCode() {
			code = append(code, s)
		}
	}
	if n := len(code); n > 0 && code[n-1].FollowUp != "" {
		return code[n-1:]
	}
	if len(code) > 0 {
		return code
	}
	return all
}

// maxChangedTests is how many changed tests the mission's file lists. "mision diff" shows them all.
const maxChangedTests = 20

// NoteChangedTests records, with the next step, which tests and checks the mission's work now changes.
func (rr RunRecorder) NoteChangedTests(files []string) {
	rr.m.ChangedTests = files[:min(len(files), maxChangedTests)]
}

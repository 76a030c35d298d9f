package mission

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// A FollowUp says why a subtask was added to work that had been done already.
type FollowUp string

// The follow-ups.
const (
	// FollowUpChanges is for the changes that a person has asked for.
	FollowUpChanges FollowUp = "cambios"
	// FollowUpBase is for work that conflicts with its base, or fails a check once it is merged with it.
	FollowUpBase FollowUp = "base"
)

// A BaseProblem is why a mission's work cannot be merged with its base. Run records store it.
type BaseProblem struct {
	Base string `json:"base"`
	// Conflicts are the files that git could not merge. With none, the merge was clean and a check failed on it.
	Conflicts []string `json:"conflicts,omitempty"`
	// Check is the one that failed. It is empty if the setup did.
	Check  string `json:"check,omitempty"`
	Output string `json:"output,omitempty"`
	// BaseFails is set when the base fails in the same way without the work.
	BaseFails bool `json:"base_fails,omitempty"`
}

// Describe says what is wrong, as a clause.
func (p BaseProblem) Describe() i18n.Text {
	failed := i18n.Text("the setup")
	if p.Check != "" {
		failed = i18n.Textf("the check %s", p.Check)
	}
	switch {
	case len(p.Conflicts) > 0:
		return i18n.Textf("it conflicts with %s, in %s", p.Base, JoinFirstTen(p.Conflicts))
	case p.BaseFails:
		return i18n.Textf("%s fails on %s, with or without this work", failed, p.Base)
	}
	return i18n.Textf("%s fails once it is merged with %s", failed, p.Base)
}

// Rework adds a subtask for changes that a person wants on the mission's branch.
func (mc *Machine) Rework(text string) (SubtaskID, error) {
	text = Clean(text)
	if text == "" {
		return "", Refuse("say what should change", "rework needs a text")
	}
	return mc.addFollowUp(Subtask{
		ID: mc.freeID(mc.Localize("id|rework")), Name: mc.Localize("Requested changes"),
		Description: text, FollowUp: FollowUpChanges,
	})
}

// AddUpdate adds a subtask that mends the work's problem with its base, unless one is open already. The subtask is
// blocked if no agent could mend that, or if the mission has had too many such rounds in a row.
func (mc *Machine) AddUpdate(problem BaseProblem) (SubtaskID, error) {
	if open := mc.m.OpenUpdate(); open != nil {
		return open.ID, nil
	}
	s := Subtask{
		ID: mc.freeID(mc.Localize("id|update")), Name: mc.Localize("Bring in %s", problem.Base), FollowUp: FollowUpBase,
		Description: mc.Localize("Make the mission's work fit its base as it is now, and keep what both sides meant."),
		Note:        Clean(problem.Output),
	}
	if len(problem.Conflicts) > 0 {
		s.Note = mc.Localize("It conflicts with %s in: %s", problem.Base, JoinFirstTen(problem.Conflicts))
	}
	if problem.Check != "" {
		s.Verify = []string{problem.Check}
	}
	before, rounds := mc.last, mc.m.updateRounds()
	id, err := mc.addFollowUp(s)
	var block string
	switch {
	case err != nil:
		return "", err
	case problem.BaseFails:
		block = mc.Localize("%s fails in the same way without this work. Mend it, and then unblock this subtask.",
			problem.Base)
	case rounds > mc.Config.Retries:
		block = mc.Localize("This is round %d of bringing in %s. Unblock this subtask to pay for one more.",
			rounds+1, problem.Base)
	default:
		return id, nil
	}
	mc.Follow(before) // a completed mission opens again first
	return id, mc.blockTask(id, block, "")
}

// OpenUpdate returns the open subtask that is to bring in the base, or nil.
func (m *Mission) OpenUpdate() *Subtask {
	for i := range m.Subtasks {
		if s := &m.Subtasks[i]; s.FollowUp == FollowUpBase && s.State.Open() {
			return s
		}
	}
	return nil
}

// updateRounds counts the subtasks that have brought in the base since a person last asked for changes.
func (m *Mission) updateRounds() (rounds int) {
	for i := range m.Subtasks {
		switch m.Subtasks[i].FollowUp {
		case FollowUpBase:
			rounds++
		case FollowUpChanges:
			rounds = 0
		}
	}
	return rounds
}

// addFollowUp gives a subtask to the agent who wrote the mission's code, and has the result reviewed again. All the
// pending subtasks wait for an update, or each would have to resolve the same conflict.
func (mc *Machine) addFollowUp(s Subtask) (SubtaskID, error) {
	s.Type = agent.Code
	if author := mc.m.lastCode(); author != nil && mc.IsAgent(author.Assignee) {
		s.Assignee = author.Assignee
		s.Type = author.Type
	}
	var reviews []SubtaskID
	for i := range mc.m.Subtasks {
		other := &mc.m.Subtasks[i]
		reviewsWork := other.Type == agent.Review && other.State != Cancelled && mc.m.Work != ""
		if reviewsWork || other.State == Pending && s.FollowUp == FollowUpBase {
			other.addDependency(s.ID)
		}
		if reviewsWork && (other.State == Completed || other.State == InProgress) {
			reviews = append(reviews, other.ID)
		}
	}
	id, err := mc.Add(s)
	if err != nil {
		return "", err
	}
	for _, reviewID := range reviews {
		review := mc.m.Subtask(reviewID)
		review.Result = ""
		review.Rounds = 0
		mc.moveSubtask(review, Pending, mc.Actor, mc.Localize("The code changes in %s, so it is reviewed again.", id))
	}
	return id, nil
}

// lastCode returns the subtask that was the last to change the mission's code, or nil.
func (m *Mission) lastCode() (last *Subtask) {
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if s.State == Completed && s.ChangesCode() && (last == nil || !s.CompletedAt.Before(last.CompletedAt)) {
			last = s
		}
	}
	return last
}

// PassedReview reports whether the mission has a review, and each of them has approved the last change to its code.
func (m *Mission) PassedReview() bool {
	code := cmp.Or(m.lastCode(), &Subtask{})
	reviews := slices.DeleteFunc(slices.Clone(m.Subtasks), func(s Subtask) bool { return s.Type != agent.Review })
	return len(reviews) > 0 && !slices.ContainsFunc(reviews, func(review Subtask) bool {
		return review.State != Completed || review.CompletedAt.Before(code.CompletedAt)
	})
}

// Updated records that the mission's branch has moved to a commit that has its base in it.
func (mc *Machine) Updated(work, base string) {
	if work != mc.m.Work {
		mc.m.Work = work
		mc.m.MergedAt = time.Time{}
		mc.record(Step{Transition: Transition{Event: Edit}, Actor: mc.Actor, Summary: "bring in " + base})
	}
}

// Merged records that the mission's work is in its base branch.
func (mc *Machine) Merged(how string) {
	if mc.m.AwaitsMerge() {
		mc.m.MergedAt = mc.Now
		mc.record(Step{Transition: Transition{Event: Edit}, Actor: mc.Actor, Summary: "its work is merged", Reason: how})
	}
}

// WorkCommits lists the commits at which the mission's branch has been, with the current one first and then the
// newest.
func (m *Mission) WorkCommits() []string {
	subtasks := slices.SortedStableFunc(slices.Values(m.Subtasks), func(a, b Subtask) int {
		return a.CompletedAt.Compare(b.CompletedAt)
	})
	commits := []string{m.Work}
	for _, s := range slices.Backward(subtasks) {
		commits = append(commits, s.Work)
	}
	return slices.DeleteFunc(slices.Compact(commits), func(commit string) bool { return strings.TrimSpace(commit) == "" })
}

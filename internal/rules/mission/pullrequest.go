package mission

import "strings"

// A PullRequest records what has happened to a subtask's pull request.
//
// These are facts and not commands: like a hand edit, they are recorded even ahead of the subtask's dependencies.
// One that would change nothing, or undo what someone decided, makes no step.
type PullRequest struct {
	*stepBuilder
	sub  SubtaskID
	link string
}

// openSubtask returns the pull request's subtask, or nil if it is finished or its mission is cancelled or a draft.
func (pr PullRequest) openSubtask() *Subtask {
	s := pr.m.Subtask(pr.sub)
	if pr.m.State == Cancelled || pr.m.Draft || !s.State.Open() {
		return nil
	}
	return s
}

// IsBlockedBy reports whether the subtask's block came from the pull request at a link, which may therefore lift it.
//
// This is a stored format: the "bloqueo" that Rejected writes starts with the link, and mission files have no other
// record of it.
func (s *Subtask) IsBlockedBy(link string) bool {
	return s.State == Blocked && strings.HasPrefix(s.Block+" ", link+" ")
}

// Opened starts the subtask, if it is pending.
func (pr PullRequest) Opened() {
	if s := pr.openSubtask(); s != nil && s.State == Pending {
		s.startAttempt(pr.Actor, "", "")
		pr.moveSubtask(s, InProgress, pr.Actor, pr.link)
	}
}

// Rejected blocks the subtask with a reviewer's findings.
func (pr PullRequest) Rejected(findings string) {
	if s := pr.openSubtask(); s != nil && s.State != Blocked {
		s.Block = strings.TrimSuffix(pr.link+" "+pr.Localize("needs changes")+": "+Clean(findings), ": ")
		pr.moveSubtask(s, Blocked, pr.Actor, s.Block)
	}
}

// Approved lifts the block that Rejected set.
func (pr PullRequest) Approved() {
	if s := pr.openSubtask(); s != nil && s.IsBlockedBy(pr.link) {
		pr.moveSubtask(s, InProgress, pr.Actor, pr.Localize("%s was approved.", pr.link))
	}
}

// Dismissed lifts the block that Rejected set for some findings, and no block of another review's.
func (pr PullRequest) Dismissed(findings string) {
	if s := pr.openSubtask(); s != nil && s.IsBlockedBy(pr.link) && strings.HasSuffix(s.Block, Clean(findings)) {
		pr.moveSubtask(s, InProgress, pr.Actor, pr.Localize("The review of %s was dismissed.", pr.link))
	}
}

// Merged completes the subtask, with the link as its result.
func (pr PullRequest) Merged() {
	if s := pr.openSubtask(); s != nil {
		s.Result = strings.TrimSpace(s.Result + "\n" + pr.link)
		pr.moveSubtask(s, Completed, pr.Actor, pr.link)
	}
}

// Closed returns the subtask to the queue, when the pull request is closed without merging.
func (pr PullRequest) Closed() {
	if s := pr.openSubtask(); s != nil && (s.State == InProgress || s.IsBlockedBy(pr.link)) {
		pr.moveSubtask(s, Pending, pr.Actor, pr.link+" was closed without merging.")
	}
}

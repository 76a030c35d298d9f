package mission

import "strings"

// What has happened outside is not a request: like a hand edit, it is recorded
// even ahead of the subtask's dependencies. Where it would change nothing, or
// undo what someone decided, these make no step.

func (mc *Machine) followable(sub SubtaskID) *Subtask {
	if s := mc.m.Subtask(sub); mc.m.State != Cancelled && !mc.m.Draft && s.State.Open() {
		return s
	}
	return nil
}

// WorkOpened starts a subtask for which there is now a pull request.
func (mc *Machine) WorkOpened(sub SubtaskID, link string) {
	if s := mc.followable(sub); s != nil && s.State == Pending {
		s.takeByHand(mc.Actor)
		mc.moveSubtask(s, InProgress, mc.Actor, link)
	}
}

// blockedBy reports whether a block is that of a pull request, and so is that pull request's to lift.
func (s *Subtask) blockedBy(link string) bool {
	return s.State == Blocked && strings.HasPrefix(s.Block+" ", link+" ")
}

// WorkRejected blocks a subtask whose pull request needs changes.
func (mc *Machine) WorkRejected(sub SubtaskID, link, findings string) {
	if s := mc.followable(sub); s != nil && s.State != Blocked {
		s.Block = strings.TrimSuffix(link+" "+mc.Say("necesita cambios", "needs changes")+": "+Clean(findings), ": ")
		mc.moveSubtask(s, Blocked, mc.Actor, s.Block)
	}
}

// WorkApproved lifts the block of a pull request.
func (mc *Machine) WorkApproved(sub SubtaskID, link string) {
	if s := mc.followable(sub); s != nil && s.blockedBy(link) {
		mc.moveSubtask(s, InProgress, mc.Actor, link+" was approved.")
	}
}

// WorkMerged completes a subtask, with a link as its result.
func (mc *Machine) WorkMerged(sub SubtaskID, link string) {
	if s := mc.followable(sub); s != nil {
		s.Result = strings.TrimSpace(s.Result + "\n" + link)
		mc.moveSubtask(s, Completed, mc.Actor, link)
	}
}

// WorkClosed returns to the queue a subtask whose pull request was dropped.
func (mc *Machine) WorkClosed(sub SubtaskID, link string) {
	if s := mc.followable(sub); s != nil && (s.State == InProgress || s.blockedBy(link)) {
		mc.moveSubtask(s, Pending, mc.Actor, link+" was closed without merging.")
	}
}

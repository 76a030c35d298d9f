package mission

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
)

// This file has the commands on a subtask. Each takes the id of a subtask that exists.

// Expect refuses a command that is for an attempt other than the current one. An attempt of zero matches any.
func (mc *Machine) Expect(sub SubtaskID, attempt int) error {
	if s := mc.m.Subtask(sub); attempt != 0 && (s.Attempt != attempt || s.State != InProgress) {
		return Refuse("drop this work, and take the next: mision task next",
			"attempt %d of %s was superseded: it is %s, at attempt %d", attempt, mc.ref(sub), s.State, s.Attempt).lost()
	}
	return nil
}

// StartTask claims a ready subtask.
func (mc *Machine) StartTask(sub SubtaskID) error {
	if err := mc.checkStartable(sub); err != nil {
		return err
	}
	s := mc.m.Subtask(sub)
	s.startAttempt(mc.Actor, "", "")
	mc.moveSubtask(s, InProgress, mc.Actor, "")
	return nil
}

// CompleteTask completes a subtask, starting it first if it is ready.
func (mc *Machine) CompleteTask(sub SubtaskID, result string) error {
	s := mc.m.Subtask(sub)
	if err := mc.checkClaim(s); err != nil {
		return err
	}
	if s.State == Pending {
		if err := mc.StartTask(sub); err != nil {
			return err
		}
	}
	if s.State != InProgress {
		return mc.wrongTaskState(s)
	}
	if waits := mc.Board.dependencyObstacles(mc.m, s, true); len(waits) > 0 {
		return Refuse(waits[0].Hint, "%s cannot be completed yet: %s", mc.ref(sub), waits[0].Reason)
	}
	s.Result = cmp.Or(Clean(result), s.Result)
	if s.Result == "" {
		return Refuse(`say what came of it: --result "…"`, "%s needs a result", mc.ref(sub))
	}
	mc.markUnverified(s)
	mc.moveSubtask(s, Completed, mc.Actor, s.Result)
	if s.Plans != "" && len(mc.m.Subtasks) == 1 {
		mc.Plan().addOutline(", as the planning was completed with no plan")
	}
	return nil
}

// BlockTask stops a subtask until someone unblocks it.
func (mc *Machine) BlockTask(sub SubtaskID, reason string) error {
	return mc.BlockTaskAs(sub, reason, "")
}

// BlockTaskAs is BlockTask for a kind of block that the coordinator may resolve.
func (mc *Machine) BlockTaskAs(sub SubtaskID, reason string, kind BlockKind) error {
	return mc.blockTask(sub, reason, kind)
}

// UnblockTask ends a block. The note stays for whoever takes the subtask next.
func (mc *Machine) UnblockTask(sub SubtaskID, note string) error {
	s := mc.m.Subtask(sub)
	if s.State != Blocked {
		return mc.wrongState(sub, s.State, "only a blocked subtask can be unblocked")
	}
	note = Clean(note)
	s.Note = cmp.Or(note, s.Note)
	mc.keepRetries = mc.IsAgent(mc.Actor)
	mc.moveSubtask(s, mc.stateAfterBlock(s), mc.Actor, note)
	return nil
}

// CancelTask drops a subtask. Those of its mission that depend on it go on.
func (mc *Machine) CancelTask(sub SubtaskID, reason string) error {
	s := mc.m.Subtask(sub)
	if !s.State.Open() {
		return mc.wrongTaskState(s)
	}
	mc.moveSubtask(s, Cancelled, mc.Actor, Clean(reason))
	return nil
}

// ReopenTask returns a subtask to the queue.
func (mc *Machine) ReopenTask(sub SubtaskID, note string) error {
	s := mc.m.Subtask(sub)
	if mc.m.State == Cancelled {
		return mc.wrongMissionState()
	}
	if s.State == Pending {
		return mc.wrongState(sub, s.State, "it is in the queue already")
	}
	note = Clean(note)
	s.Note = cmp.Or(note, s.Note)
	s.Result = "" // it could be mistaken for that of the next attempt, and the history keeps it
	mc.keepRetries = mc.IsAgent(mc.Actor)
	if !mc.keepRetries {
		s.resetRetries()
	}
	mc.moveSubtask(s, Pending, mc.Actor, note)
	return nil
}

// AssignTask gives a subtask to an agent or a person.
func (mc *Machine) AssignTask(sub SubtaskID, to string) error {
	s := mc.m.Subtask(sub)
	to, _ = mc.Member(strings.TrimPrefix(Clean(to), "@"))
	if to == "" {
		return Refuse("name an agent or a person", "a subtask needs an assignee")
	}
	if !s.State.Open() {
		return mc.wrongTaskState(s)
	}
	if s.Assignee != to {
		s.Assignee = to
		mc.record(Step{Transition: Transition{Subtask: sub, Event: Assign}, Actor: mc.Actor, Summary: "assign to " + to})
	}
	return nil
}

// ConfirmTask lets a destructive subtask start.
func (mc *Machine) ConfirmTask(sub SubtaskID) error {
	s := mc.m.Subtask(sub)
	switch {
	case mc.IsAgent(mc.Actor):
		return Refuse(
			i18n.Textf("ask %s to confirm it", mc.m.Responsible()),
			"only a person can confirm a subtask, and %s is an agent",
			mc.Actor,
		)
	case !s.Destructive:
		return Refuse("it can start as it is", "%s is not marked destructiva", mc.ref(sub))
	case !s.State.Open():
		return mc.wrongTaskState(s)
	case s.ConfirmedBy == "":
		s.ConfirmedBy = mc.Actor
		mc.record(Step{Transition: Transition{Subtask: sub, Event: Confirm}, Actor: mc.Actor, Summary: "confirm"})
	}
	return nil
}

// FailTask ends the attempt in progress. The subtask goes back to the queue with the reason, and waits for a backoff.
// When no retry is left, it is blocked as the agent's own failure, which Follow then escalates.
func (mc *Machine) FailTask(sub SubtaskID, reason string) error {
	s := mc.m.Subtask(sub)
	reason = Clean(reason)
	if reason == "" {
		return Refuse("say why with --reason", "a failure needs a reason")
	}
	if s.State != InProgress {
		return mc.wrongState(sub, s.State, "only an attempt in progress can fail").lost()
	}
	mc.fail(s, mc.Actor, reason)
	return nil
}

// checkClaim refuses an agent's result if it has lost its claim, even when the command names no attempt.
func (mc *Machine) checkClaim(s *Subtask) error {
	lost := s.Failures > 0 || slices.Contains(s.Relieved, mc.Actor)
	if !lost || !mc.IsAgent(mc.Actor) || !s.State.Open() ||
		s.State == InProgress && cmp.Or(s.StartedBy, mc.Actor) == mc.Actor {
		return nil
	}
	return Refuse("drop this work, and take the next: mision task next",
		"the result is late: %s has no claim on %s, which is %s after a failed attempt",
		mc.Actor, mc.ref(s.ID), s.State).lost()
}

// A Delegation is a person's choice of who does a subtask.
type Delegation struct {
	To            string
	Zone          int
	FallbackLocal bool
}

// DelegateTask records which partner is to do a pending subtask.
func (mc *Machine) DelegateTask(sub SubtaskID, d Delegation, reason string) error {
	s := mc.m.Subtask(sub)
	if s.State != Pending {
		return mc.wrongState(
			sub,
			s.State,
			i18n.Textf(
				"only a subtask that is in the queue can be delegated; to put it back: mision task reopen %s",
				mc.ref(sub),
			),
		)
	}
	s.DelegatedTo, s.Zone, s.FallbackLocal = d.To, d.Zone, d.FallbackLocal
	if !mc.IsAgent(s.Assignee) {
		s.Assignee = ""
		mc.assigner().AssignDefaults(s)
	}
	if mc.changed() {
		mc.record(Step{
			Transition: Transition{Subtask: sub, Event: Assign}, Actor: mc.Actor, Summary: "delegate to " + d.To, Reason: reason,
		})
	}
	return nil
}

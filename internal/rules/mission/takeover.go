package mission

import (
	"control-mision/internal/base/i18n"
)

// byHand is the partner of a run that a person has taken over.
const byHand = "human"

// TakenOver reports whether a person holds the subtask's run, in a folder that mision has lent them.
func (s *Subtask) TakenOver() bool { return s.Running() && s.ByHand() }

// ByHand reports whether the subtask's last run is a takeover.
func (s *Subtask) ByHand() bool { return s.Run != "" && s.Partner == byHand }

// Vacate ends a subtask's block or its claim, so that the person who acts can take it over.
func (rr RunRecorder) Vacate(sub SubtaskID) error {
	s := rr.m.Subtask(sub)
	switch {
	case rr.IsAgent(rr.Actor):
		return Refuse(i18n.Textf("mision task start %s", rr.ref(sub)),
			"only a person can take a subtask over, and %s is an agent", rr.Actor)
	case !s.State.Open():
		return rr.wrongTaskState(s)
	case s.Plans != "":
		return Refuse(i18n.Textf("mision plan apply %s --file FILE", rr.m.ID),
			"%s is a plan, and has no files to work on", rr.ref(sub))
	case s.TakenOver():
		return Refuse(i18n.Textf("ask them, or return it to the queue: mision task reopen %s", rr.ref(sub)),
			"%s was already started by %s", rr.ref(sub), s.StartedBy).lost()
	}
	reason := rr.Localize("%s takes it over.", rr.Actor)
	s.Assignee = rr.Actor // so that no partner is given it meanwhile
	switch s.State {
	case Blocked:
		rr.moveSubtask(s, Pending, rr.Actor, reason)
		advancer(rr).deriveState()
	case InProgress:
		rr.Release(sub, reason)
	}
	return nil
}

// TakeOver gives a vacant subtask to the person who acts, as a run of their own.
func (rr RunRecorder) TakeOver(sub SubtaskID, run string) error {
	rr.m.Subtask(sub).Assignee = rr.Actor
	return rr.Claim(sub, run, byHand, rr.Localize("%s takes it over.", rr.Actor))
}

// CreditActor makes the one who acts the doer of a subtask that a run has, and ends that run's claim. The run's work
// is then no part of the result.
func (rr RunRecorder) CreditActor(sub SubtaskID) {
	s := rr.m.Subtask(sub)
	s.Assignee = rr.Actor
	s.StartedBy = rr.Actor
	s.Run = ""
	s.Partner = ""
}

// stopReassignedRuns ends each run whose subtask has been given to someone else.
func (adv advancer) stopReassignedRuns() {
	for i := range adv.m.Subtasks {
		s := &adv.m.Subtasks[i]
		if !s.Running() || s.Assignee == "" || s.Assignee == s.StartedBy {
			continue
		}
		assignee, _ := adv.Member(s.Assignee)
		if worker, _ := adv.Member(s.StartedBy); assignee != worker {
			adv.moveAs(Retry, s, Pending, Step{
				Actor: adv.Coordinator(), Summary: "back to the queue",
				Reason: adv.Localize("It is for %s now, so the run of %s is stopped. Its work is kept.", assignee, worker),
			})
		}
	}
}

package mission

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/base/document"
)

const (
	firstBackoff = 30 * time.Second
	lastBackoff  = 15 * time.Minute
	// maxFailure bounds the reason that the file keeps. The end of a program's output says most, so both ends stay.
	maxFailure = 2000
)

// Backoff is the wait after a number of failures. It doubles, and is short where attempts are.
func (r *Rules) Backoff(failures int) time.Duration {
	return min(min(firstBackoff, r.Config.Timeouts.Attempt/10)<<min(max(failures-1, 0), 20), lastBackoff)
}

// FailTask ends the attempt in progress. The subtask goes back to the queue, after a backoff and with the reason;
// when its retries are spent it is blocked as the agent's own failure, which Follow then escalates.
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

func (mc *Machine) fail(s *Subtask, actor, reason string) {
	if text := []rune(reason); len(text) > maxFailure {
		reason = string(text[:maxFailure/4]) + " … " + string(text[len(text)-3*maxFailure/4:])
	}
	s.Failures++
	s.LastFailure = reason
	if s.Failures > mc.Config.Retries {
		s.BlockKind = OwnFailure
		s.Block = fmt.Sprintf(mc.Say("Intentos fallidos: %d. El último: %s", "Failed attempts: %d. The last: %s"),
			s.Failures, document.Shorten(reason, 200))
		mc.moveSubtask(s, Blocked, actor, s.Block)
		return
	}
	s.RetryAt = mc.Now.Add(mc.Backoff(s.Failures)).Truncate(time.Second)
	mc.moveAs(Retry, s, Pending,
		Step{Actor: actor, Summary: fmt.Sprintf("retry %d of %d", s.Failures, mc.Config.Retries), Reason: reason})
}

// Outlived is the first second at which a subtask in progress is past the limit on an attempt. It is zero for any other.
func (r *Rules) Outlived(s *Subtask) time.Time {
	if s.State != InProgress || s.StartedAt.IsZero() || s.resuming() {
		return time.Time{}
	}
	return s.StartedAt.Add(r.Config.Timeouts.Attempt).UTC().Truncate(time.Second).Add(time.Second)
}

// Expiry is when an agent's claim times out. A person's never does, and has none.
func (r *Rules) Expiry(s *Subtask) time.Time {
	if s.State != InProgress || !r.IsAgent(s.StartedBy) {
		return time.Time{}
	}
	return r.Outlived(s)
}

// expire fails the claims that are past their limit, as of the second in which they passed it: every clone then writes the same.
func (mc *Machine) expire() {
	now, limit := mc.Now, mc.Now
	if mc.Horizon != nil && mc.Horizon.Before(now) {
		limit = *mc.Horizon
	}
	for i := 0; mc.m.Active() && i < len(mc.m.Subtasks); i++ {
		s := &mc.m.Subtasks[i]
		if due := mc.Expiry(s); !due.IsZero() && !due.After(limit) {
			mc.stamp() // what else is unstamped happened now
			mc.Now, mc.due = due, due
			mc.fail(s, mc.Coordinator(), fmt.Sprintf(mc.Say("%s no terminó en %s.", "%s did not finish within %s."),
				s.StartedBy, Span(mc.Config.Timeouts.Attempt)))
			mc.Now = now
		}
	}
}

// NextTimer is when the passing of time alone next changes something in a mission. It is zero if it never does.
func (r *Rules) NextTimer(m *Mission, now time.Time) (next time.Time) {
	consider := func(t time.Time) {
		if t.After(now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	for i := 0; m.Active() && !m.Draft && i < len(m.Subtasks); i++ {
		consider(r.Expiry(&m.Subtasks[i]))
		consider(m.Subtasks[i].RetryAt)
	}
	consider(r.NextPeriod(m, now))
	return next
}

// notLate refuses an agent's result for a claim that it has lost, even if it names no attempt.
func (mc *Machine) notLate(s *Subtask) error {
	lost := s.Failures > 0 || slices.Contains(s.Relieved, mc.Actor)
	if !lost || !mc.IsAgent(mc.Actor) || !s.State.Open() ||
		s.State == InProgress && cmp.Or(s.StartedBy, mc.Actor) == mc.Actor {
		return nil
	}
	return Refuse("drop this work, and take the next: mision task next",
		"the result is late: %s has no claim on %s, which is %s after a failed attempt",
		mc.Actor, mc.ref(s.ID), s.State).lost()
}

// resuming reports whether a subtask has left a block or an end, and still has its stamp.
func (s *Subtask) resuming() bool {
	return (s.State == Pending || s.State == InProgress) && (!s.BlockedAt.IsZero() || !s.CompletedAt.IsZero() ||
		!s.CancelledAt.IsZero())
}

// stampAttempts makes the record of attempts agree with the state. It goes by the stamps, and so comes before they change.
func (mc *Machine) stampAttempts(s *Subtask) {
	if s.resuming() && !mc.counting {
		s.Failures, s.Relieved = 0, nil
	}
	// Commands send an agent's work back to the queue, so this was typed, and is not the agent's claim.
	if s.resuming() && mc.IsAgent(s.StartedBy) {
		s.StartedBy = ""
	}
	if s.State != Blocked && !s.BlockedAt.IsZero() {
		s.BlockKind = ""
	}
	if s.State != Pending {
		s.RetryAt = time.Time{}
	}
	if s.State != Completed {
		s.Unverified = false
	}
	if s.State == Completed {
		s.LastFailure = ""
	}
}

// Span writes a length of time in its two largest units, as in "2d 3h" or "45m".
func Span(d time.Duration) string {
	units := []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for i, u := range units {
		if d < u.size {
			continue
		}
		text := fmt.Sprintf("%d%s", d/u.size, u.name)
		if i+1 < len(units) && d%u.size >= units[i+1].size {
			text += fmt.Sprintf(" %d%s", d%u.size/units[i+1].size, units[i+1].name)
		}
		return text
	}
	return d.Round(time.Millisecond).String()
}

package mission

import (
	"fmt"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/document"
)

const (
	firstBackoff = 30 * time.Second
	maxBackoff   = 15 * time.Minute
	// maxFailure bounds the length of a failure's reason in the file.
	maxFailure = 2000
)

// Backoff is the wait after a number of failures. It doubles each time, and starts lower if the timeout of an attempt
// is short. It has no jitter, since every clone must write the same time.
func (r *Rules) Backoff(failures int) time.Duration {
	return backoff.Exact(min(firstBackoff, r.Config.Timeouts.Attempt/10), maxBackoff, failures)
}

// fail records a failed attempt, as FailTask describes.
func (b *stepBuilder) fail(s *Subtask, actor, reason string) {
	// The end of a program's output says most, so a long reason is cut in the middle.
	if text := []rune(reason); len(text) > maxFailure {
		reason = string(text[:maxFailure/4]) + " … " + string(text[len(text)-3*maxFailure/4:])
	}
	s.Failures++
	s.LastFailure = reason
	if s.Failures > b.Config.Retries {
		s.BlockKind = OwnFailure
		s.Block = b.Localize("Failed attempts: %d. The last: %s",
			s.Failures, document.Shorten(reason, 200))
		b.moveSubtask(s, Blocked, actor, s.Block)
		return
	}
	s.RetryAt = b.Now.Add(b.Backoff(s.Failures)).Truncate(time.Second)
	b.moveAs(Retry, s, Pending,
		Step{Actor: actor, Summary: fmt.Sprintf("retry %d of %d", s.Failures, b.Config.Retries), Reason: reason})
}

// AttemptDeadline is the first second at which a subtask in progress is past the timeout of an attempt. It is zero for
// any other subtask.
func (r *Rules) AttemptDeadline(s *Subtask) time.Time {
	if s.State != InProgress || s.StartedAt.IsZero() || s.resuming() {
		return time.Time{}
	}
	return s.StartedAt.Add(r.Config.Timeouts.Attempt).UTC().Truncate(time.Second).Add(time.Second)
}

// ClaimExpiry is when an agent's claim times out. It is zero for a person's claim, which never does.
func (r *Rules) ClaimExpiry(s *Subtask) time.Time {
	if s.State != InProgress || !r.IsAgent(s.StartedBy) {
		return time.Time{}
	}
	return r.AttemptDeadline(s)
}

// NextTimer is the next time at which something in a mission is due: a timeout, a retry or a period. It is zero if
// nothing is.
func (r *Rules) NextTimer(m *Mission, now time.Time) (next time.Time) {
	consider := func(t time.Time) {
		if t.After(now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	for i := 0; m.Active() && !m.Draft && i < len(m.Subtasks); i++ {
		consider(r.ClaimExpiry(&m.Subtasks[i]))
		consider(m.Subtasks[i].RetryAt)
	}
	consider(r.NextPeriod(m, now))
	return next
}

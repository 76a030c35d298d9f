package mission

import "time"

// updateTimestamps makes the timestamps of the mission and its subtasks agree with their states.
func (b *stepBuilder) updateTimestamps() {
	m := b.m
	m.Status.updateTimestamps(b.Now)
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		cancelledAt := s.CancelledAt
		b.updateAttempts(s)
		s.Status.updateTimestamps(b.Now)
		if s.State == Pending {
			s.StartedBy = ""
		}
		// See CancelledWithMission.
		if s.State == Cancelled && (m.State == Cancelled || b.reopening) {
			s.CancelledAt = cancelledAt
		}
	}
	if m.State == Blocked && m.StartedAt.IsZero() {
		m.StartedAt = b.Now
	}
}

// updateTimestamps sets the timestamp of the current state if it is missing, and clears those of other states.
func (s *Status) updateTimestamps(now time.Time) {
	keep := func(t *time.Time, wanted bool) {
		if !wanted {
			*t = time.Time{}
		} else if t.IsZero() {
			*t = now
		}
	}
	// The reason of a block that has ended is in the history. One that was typed ahead of the state stays.
	if s.State != Blocked && !s.BlockedAt.IsZero() {
		s.Block = ""
	}
	if s.State == Pending || s.State == InProgress {
		keep(&s.StartedAt, s.State == InProgress)
	}
	keep(&s.BlockedAt, s.State == Blocked)
	keep(&s.CompletedAt, s.State == Completed)
	keep(&s.CancelledAt, s.State == Cancelled)
}

// resuming reports whether a subtask was just unblocked or reopened, and so still has the timestamp of its old state.
func (s *Subtask) resuming() bool {
	return (s.State == Pending || s.State == InProgress) && (!s.BlockedAt.IsZero() || !s.CompletedAt.IsZero() ||
		!s.CancelledAt.IsZero())
}

// updateAttempts makes the record of attempts agree with the state. It reads the old timestamps, so it must run before
// they are updated.
func (b *stepBuilder) updateAttempts(s *Subtask) {
	if s.resuming() && !b.keepRetries {
		s.resetRetries()
	}
	// A command would have queued an agent's work again. So a person typed this state, and the agent has no claim.
	if s.resuming() && b.IsAgent(s.StartedBy) {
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

// SameStamps reports whether two versions have the same timestamps, in the mission and in the subtasks that both have.
// An editor that has not reloaded still has the timestamps of the version that it read.
func SameStamps(a, b *Mission) bool {
	return !LaterStamps(a, b) && !LaterStamps(b, a)
}

// LaterStamps reports whether m has a timestamp that the other version lacks, in the mission or in a subtask that both
// have.
func LaterStamps(m, other *Mission) bool {
	if KeyTable.hasLaterStamps(m, other) {
		return true
	}
	others := other.SubtasksByID()
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if others[s.ID] != nil && SubtaskKeyTable.hasLaterStamps(s, others[s.ID]) {
			return true
		}
	}
	return false
}

func (tb *Table[T]) hasLaterStamps(t, other *T) bool {
	for i := range tb.Keys {
		k := &tb.Keys[i]
		if k.instant != nil && !k.instant(t).IsZero() && !k.Same(t, other) {
			return true
		}
	}
	return false
}

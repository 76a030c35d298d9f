package mission

import "time"

// stamp makes the times agree with the states.
func (b *stepBuilder) stamp() {
	m := b.m
	m.Status.stamp(b.Now)
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		cancelledAt := s.CancelledAt
		b.stampAttempts(s)
		s.Status.stamp(b.Now)
		if s.State == Pending {
			s.StartedBy = ""
		}
		// Those cancelled with their mission get no stamp, and so are known when it is reopened.
		if s.State == Cancelled && (m.State == Cancelled || b.reviving) {
			s.CancelledAt = cancelledAt
		}
	}
	if m.State == Blocked && m.StartedAt.IsZero() {
		m.StartedAt = b.Now
	}
}

func (s *Status) stamp(now time.Time) {
	keep := func(t *time.Time, wanted bool) {
		if !wanted {
			*t = time.Time{}
		} else if t.IsZero() {
			*t = now
		}
	}
	// A reason typed ahead of the state stays; that of a block which has ended is in the history.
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

// resuming reports whether a subtask has left a block or an end, and still has its stamp.
func (s *Subtask) resuming() bool {
	return (s.State == Pending || s.State == InProgress) && (!s.BlockedAt.IsZero() || !s.CompletedAt.IsZero() ||
		!s.CancelledAt.IsZero())
}

// stampAttempts makes the record of attempts agree with the state. It goes by the stamps, and so comes before they change.
func (b *stepBuilder) stampAttempts(s *Subtask) {
	if s.resuming() && !b.counting {
		s.Failures, s.Relieved = 0, nil
	}
	// Commands send an agent's work back to the queue, so this was typed, and is not the agent's claim.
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

// SameStamps reports whether two versions have the same times on record, for the mission and for the subtasks that
// both have. An editor that has not reloaded still has the stamps of the version that it read.
func SameStamps(a, b *Mission) bool {
	return !LaterStamps(a, b) && !LaterStamps(b, a)
}

// LaterStamps reports whether a version has a time on record that another has not, in a subtask that both have
// or in the mission itself.
func LaterStamps(m, other *Mission) bool {
	if KeyTable.laterStamps(m, other) {
		return true
	}
	others := other.SubtasksByID()
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if others[s.ID] != nil && SubtaskKeyTable.laterStamps(s, others[s.ID]) {
			return true
		}
	}
	return false
}

func (tb *Table[T]) laterStamps(t, other *T) bool {
	for i := range tb.Keys {
		k := &tb.Keys[i]
		if k.instant != nil && !k.instant(t).IsZero() && !k.Same(t, other) {
			return true
		}
	}
	return false
}

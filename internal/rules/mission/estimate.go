package mission

import (
	"time"

	"control-mision/internal/base/document"
)

// Remaining is the least time that a mission still needs, by its estimates: that of its longest chain of dependencies,
// or that of its busiest assignee's queue.
func (m *Mission) Remaining(now time.Time) (longest time.Duration) {
	chain := m.Chains(now)
	queues := map[string]time.Duration{}
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if s.State.Open() && s.Assignee != "" {
			queues[s.Assignee] += s.left(now)
		}
		longest = max(longest, chain(s), queues[s.Assignee])
	}
	return longest
}

// left is what remains of a subtask's estimate.
func (s *Subtask) left(now time.Time) time.Duration {
	d, _ := document.ParseDuration(s.Estimate)
	if s.State == InProgress && !s.StartedAt.IsZero() {
		d -= max(now.Sub(s.StartedAt), 0)
	}
	return max(d, 0)
}

// Chains returns a function that gives the least time until a subtask is done: that of the longest chain of
// dependencies that ends in it.
func (m *Mission) Chains(now time.Time) (chain func(*Subtask) time.Duration) {
	byID := m.SubtasksByID()
	known := map[SubtaskID]time.Duration{}
	chain = func(s *Subtask) (before time.Duration) {
		if s == nil || !s.State.Open() {
			return 0
		}
		if d, seen := known[s.ID]; seen {
			return d
		}
		known[s.ID] = 0 // a cycle ends here
		for _, entry := range s.DependsOn {
			if ref := m.Dependency(entry); ref.Mission == m.ID {
				before = max(before, chain(byID[ref.Subtask]))
			}
		}
		known[s.ID] = before + s.left(now)
		return known[s.ID]
	}
	return chain
}

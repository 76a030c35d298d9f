package mission

import (
	"time"

	"control-mision/internal/base/document"
)

// Remaining is the least time that a mission still needs, by its estimates: that of its longest chain of dependencies,
// or that of its busiest assignee's queue.
func (m *Mission) Remaining(now time.Time) (longest time.Duration) {
	byID := m.SubtasksByID()
	chains := map[SubtaskID]time.Duration{}
	queues := map[string]time.Duration{}
	left := func(s *Subtask) time.Duration {
		d, _ := document.ParseDuration(s.Estimate)
		if s.State == InProgress && !s.StartedAt.IsZero() {
			d -= max(now.Sub(s.StartedAt), 0)
		}
		return max(d, 0)
	}
	var chain func(*Subtask) time.Duration
	chain = func(s *Subtask) (before time.Duration) {
		if s == nil || !s.State.Open() {
			return 0
		}
		if d, seen := chains[s.ID]; seen {
			return d
		}
		chains[s.ID] = 0 // a cycle ends here
		for _, entry := range s.DependsOn {
			if ref := m.Dependency(entry); ref.Mission == m.ID {
				before = max(before, chain(byID[ref.Subtask]))
			}
		}
		chains[s.ID] = before + left(s)
		return chains[s.ID]
	}
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if s.State.Open() && s.Assignee != "" {
			queues[s.Assignee] += left(s)
		}
		longest = max(longest, chain(s), queues[s.Assignee])
	}
	return longest
}

// Package estimate works out how long open work still needs, from the estimates of its subtasks.
package estimate

import (
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// Remaining is the least time that a mission still needs, by its estimates: that of its longest chain of dependencies,
// or that of its busiest assignee's queue.
func Remaining(m *mission.Mission, now time.Time) (longest time.Duration) {
	chain := Chains(m, now)
	queues := map[string]time.Duration{}
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if s.State.Open() && s.Assignee != "" {
			queues[s.Assignee] += left(s, now)
		}
		longest = max(longest, chain(s), queues[s.Assignee])
	}
	return longest
}

// left is what remains of a subtask's estimate.
func left(s *mission.Subtask, now time.Time) time.Duration {
	d, _ := document.ParseDuration(s.Estimate)
	if s.State == mission.InProgress && !s.StartedAt.IsZero() {
		d -= max(now.Sub(s.StartedAt), 0)
	}
	return max(d, 0)
}

// Chains returns a function that gives the least time until a subtask is done: that of the longest chain of
// dependencies that ends in it.
func Chains(m *mission.Mission, now time.Time) (chain func(*mission.Subtask) time.Duration) {
	byID := m.SubtasksByID()
	known := map[mission.SubtaskID]time.Duration{}
	chain = func(s *mission.Subtask) (before time.Duration) {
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
		known[s.ID] = before + left(s, now)
		return known[s.ID]
	}
	return chain
}

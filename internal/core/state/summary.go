package state

import (
	"time"

	"control-mision/internal/base/parallel"
	"control-mision/internal/rules/mission"
)

// A Summary is what a table shows of a mission.
type Summary struct {
	ID                      mission.ID
	Name                    string
	State                   mission.State
	Priority                mission.Priority
	Deadline                time.Time
	Invalid, Draft, Repeats bool
	// Done and Total are its progress, in subtasks.
	Done, Total int
}

func newSummary(m *mission.Mission, invalid bool) Summary {
	done, total := m.Progress()
	return Summary{m.ID, m.Name, m.State, m.Priority, m.Deadline, invalid, m.Draft, m.Repeat != "", done, total}
}

// Summarize returns the summary of each mission.
func Summarize(missions []Mission) []Summary {
	summaries := make([]Summary, len(missions))
	for i, m := range missions {
		summaries[i] = newSummary(m.Mission, m.Invalid)
	}
	return summaries
}

// Summaries is List for a table. A view of outlines will do.
func (s *View) Summaries(q Query) ([]Summary, error) {
	items, err := s.selectItems(q)
	summaries := make([]Summary, len(items))
	parallel.For(len(items), func(i int) {
		summaries[i] = newSummary(items[i].Current, items[i].Invalid())
		if s.outlined {
			summaries[i].Done, summaries[i].Total = items[i].Progress()
		}
	})
	return summaries, err
}

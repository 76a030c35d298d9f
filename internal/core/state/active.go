package state

import (
	"slices"

	"control-mision/internal/rules/partner"
)

// Dispatches reports whether any partner is enabled that is not a person.
func (s *View) Dispatches() bool {
	return slices.ContainsFunc(s.Partners, func(p *partner.Partner) bool { return p.Enabled && p.Kind != partner.Human })
}

// Active lists the subtasks that a partner's run holds.
func (s *View) Active() []*Task {
	tasks := []*Task{}
	for _, it := range s.Items {
		for i := 0; it.Current != nil && i < len(it.Current.Subtasks); i++ {
			if sub := &it.Current.Subtasks[i]; sub.Running() && !sub.TakenOver() {
				tasks = append(tasks, NewTask(it.Current, sub))
			}
		}
	}
	return tasks
}

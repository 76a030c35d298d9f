// Package contest finds the urgent missions that need the same agent, and says which goes first.
package contest

import (
	"cmp"
	"slices"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// A Contest is two urgent missions that need the same agent, in the order in which they get it.
type Contest struct {
	Agent         string
	First, Second *mission.Mission
}

// maxContenders is how many missions of an agent's queue are compared. The rest are compared as they move up.
const maxContenders = 10

// Find lists each urgent mission with the one just ahead of it in an agent's queue, each pair once.
func Find(b *mission.Board, r *mission.Rules) (contests []Contest) {
	queues := map[string][]*mission.Mission{}
	for m := range b.Missions() {
		if m.Priority.Rank() < mission.High.Rank() || !m.Active() || m.Draft || m.Block != "" {
			continue
		}
		for i := range m.Subtasks {
			s := &m.Subtasks[i]
			if s.State != mission.InProgress && !b.Ready(m, s) {
				continue
			}
			if a := r.Agents.Named(cmp.Or(s.StartedBy, s.Assignee)); a != nil {
				if queue := queues[a.Name]; len(queue) == 0 || queue[len(queue)-1] != m {
					queues[a.Name] = append(queue, m)
				}
			}
		}
	}
	for _, name := range r.Agents.Names() {
		queue := queues[name]
		slices.SortFunc(queue, mission.Compare)
		for i := 1; i < min(len(queue), maxContenders); i++ {
			if !slices.ContainsFunc(contests, func(c Contest) bool { return c.First == queue[i-1] && c.Second == queue[i] }) {
				contests = append(contests, Contest{name, queue[i-1], queue[i]})
			}
		}
	}
	return contests
}

// Why gives the reason why the first mission goes first.
func (c Contest) Why() i18n.Text {
	a, b := c.First, c.Second
	switch {
	case a.Priority != b.Priority:
		return i18n.Textf("its priority is %s, and the other's is %s", a.Priority, b.Priority)
	case !a.Deadline.Equal(b.Deadline):
		return i18n.Textf("it is due sooner, on %s", a.Deadline.Format(time.RFC3339))
	case !a.CreatedAt.Equal(b.CreatedAt):
		return "they are equally urgent, and it is older"
	}
	return "they are level in all else, and its id sorts first"
}

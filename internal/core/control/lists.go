package control

import (
	"slices"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// A Filter narrows a list. Its values are as people type them, and an empty one lets all through.
type Filter struct {
	States, Priorities []string
	Agent              string
}

// List returns the missions, open ones first.
func (g *Glance) List(f Filter) (list Series[Mission], _ error) {
	states, err := canonical("state", f.States, mission.States)
	if err != nil {
		return list, err
	}
	priorities, err := canonical("priority", f.Priorities, mission.Priorities)
	if err != nil {
		return list, err
	}
	assigned := g.survey.assignedTo(f.Agent)
	return g.missions(func(m *mission.Mission) bool {
		return (states == nil || slices.Contains(states, string(m.State))) &&
			(priorities == nil || slices.Contains(priorities, string(m.Priority))) &&
			(f.Agent == "" || slices.ContainsFunc(m.Subtasks, assigned))
	}), nil
}

// Search returns the missions that have every word of a text, ignoring case and accents.
func (g *Glance) Search(text string) Series[Mission] {
	words := strings.Fields(document.Fold(text))
	return g.missions(func(m *mission.Mission) bool { return m.Mentions(words) })
}

func (g *Glance) missions(keep func(*mission.Mission) bool) Series[Mission] {
	numbers := g.inOrder(func(_ int, it Item) bool { return keep(it.Current) })
	return Series[Mission]{len(numbers), func(i int, look func(Mission)) {
		g.peek(numbers[i], func(it Item) { look(g.survey.viewItem(&it)) })
	}}
}

// Ready returns the subtasks that can start, best first: those of one assignee, or all.
func (g *Glance) Ready(assignee string) Series[Task] {
	assigned, ready := g.survey.assignedTo(assignee), make([][]int, g.Size())
	// A mission that depends on no other needs nothing on the board, and so no turn at the survey's.
	var turn sync.Mutex
	alone := mission.NewBoard()
	alone.Now = g.survey.Board.Now
	numbers := g.inOrder(func(n int, it Item) bool {
		m, board := it.Current, alone
		if !m.Active() || it.Invalid() {
			return false
		}
		if others := m.ExternalDependencies(); len(others) > 0 {
			turn.Lock()
			defer turn.Unlock()
			board = g.survey.Board
			g.onBoard(others)
		}
		for i := range m.Subtasks {
			if sub := &m.Subtasks[i]; board.Ready(m, sub) && assigned(*sub) {
				ready[n] = append(ready[n], i)
			}
		}
		return ready[n] != nil
	})
	type place struct{ mission, subtask int }
	places := make([]place, 0, len(numbers))
	for _, n := range numbers {
		for _, i := range ready[n] {
			places = append(places, place{n, i})
		}
	}
	return Series[Task]{len(places), func(i int, look func(Task)) {
		g.peek(places[i].mission, func(it Item) {
			task := *newTask(it.Current, &it.Current.Subtasks[places[i].subtask])
			task.Assignee, _ = g.Member(task.Assignee)
			look(task)
		})
	}}
}

// List is that of a glance.
func (s *Survey) List(f Filter) ([]Mission, error) {
	list, err := s.glance().List(f)
	return list.all(), err
}

// Search is that of a glance.
func (s *Survey) Search(text string) []Mission { return s.glance().Search(text).all() }

// Ready is that of a glance.
func (s *Survey) Ready(assignee string) []Task { return s.glance().Ready(assignee).all() }

func canonical(what string, words []string, v *document.Vocabulary) (names []string, err error) {
	for _, word := range words {
		if v.Lookup(word) == "" {
			return nil, mission.Refuse("use one of: "+strings.Join(v.Names(), ", "), "%s is not a %s",
				document.Quote(word), what)
		}
		names = append(names, v.Lookup(word))
	}
	return names, nil
}

// assignedTo gives a test that any goroutine may call.
func (s *Survey) assignedTo(name string) func(mission.Subtask) bool {
	name, _ = s.Member(strings.TrimPrefix(name, "@"))
	wanted := document.Squash(name)
	var answers sync.Map
	return func(sub mission.Subtask) bool {
		if name == "" || sub.Assignee == name {
			return true
		}
		same, ok := answers.Load(sub.Assignee)
		if !ok {
			assignee, _ := s.Member(sub.Assignee)
			same = document.Squash(assignee) == wanted
			answers.Store(sub.Assignee, same)
		}
		return same == true
	}
}

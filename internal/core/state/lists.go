package state

import (
	"slices"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// A Query selects missions. Its values are as people type them, and an empty one lets all through.
type Query struct {
	States, Priorities []string
	// Agent must be the assignee of some subtask.
	Agent string
	// Text has words that must all be in the mission, in any case and with or without accents.
	Text string

	// After and Limit select a page, where the list has pages. After stands for the last mission of the page before,
	// whatever has become of it: only its sort keys are read.
	After *mission.Mission
	Limit int
}

// A Matcher is a query whose values have been checked. Any goroutine may use it.
type Matcher struct {
	states, priorities, words []string
	// assigned is nil if the query names no agent.
	assigned func(mission.Subtask) bool
}

// Matcher refuses a query with an unknown state or priority.
func (q Query) Matcher(s *View) (m Matcher, err error) {
	m.words = strings.Fields(document.Fold(q.Text))
	if q.Agent != "" {
		m.assigned = s.AssignedTo(q.Agent)
	}
	m.states, err = CanonicalNames("state", q.States, mission.States)
	if err != nil {
		return m, err
	}
	m.priorities, err = CanonicalNames("priority", q.Priorities, mission.Priorities)
	return m, err
}

// Match reports whether the query selects a mission. Mentions tests its text, which a caller may have cached.
func (q Matcher) Match(m *mission.Mission, mentions func(words []string) bool) bool {
	return (q.states == nil || slices.Contains(q.states, string(m.State))) &&
		(q.priorities == nil || slices.Contains(q.priorities, string(m.Priority))) &&
		(q.assigned == nil || slices.ContainsFunc(m.Subtasks, q.assigned)) &&
		(len(q.words) == 0 || mentions(q.words))
}

// List returns the missions that a query selects, open ones first.
func (g *Glance) List(q Query) (list Series[Mission], _ error) {
	matcher, err := q.Matcher(g.survey)
	if err != nil {
		return list, err
	}
	return g.missions(func(m *mission.Mission) bool { return matcher.Match(m, m.Mentions) }), nil
}

func (g *Glance) missions(keep func(*mission.Mission) bool) Series[Mission] {
	numbers := g.inOrder(func(_ int, it Item) bool { return keep(it.Current) })
	return Series[Mission]{len(numbers), func(i int, look func(Mission)) {
		g.peek(numbers[i], func(it Item) { look(g.survey.MissionOf(&it)) })
	}}
}

// Ready returns the subtasks that can start, best first: those of one assignee, or all.
func (g *Glance) Ready(assignee string) Series[Task] {
	assigned, ready := g.survey.AssignedTo(assignee), make([][]int, g.Size())
	// A mission that depends on no other needs nothing on the board, and so no turn at the view's.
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
			task := *NewTask(it.Current, &it.Current.Subtasks[places[i].subtask])
			task.Assignee, _ = g.Member(task.Assignee)
			look(task)
		})
	}}
}

// List is that of a glance.
func (s *View) List(f Query) ([]Mission, error) {
	list, err := s.glance().List(f)
	return list.all(), err
}

// Ready is that of a glance.
func (s *View) Ready(assignee string) []Task { return s.glance().Ready(assignee).all() }

// CanonicalNames turns typed words into a vocabulary's own, and refuses one that it lacks.
func CanonicalNames(what string, words []string, v *document.Vocabulary) (names []string, err error) {
	for _, word := range words {
		if v.Lookup(word) == "" {
			return nil, mission.Refuse("use one of: "+strings.Join(v.Names(), ", "), "%s is not a %s",
				document.Quote(word), what)
		}
		names = append(names, v.Lookup(word))
	}
	return names, nil
}

// AssignedTo returns a test of whether a subtask is assigned to someone. Any goroutine may call it.
func (s *View) AssignedTo(name string) func(mission.Subtask) bool {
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

package state

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/base/parallel"
	"control-mision/internal/rules/mission"
)

// A Query selects missions. Its values are as people type them, and an empty one lets all through.
type Query struct {
	States, Priorities []string
	// Agent must be the assignee of some subtask.
	Agent string
	// Tags must all be among the mission's.
	Tags []string
	// Owner must answer for the mission: as its owner or, if it has none, as its creator.
	Owner string
	// Group is a folder of missions, which includes those under it.
	Group string
	// Due is a date or a length of time from now, by which an open mission or one of its open subtasks must fall due.
	Due string
	// Involving must own an open mission, or have one of its open subtasks.
	Involving string
	// Text has words that must all be in the mission, in any case and with or without accents.
	Text string

	// After and Limit select a page, where the list has pages. After stands for the last mission of the page before,
	// whatever has become of it: only its sort keys are read.
	After *mission.Mission
	Limit int
}

// List returns the missions that a query selects, open ones first.
func (s *View) List(q Query) ([]Mission, error) {
	items, err := s.selectItems(q)
	if err != nil {
		return nil, err
	}
	return s.missionsOf(items), nil
}

func (s *View) selectItems(q Query) ([]*Item, error) {
	matcher, err := q.Matcher(s)
	if err != nil {
		return nil, err
	}
	// A search reads the text of every mission, so the test runs on every core.
	selected := make([]*Item, len(s.Items))
	parallel.Ranges(len(s.Items), func(from, to int) {
		filled := &Item{Current: &mission.Mission{}}
		for i := from; i < to; i++ {
			it := s.Items[i]
			if it.Current == nil {
				continue
			}
			if s.outlined && matcher.mayReadSubtasks() {
				filled.Entry = it.Entry
				it.CopyMission(filled.Current)
				it = filled
			}
			if matcher.Match(it, it.Current.Mentions) {
				selected[i] = s.Items[i]
			}
		}
	})
	return inOrder(selected, func(it *Item) bool { return it != nil }), nil
}

// Tags lists the tags that are in use, in order.
func (s *View) Tags() []string {
	used := map[string]bool{}
	for _, it := range s.Items {
		for i := 0; it.Current != nil && i < len(it.Current.Tags); i++ {
			used[it.Current.Tags[i]] = true
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// Ready returns the subtasks that can start, best first: those of one assignee, or all.
func (s *View) Ready(assignee string) []Task {
	items := s.InOrder(func(it *Item) bool { return it.Current.Active() && !it.Invalid() })
	assigned, tasks := s.AssignedTo(assignee), make([]Task, 0, len(items))
	for _, it := range items {
		for i := range it.Current.Subtasks {
			if sub := &it.Current.Subtasks[i]; s.Board.Ready(it.Current, sub) && assigned(*sub) {
				task := *NewTask(it.Current, sub)
				task.Assignee, _ = s.Member(task.Assignee)
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// CanonicalNames turns typed words into a vocabulary's own, and refuses one that it lacks.
func CanonicalNames(what i18n.Text, words []string, v *document.Vocabulary) (names []string, err error) {
	for _, word := range words {
		if v.Lookup(word) == "" {
			return nil, mission.Refuse(i18n.Textf("use one of: %s", i18n.Terms(strings.Join(v.Names(), ", "))), "%s is not a %s",
				document.Quote(word), what)
		}
		names = append(names, v.Lookup(word))
	}
	return names, nil
}

// AssignedTo returns a test of whether a subtask is assigned to someone. Any goroutine may call it.
func (s *View) AssignedTo(name string) func(mission.Subtask) bool {
	name, _ = s.MemberOrUser(strings.TrimPrefix(name, "@"))
	wanted := document.Squash(name)
	var answers sync.Map
	return func(sub mission.Subtask) bool {
		if name == "" || sub.Assignee == name {
			return true
		}
		same, ok := answers.Load(sub.Assignee)
		if !ok {
			assignee, _ := s.MemberOrUser(sub.Assignee)
			same = document.Squash(assignee) == wanted
			answers.Store(sub.Assignee, same)
		}
		return same == true
	}
}

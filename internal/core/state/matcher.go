package state

import (
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A Matcher is a query whose values have been checked. Any goroutine may use it.
type Matcher struct {
	// states is nil if any will do.
	states []string
	// tests has one for each value of the query but its states and its text.
	tests []func(*Item) bool
	words []string
}

// Matcher refuses a query with an unknown state or priority, or with a date that cannot be read.
func (q Query) Matcher(s *View) (Matcher, error) {
	matcher := Matcher{words: strings.Fields(document.Fold(q.Text))}
	require := func(given bool, test func(*Item) bool) {
		if given {
			matcher.tests = append(matcher.tests, test)
		}
	}
	var err error
	matcher.states, err = CanonicalNames("state", q.States, mission.States)
	if err != nil {
		return matcher, err
	}
	priorities, err := CanonicalNames("priority", q.Priorities, mission.Priorities)
	if err != nil {
		return matcher, err
	}
	var due time.Time
	if q.Due != "" {
		due, err = s.parseDue(q.Due)
		if err != nil {
			return matcher, err
		}
	}
	assigned, isOwner, isInvolved := s.AssignedTo(q.Agent), s.isMember(q.Owner), s.isMember(q.Involving)
	require(priorities != nil, func(it *Item) bool { return slices.Contains(priorities, string(it.Current.Priority)) })
	require(q.Agent != "", func(it *Item) bool { return slices.ContainsFunc(it.Current.Subtasks, assigned) })
	require(q.Owner != "", func(it *Item) bool { return isOwner(it.Current.Responsible()) })
	require(q.Involving != "", func(it *Item) bool { return involves(it.Current, isInvolved) })
	require(q.Group != "", func(it *Item) bool { return inGroup(it.Path, q.Group) })
	require(q.Due != "", func(it *Item) bool { return dueBy(it.Current, due) })
	for _, tag := range q.Tags {
		require(tag != "", func(it *Item) bool { return hasTag(it.Current, tag) })
	}
	return matcher, nil
}

// Match reports whether the query selects a mission. Mentions tests its text, which a caller may have cached.
func (q Matcher) Match(it *Item, mentions func(words []string) bool) bool {
	if q.states != nil && !slices.Contains(q.states, string(it.Current.State)) {
		return false
	}
	for _, passes := range q.tests {
		if !passes(it) {
			return false
		}
	}
	return len(q.words) == 0 || mentions(q.words)
}

// mayReadSubtasks is false for a query that an outline can answer.
func (q Matcher) mayReadSubtasks() bool { return len(q.tests) > 0 || len(q.words) > 0 }

func involves(m *mission.Mission, is func(name string) bool) bool {
	has := func(sub mission.Subtask) bool { return sub.State.Open() && is(holder(&sub)) }
	return m.State.Open() && (is(m.Responsible()) || slices.ContainsFunc(m.Subtasks, has))
}

// inGroup also takes the group as a shell completes it, with the folder of all missions in front.
func inGroup(file, group string) bool {
	group = strings.TrimPrefix(path.Clean(group), workspace.MissionsDir+"/")
	return strings.HasPrefix(document.Fold(workspace.GroupOf(file))+"/", document.Fold(group)+"/")
}

func dueBy(m *mission.Mission, limit time.Time) bool {
	for _, deadline := range deadlines(m) {
		if !deadline.After(limit) {
			return true
		}
	}
	return false
}

// hasTag ignores case, accents and the "#" that note-taking editors put before a tag.
func hasTag(m *mission.Mission, tag string) bool {
	fold := func(tag string) string { return document.Fold(strings.TrimPrefix(strings.TrimSpace(tag), "#")) }
	return slices.ContainsFunc(m.Tags, func(own string) bool { return fold(own) == fold(tag) })
}

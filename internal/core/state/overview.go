package state

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/workspace"
)

// Overview sums up the workspace for a lead. The name says whose work is "mine", and may be empty.
func (s *View) Overview(name string) report.Overview {
	return report.Overview{Groups: s.Groups(), DueSoon: s.dueSoon(), Mine: s.WorkOf(name)}
}

// isWork is false for a draft and for a template, which nobody is expected to finish.
func isWork(m *mission.Mission) bool { return m != nil && !m.Draft && m.Repeat == "" }

// Groups gives the progress of each folder of missions.
func (s *View) Groups() []report.GroupProgress {
	groups := map[string]*report.GroupProgress{}
	for _, it := range s.Items {
		if !isWork(it.Current) || it.Current.State == mission.Cancelled {
			continue
		}
		for name := workspace.GroupOf(it.Path); name != "" && name != "."; name = path.Dir(name) {
			if groups[name] == nil {
				groups[name] = &report.GroupProgress{Name: name}
			}
			groups[name].Add(it.Current, s.Board.Now)
		}
	}
	list := make([]report.GroupProgress, 0, len(groups))
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		list = append(list, *groups[name])
	}
	return list
}

// deadlines lists the deadlines of an open mission and of its open subtasks. The mission's own has the empty id.
func deadlines(m *mission.Mission) iter.Seq2[mission.SubtaskID, time.Time] {
	return func(yield func(mission.SubtaskID, time.Time) bool) {
		if !isWork(m) || !m.State.Open() {
			return
		}
		if !m.Deadline.IsZero() && !yield("", m.Deadline) {
			return
		}
		for i := range m.Subtasks {
			if sub := &m.Subtasks[i]; sub.State.Open() && !sub.Deadline.IsZero() && !yield(sub.ID, sub.Deadline) {
				return
			}
		}
	}
}

func (s *View) dueSoon() []report.WorkItem {
	items := []report.WorkItem{}
	until := s.endOfDay(report.SoonDays)
	for _, it := range s.Items {
		for sub, deadline := range deadlines(it.Current) {
			if !deadline.Before(s.Board.Now) && !deadline.After(until) {
				items = append(items, s.workItem(it, it.Current.Subtask(sub)))
			}
		}
	}
	slices.SortStableFunc(items, func(a, b report.WorkItem) int { return a.Deadline.Compare(b.Deadline) })
	return items
}

// endOfDay is the last second of the day that is some days from today.
func (s *View) endOfDay(days int) time.Time {
	year, month, day := s.Board.Now.In(s.Config.Calendar.Zone).Date()
	return time.Date(year, month, day+days, 23, 59, 59, 0, s.Config.Calendar.Zone)
}

// parseDue reads a date, or a length of time from now. Whole days run to the end of the last, as a deadline does.
func (s *View) parseDue(text string) (time.Time, error) {
	const day = 24 * time.Hour
	if span, ok := document.ParseDuration(text); ok && span%day == 0 {
		return s.endOfDay(int(span / day)), nil
	} else if ok {
		return s.Board.Now.Add(span), nil
	}
	due, problem := s.Config.Calendar.Parse(text, true)
	if problem != nil {
		return due, mission.Refuse("give a length of time such as 7d, or a date such as 2027-01-15", "%s", problem.Problem)
	}
	return due, nil
}

// WorkOf lists the open missions that someone answers for, and their open subtasks in approved missions.
func (s *View) WorkOf(name string) report.OwnWork {
	work := report.OwnWork{Name: name, Missions: []report.WorkItem{}, Subtasks: []report.WorkItem{}}
	if name == "" {
		return work
	}
	is := s.isMember(name)
	for _, it := range s.InOrder(func(it *Item) bool { return isWork(it.Current) && it.Current.State.Open() }) {
		m := it.Current
		if is(m.Responsible()) {
			work.Missions = append(work.Missions, s.workItem(it, nil))
		}
		for i := range m.Subtasks {
			if sub := &m.Subtasks[i]; m.Active() && sub.State.Open() && is(holder(sub)) {
				work.Subtasks = append(work.Subtasks, s.workItem(it, sub))
			}
		}
	}
	return work
}

// holder is who has a subtask: whoever started it, or else its assignee.
func holder(sub *mission.Subtask) string { return cmp.Or(sub.StartedBy, sub.Assignee) }

// isMember returns a test of whether a name in a file stands for someone. Any goroutine may call it.
func (s *View) isMember(name string) func(string) bool {
	assigned := s.AssignedTo(name)
	return func(other string) bool { return assigned(mission.Subtask{Assignee: other}) }
}

// workItem describes a subtask or, if that is nil, the mission.
func (s *View) workItem(it *Item, sub *mission.Subtask) report.WorkItem {
	m := it.Current
	item := report.WorkItem{Mission: m.ID, Name: m.Name, State: m.State, For: m.Responsible(), Deadline: m.Deadline}
	if sub != nil {
		item.Subtask = sub.ID
		item.Name = sub.Name
		item.State = sub.State
		item.For = holder(sub)
		item.Deadline = NewTask(m, sub).Deadline
		item.Ready = !it.Invalid() && s.Board.Ready(m, sub)
	}
	item.For, _ = s.MemberOrUser(item.For)
	return item
}

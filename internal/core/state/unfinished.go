package state

import "control-mision/internal/rules/mission"

// PreferUnfinished settles the start of an id that several missions share, for a command that is about work in hand. If
// only one of them is open or awaits its merge, it returns that one's id. Otherwise it returns what was typed.
func (s *View) PreferUnfinished(typed mission.ID) string {
	if _, err := s.Mission(string(typed)); err == nil {
		return string(typed)
	}
	var ids []string
	for id, it := range s.ByID {
		if it.Current == nil || it.Current.State.Open() || it.Current.AwaitsMerge() {
			ids = append(ids, string(id))
		}
	}
	id, err := MatchName("", string(typed), ids, "")
	if err != nil {
		return string(typed)
	}
	return id
}

// FindCurrentSubtask is FindSubtask, except that with none typed it takes the mission's only subtask that is in
// progress, or else its only open one, or else its only one.
func FindCurrentSubtask(m *mission.Mission, typed mission.SubtaskID) (*mission.Subtask, error) {
	if typed != "" {
		return FindSubtask(m, typed)
	}
	var inProgress, open, all []*mission.Subtask
	for i := range m.Subtasks {
		sub := &m.Subtasks[i]
		all = append(all, sub)
		if sub.State.Open() {
			open = append(open, sub)
		}
		if sub.State == mission.InProgress {
			inProgress = append(inProgress, sub)
		}
	}
	for _, candidates := range [][]*mission.Subtask{inProgress, open, all} {
		if len(candidates) == 1 {
			return candidates[0], nil
		}
	}
	return FindSubtask(m, typed)
}

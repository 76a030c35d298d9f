package status

import (
	"fmt"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// NextCommand is the one command that takes a mission further, where partners do the work. Elsewhere it is empty.
func NextCommand(s *state.View, m *mission.Mission) string {
	switch {
	case m == nil:
		return ""
	case m.AwaitsMerge():
		return fmt.Sprint("mision merge ", m.ID)
	case !s.Dispatches() || !m.Active():
		return ""
	}
	var underWay mission.SubtaskID
	for i := len(m.Subtasks) - 1; i >= 0; i-- {
		if sub := &m.Subtasks[i]; sub.Running() || s.Board.Ready(m, sub) && s.IsAgent(sub.Assignee) {
			underWay = sub.ID
		}
	}
	if underWay == "" {
		for _, reason := range Obstacles(s, m, nil) {
			if reason.Code == "unconfirmed" {
				return fmt.Sprint("mision task confirm ", mission.Ref{Mission: m.ID, Subtask: reason.Subtask})
			}
		}
		return fmt.Sprint("mision why ", m.ID)
	}
	if s.Workspace.Daemon() == nil {
		return fmt.Sprint("mision run ", m.ID)
	}
	return fmt.Sprint("mision run logs ", mission.Ref{Mission: m.ID, Subtask: underWay}, " -f")
}

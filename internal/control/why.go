package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/mission"
)

// Why explains where a mission or a subtask stands.
type Why struct {
	Mission mission.ID        `json:"mision"`
	Subtask mission.SubtaskID `json:"subtarea,omitempty"`
	State   mission.State     `json:"estado"`
	Reasons []Reason          `json:"reasons"`
}

// A Reason is an obstacle, or what is being waited for, and the subtask that it is about.
type Reason struct {
	Subtask mission.SubtaskID `json:"subtarea,omitempty"`
	mission.Obstacle
}

func reason(sub mission.SubtaskID, code, text, hint string) Reason {
	return Reason{sub, mission.Obstacle{Code: code, Reason: text, Hint: hint}}
}

// Why says what "ID" or "ID/SUB" is waiting for.
func (c *Control) Why(ctx context.Context, target string) (*Why, error) {
	s, err := c.Survey(ctx)
	if err != nil {
		return nil, err
	}
	ref := mission.ParseRef(target)
	it, err := s.Mission(string(ref.Mission))
	if err != nil {
		return nil, err
	}
	why := &Why{Mission: it.ID(), Reasons: []Reason{}}
	for _, problem := range it.Findings.Errors() {
		why.Reasons = append(why.Reasons, reason("", "invalid", "it is frozen: "+problem.String(), problem.Hint))
	}
	m := it.Current
	if m == nil {
		return why, nil
	}
	var sub *mission.Subtask
	if why.State = m.State; ref.Subtask != "" {
		if sub, err = findSubtask(m, ref.Subtask); err != nil {
			return nil, err
		}
		why.Subtask, why.State = sub.ID, sub.State
	}
	if !it.Invalid() && (it.Dirty() || len(mission.Advance(m, m, c.env(s, ""))) > 0) {
		if held := c.held(s); held != nil {
			why.Reasons = append(why.Reasons, reason("", "held", "its last change is not acted on: "+held.Message, held.Hint))
		} else if c.ws.Daemon() == nil {
			why.Reasons = append(why.Reasons, reason("", "no-daemon", "its last change is not acted on, as no daemon is running", `run "mision reconcile" once, or "mision serve"`))
		}
	}
	why.Reasons = append(why.Reasons, s.obstacles(m, sub)...)
	return why, nil
}

// obstacles lists the reasons of one subtask or, with none, of a mission and of those of its subtasks that come next.
func (s *Survey) obstacles(m *mission.Mission, only *mission.Subtask) (reasons []Reason) {
	if only != nil {
		return s.subtaskReasons(m, only)
	}
	if !m.State.Open() {
		return nil
	}
	own := s.Board.Obstacles(m, nil)
	for _, o := range own {
		reasons = append(reasons, Reason{Obstacle: o})
	}
	if m.Active() && len(m.Subtasks) == 0 && !m.StartedAt.IsZero() {
		reasons = append(reasons, reason("", "no-subtasks", "it has no subtasks", fmt.Sprintf("add one: mision task add %s NAME", m.ID)))
	}
	for i := 0; m.Active() && i < len(m.Subtasks); i++ {
		reasons = append(reasons, slices.DeleteFunc(s.subtaskReasons(m, &m.Subtasks[i]), func(r Reason) bool {
			// Waiting for a sibling is the normal course, and the sibling has its own line.
			return slices.Contains(own, r.Obstacle) || r.Code == "dependency" && strings.Contains(r.Reason, " "+string(m.ID)+"/")
		})...)
	}
	return reasons
}

func (s *Survey) subtaskReasons(m *mission.Mission, sub *mission.Subtask) (reasons []Reason) {
	ref := mission.Ref{Mission: m.ID, Subtask: sub.ID}
	assignee, _ := s.Member(cmp.Or(sub.StartedBy, sub.Assignee, "someone"))
	switch sub.State {
	case mission.Blocked:
		return []Reason{reason(sub.ID, "blocked", "it is blocked: "+cmp.Or(sub.Block, "no reason was given"), fmt.Sprintf("when it is resolved: mision task unblock %s", ref))}
	case mission.InProgress:
		return []Reason{reason(sub.ID, "working", assignee+" is working on it", fmt.Sprintf(`when it is done: mision task done %s --result "…"`, ref))}
	case mission.Pending:
		for _, o := range s.Board.Obstacles(m, sub) {
			reasons = append(reasons, Reason{sub.ID, o})
		}
		if s.Board.Ready(m, sub) {
			return []Reason{reason(sub.ID, "ready", fmt.Sprintf("it is ready, and waits for %s to take it", assignee), fmt.Sprintf("take it: mision task start %s", ref))}
		}
	case mission.Completed, mission.Cancelled:
	}
	return reasons
}

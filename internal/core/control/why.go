package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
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
	why.State = m.State
	if ref.Subtask != "" {
		sub, err = findSubtask(m, ref.Subtask)
		if err != nil {
			return nil, err
		}
		why.Subtask, why.State = sub.ID, sub.State
	}
	if !it.Invalid() && (it.Dirty() || len(mission.Advance(m, m, s.env(""))) > 0) {
		if held := s.held(); held != nil {
			why.Reasons = append(why.Reasons, reason("", "held", "its last change is not acted on: "+held.Message, held.Hint))
		} else if c.ws.Daemon() == nil {
			why.Reasons = append(why.Reasons, reason("", "no-daemon",
				"its last change is not acted on, as no daemon is running", `run "mision reconcile" once, or "mision serve"`))
		}
	}
	for _, r := range s.obstacles(m, sub) {
		why.Reasons = append(why.Reasons, r)
		if r.Code == "ready" {
			why.Reasons = append(why.Reasons, s.queueReasons(m, m.Subtask(r.Subtask))...)
			waits, err := c.dispatchReasons(ctx, s, m, m.Subtask(r.Subtask))
			for i, wait := range waits {
				waits[i].Hint = c.remedy(s, wait.Code, wait.Hint)
			}
			why.Reasons = append(why.Reasons, waits...)
			if err != nil {
				return nil, err
			}
		} else if r.Code == "working" {
			why.Reasons = append(why.Reasons, c.orphanReasons(s, m.Subtask(r.Subtask))...)
			why.Reasons = append(why.Reasons, c.workerReasons(s, m, m.Subtask(r.Subtask))...)
		}
	}
	boxes, err := s.readBoxes(workspace.MessagesDirOf(it.Path))
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			if q := wait.Question; sub == nil || q.Subtask == sub.ID {
				why.Reasons = append(why.Reasons,
					reason(q.Subtask, "question", fmt.Sprintf("%s waits for %s to answer: %s", q.From, q.To, q.Gist()), replyHint(q)))
			}
		}
	}
	return why, err
}

// queueReasons say what a ready subtask's assignee is doing, or will do, first.
func (s *Survey) queueReasons(m *mission.Mission, sub *mission.Subtask) (reasons []Reason) {
	who, _ := s.Member(sub.Assignee)
	if who == "" {
		return nil
	}
	assigned := s.assignedTo(who)
	for _, it := range s.Items {
		for i := 0; it.Current != nil && reasons == nil && i < len(it.Current.Subtasks); i++ {
			if other := &it.Current.Subtasks[i]; other.State == mission.InProgress &&
				assigned(mission.Subtask{Assignee: cmp.Or(other.StartedBy, other.Assignee)}) {
				reasons = append(reasons, reason(sub.ID, "busy", fmt.Sprintf("%s is busy with %s/%s", who, it.ID(), other.ID),
					fmt.Sprintf("wait, or give it to another: mision task assign %s/%s NAME", m.ID, sub.ID)))
			}
		}
	}
	if ready := s.Ready(who); len(ready) > 0 && ready[0].Mission != m.ID {
		reasons = append(reasons,
			reason(sub.ID, "queued", fmt.Sprintf("%s has %s first, by priority, deadline and age", who, ready[0].Ref()),
				fmt.Sprintf("wait, or move it up: mision set %s prioridad critica", m.ID)))
	}
	return reasons
}

// obstacles lists the reasons of one subtask or, with none, of a mission and of those of its subtasks that come next.
func (s *Survey) obstacles(m *mission.Mission, only *mission.Subtask) (reasons []Reason) {
	if only != nil {
		return s.subtaskReasons(m, only)
	}
	if m.AwaitsMerge() {
		return []Reason{reason("", "awaiting-merge", withCaveats("its work awaits merge, on the branch "+m.ID.Branch(), m),
			fmt.Sprintf(`see it with "mision diff %s"`, m.ID))}
	}
	if !m.State.Open() {
		return nil
	}
	own := s.Board.Obstacles(m, nil)
	for _, o := range own {
		reasons = append(reasons, Reason{Obstacle: o})
	}
	if m.Active() && len(m.Subtasks) == 0 && !m.StartedAt.IsZero() {
		reasons = append(reasons,
			reason("", "no-subtasks", "it has no subtasks", fmt.Sprintf("add one: mision task add %s NAME", m.ID)))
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
		block, hint := cmp.Or(sub.Block,
			"no reason was given"), fmt.Sprintf(`when it is resolved: mision task unblock %s --note "…"`, ref)
		reasons = []Reason{reason(sub.ID, "blocked", "it is blocked: "+block, hint)}
		if remedy := s.remedy(m, sub); remedy.Agent == "" && m.Active() {
			owner, _ := s.Member(cmp.Or(m.Responsible(), "a person"))
			reasons = append(reasons,
				reason(sub.ID, AlertEscalated, fmt.Sprintf("it waits for %s, as %s: %s", owner, remedy.Why, block), hint))
		}
	case mission.InProgress:
		text, expiry := assignee+" is working on it", s.ClaimExpiry(sub)
		if !expiry.IsZero() {
			text += ", until " + s.when(expiry) + " at most"
		}
		reasons = []Reason{reason(sub.ID, "working", text,
			fmt.Sprintf(`when it is done: mision task done %s --result "…"`, ref))}
		if limit := s.AttemptDeadline(sub); !limit.IsZero() && !limit.After(s.Board.Now) {
			hint := fmt.Sprintf("ask for news, or return it to the queue: mision task reopen %s", ref)
			if !expiry.IsZero() {
				hint = `the next pass takes it back: run "mision reconcile" once, or "mision serve"`
			}
			reasons = append(reasons, reason(sub.ID, "stalled", fmt.Sprintf("%s has had it since %s, and the limit is %s",
				assignee, s.when(sub.StartedAt), mission.FormatDuration(s.Config.Timeouts.Attempt)), hint))
		}
	case mission.Pending:
		for _, o := range s.Board.Obstacles(m, sub) {
			reasons = append(reasons, Reason{sub.ID, o})
		}
		if s.Board.Ready(m, sub) {
			return []Reason{reason(sub.ID, "ready", fmt.Sprintf("it is ready, and waits for %s to take it", assignee),
				fmt.Sprintf("take it: mision task start %s", ref))}
		}
	case mission.Completed, mission.Cancelled:
	}
	return reasons
}

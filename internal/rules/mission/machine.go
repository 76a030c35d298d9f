package mission

import (
	"fmt"
	"time"

	"control-mision/internal/rules/agent"
)

// A Step is one commit: a transition, and the mission after it.
type Step struct {
	Transition
	Actor string
	// Summary is the subject of a step that changes no state.
	Summary string
	// Reason is the commit's body.
	Reason string
	After  *Mission
	// Due is set on a step that a timer caused. It is the same in every clone.
	Due time.Time
}

// Env is all that the rules depend on beside the mission.
type Env struct {
	*Rules
	Board *Board
	Now   time.Time
	// Horizon is set in a clone that knows what the others did only up to that time. No later timeout fires.
	Horizon *time.Time
	// Actor is who gave the command or made the edit.
	Actor string
	// Typing is set until the file has been quiet for a while: defaults wait.
	Typing bool
	// Reshaping is set while subtasks are being added or removed: completion waits too.
	Reshaping bool
}

// A Machine takes a mission through commands and rules, and records each step.
type Machine struct {
	Env
	m     *Mission
	last  *Mission // as of the last step
	steps []Step
	// reviving is set from a cancelled version until its subtasks are reopened.
	reviving bool
	// counting is set once an agent has unblocked or reopened something: only a person renews the retries.
	counting bool
	// due is set while the steps are those of a timer.
	due time.Time
}

// NewMachine starts from a version, which it never changes.
func NewMachine(m *Mission, env Env) *Machine {
	env.Now = env.Now.UTC().Truncate(time.Second)
	env.Board.Now = env.Now
	return &Machine{Env: env, m: m.Clone(), last: m, reviving: m.State == Cancelled}
}

// Steps returns what has happened so far.
func (mc *Machine) Steps() []Step { return mc.steps }

// Mission returns the version after the last step.
func (mc *Machine) Mission() *Mission { return mc.last }

func (mc *Machine) ref(sub SubtaskID) Ref { return Ref{mc.m.ID, sub} }

func (mc *Machine) load() agent.Load { return mc.Board.Load(mc.Rules) }

// record closes a step. Stamps and the mission's own defaults ride along with it.
func (mc *Machine) record(step Step) {
	mc.stamp()
	mc.fill()
	mc.last = mc.m.Clone()
	step.After, step.Due = mc.last, mc.due
	mc.steps = append(mc.steps, step)
}

func (mc *Machine) move(to State, actor, reason string) {
	t := transition("", mc.m.State, to)
	mc.m.State = to
	mc.record(Step{Transition: t, Actor: actor, Reason: reason})
}

func (mc *Machine) moveSubtask(s *Subtask, to State, actor, reason string) {
	mc.moveAs(transition(s.ID, s.State, to).Event, s, to, Step{Actor: actor, Reason: reason})
}

// moveAs is for a change of state whose event says more than its states do.
func (mc *Machine) moveAs(event Event, s *Subtask, to State, step Step) {
	step.Transition = Transition{s.ID, event, s.State, to}
	s.State, s.Implicit = to, 0
	mc.record(step)
}

// maxCascade is how many subtasks get a commit each when their mission moves them all.
// Every commit holds the whole file, so the cost grows as the square.
const maxCascade = 50

// cascade moves the subtasks for which target gives a state.
func (mc *Machine) cascade(event Event, reason string, target func(*Subtask) State) {
	var moved []*Subtask
	var to []State
	for i := range mc.m.Subtasks {
		if state := target(&mc.m.Subtasks[i]); state != "" {
			moved, to = append(moved, &mc.m.Subtasks[i]), append(to, state)
		}
	}
	for i, s := range moved {
		if len(moved) <= maxCascade {
			mc.moveSubtask(s, to[i], mc.Coordinator(), reason)
		}
		s.State, s.Implicit = to[i], 0
	}
	if len(moved) > maxCascade {
		mc.record(Step{
			Transition: Transition{Event: event}, Actor: mc.Coordinator(), Summary: fmt.Sprintf("%s %d subtasks",
				event, len(moved)), Reason: reason,
		})
	}
}

// stamp makes the times agree with the states.
func (mc *Machine) stamp() {
	m := mc.m
	m.Status.stamp(mc.Now)
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		cancelledAt := s.CancelledAt
		mc.stampAttempts(s)
		s.Status.stamp(mc.Now)
		if s.State == Pending {
			s.StartedBy = ""
		}
		// Those cancelled with their mission get no stamp, and so are known when it is reopened.
		if s.State == Cancelled && (m.State == Cancelled || mc.reviving) {
			s.CancelledAt = cancelledAt
		}
	}
	if m.State == Blocked && m.StartedAt.IsZero() {
		m.StartedAt = mc.Now
	}
}

func (s *Status) stamp(now time.Time) {
	keep := func(t *time.Time, wanted bool) {
		if !wanted {
			*t = time.Time{}
		} else if t.IsZero() {
			*t = now
		}
	}
	// A reason typed ahead of the state stays; that of a block which has ended is in the history.
	if s.State != Blocked && !s.BlockedAt.IsZero() {
		s.Block = ""
	}
	if s.State == Pending || s.State == InProgress {
		keep(&s.StartedAt, s.State == InProgress)
	}
	keep(&s.BlockedAt, s.State == Blocked)
	keep(&s.CompletedAt, s.State == Completed)
	keep(&s.CancelledAt, s.State == Cancelled)
}

// fill writes the mission's own defaults.
func (mc *Machine) fill() {
	m := mc.m
	if m.Draft {
		return
	}
	if m.Implicit&implicitPriority != 0 {
		mc.takePriority()
	}
	m.Implicit &= implicitDescription
	if m.CreatedBy == "" {
		m.CreatedBy = mc.Actor
	}
	if m.CreatedAt.IsZero() {
		m.CreatedAt = mc.Now
	}
}

func (mc *Machine) takePriority() {
	if t := mc.Workflow(mc.m.Workflow); t != nil && t.Priority != "" && mc.m.Priority == Medium {
		mc.m.Priority = t.Priority
	}
}

func (mc *Machine) changed() bool {
	if !missionKeys.identical(mc.last, mc.m) || len(mc.last.Subtasks) != len(mc.m.Subtasks) {
		return true
	}
	for i := range mc.m.Subtasks {
		if !subtaskKeys.identical(&mc.last.Subtasks[i], &mc.m.Subtasks[i]) {
			return true
		}
	}
	return false
}

package mission

import (
	"cmp"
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
	// SyncedUntil is set in a clone that knows what the others did only up to that time. No later timeout fires.
	SyncedUntil *time.Time
	// Actor is who gave the command or made the edit.
	Actor string
	// Typing is set until the file has been quiet for a while: defaults wait.
	Typing bool
	// Reshaping is set while subtasks are being added or removed: completion waits too.
	Reshaping bool
}

// A stepBuilder holds the working copy of a mission, and turns changes to it into steps. Machine, advancer,
// escalator, PlanEditor, RunRecorder and PullRequest share one, so their steps form one sequence.
type stepBuilder struct {
	Env
	// m is the working copy, and last is the mission as of the last step.
	m, last *Mission
	steps   []Step
	// reviving is set from a cancelled version until its subtasks are reopened.
	reviving bool
	// counting is set once an agent has unblocked or reopened something, since only a person resets the retries.
	counting bool
	// due is set while the steps are those of a timer.
	due time.Time
}

func (b *stepBuilder) ref(sub SubtaskID) Ref { return Ref{b.m.ID, sub} }

func (b *stepBuilder) load() agent.Load { return b.Board.Load(b.Rules) }

// record closes a step. Stamps and the mission's own defaults ride along with it.
func (b *stepBuilder) record(step Step) {
	b.stamp()
	b.fill()
	b.last = b.m.Clone()
	step.After, step.Due = b.last, b.due
	b.steps = append(b.steps, step)
}

func (b *stepBuilder) move(to State, actor, reason string) {
	t := NewTransition("", b.m.State, to)
	b.m.State = to
	b.record(Step{Transition: t, Actor: actor, Reason: reason})
}

func (b *stepBuilder) moveSubtask(s *Subtask, to State, actor, reason string) {
	b.moveAs(NewTransition(s.ID, s.State, to).Event, s, to, Step{Actor: actor, Reason: reason})
}

// moveAs is for a change of state whose event says more than its states do.
func (b *stepBuilder) moveAs(event Event, s *Subtask, to State, step Step) {
	step.Transition = Transition{s.ID, event, s.State, to}
	s.State, s.Implicit = to, 0
	b.record(step)
}

// fill writes the mission's own defaults.
func (b *stepBuilder) fill() {
	m := b.m
	if m.Draft {
		return
	}
	if m.Implicit&implicitPriority != 0 {
		b.takePriority()
	}
	m.Implicit &= implicitDescription
	if m.CreatedBy == "" {
		m.CreatedBy = b.Actor
	}
	if m.CreatedAt.IsZero() {
		m.CreatedAt = b.Now
	}
}

func (b *stepBuilder) takePriority() {
	if t := b.Workflow(b.m.Workflow); t != nil && t.Priority != "" && b.m.Priority == Medium {
		b.m.Priority = t.Priority
	}
}

func (b *stepBuilder) changed() bool {
	if !KeyTable.identical(b.last, b.m) || len(b.last.Subtasks) != len(b.m.Subtasks) {
		return true
	}
	for i := range b.m.Subtasks {
		if !SubtaskKeyTable.identical(&b.last.Subtasks[i], &b.m.Subtasks[i]) {
			return true
		}
	}
	return false
}

// resumed is the state after a block: a person keeps their work, an agent's goes back to the queue.
func (b *stepBuilder) resumed(s *Subtask) State {
	if !s.StartedAt.IsZero() && b.Agents.Named(s.StartedBy) == nil {
		return InProgress
	}
	return Pending
}

func (b *stepBuilder) freeID(name string) SubtaskID {
	taken := map[SubtaskID]int{}
	for i := range b.m.Subtasks {
		taken[b.m.Subtasks[i].ID] = 0
	}
	return NewSubtaskID(name, taken)
}

func (b *stepBuilder) startable(sub SubtaskID) error {
	s := b.m.Subtask(sub)
	if s.State == InProgress {
		return Refuse("take another: mision task next", "%s was already started by %s",
			b.ref(sub), cmp.Or(s.StartedBy, s.Assignee, "hand")).lost()
	}
	if s.State != Pending {
		return b.wrongTaskState(s)
	}
	if obstacles := b.Board.Obstacles(b.m, s); len(obstacles) > 0 &&
		(obstacles[0].Code != codeBackoff || b.IsAgent(b.Actor)) {
		return Refuse(obstacles[0].Hint, "%s is not ready: %s", b.ref(sub), obstacles[0].Reason)
	}
	return nil
}

// blockTask blocks a subtask of an active mission. An empty kind is a block that only a person resolves.
func (b *stepBuilder) blockTask(sub SubtaskID, reason string, kind BlockKind) error {
	s := b.m.Subtask(sub)
	reason = Clean(reason)
	switch {
	case reason == "":
		return Refuse("say why with --reason", "a block needs a reason")
	case s.State != Pending && s.State != InProgress:
		return b.wrongTaskState(s)
	case !b.m.Active():
		return b.remedy()
	}
	s.Block, s.BlockKind = reason, kind
	b.moveSubtask(s, Blocked, b.Actor, reason)
	return nil
}

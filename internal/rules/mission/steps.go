package mission

import (
	"cmp"
	"time"

	"control-mision/internal/rules/agent"
)

// A Step is one change to a mission, which becomes one commit.
type Step struct {
	Transition
	Actor string
	// ByEditor is set in place of Actor when the step is that of whoever last edited the file, as by ticking a box.
	ByEditor bool
	// Summary is the subject of a step that changes no state.
	Summary string
	// Reason is the commit's body.
	Reason string
	// After is the mission as the step leaves it.
	After *Mission
	// Due is the time of the timer that caused the step, if one did. It is the same in every clone.
	Due time.Time
}

// Env holds what the rules depend on, other than the mission itself.
type Env struct {
	*Rules
	Board *Board
	Now   time.Time
	// SyncedUntil is set in a clone that has the other clones' commits only up to that time. No later timeout fires.
	SyncedUntil *time.Time
	// Actor is who gave the command or made the edit.
	Actor string
	// Typing is set until the file has been left unchanged for a while. Until then, defaults are not written.
	Typing bool
	// Reshaping is set while a person is adding or removing subtasks. Until then, the mission is not completed.
	Reshaping bool
	// Pulled is the mission's version at the last pass, if commits made elsewhere have changed it since.
	Pulled *Mission
}

// A stepBuilder holds the working copy of a mission, and turns changes to it into steps. Machine, advancer,
// escalator, PlanEditor, RunRecorder and PullRequest share one, so their steps form one sequence.
type stepBuilder struct {
	Env
	// m is the working copy, first is the version that it started from, and last is the mission as of the last step.
	m, first, last *Mission
	steps          []Step
	// reopening is set from a cancelled version until its subtasks are reopened.
	reopening bool
	// keepRetries is set once an agent has unblocked or reopened something, since only a person resets the retries.
	keepRetries bool
	// due is set while the steps are those of a timer.
	due time.Time
	// priorityChosen is set for a new mission that was given its priority, which its workflow then leaves alone.
	priorityChosen bool
	// rewritten is set once the actor has changed the markdown, which makes them its editor.
	rewritten bool
}

func (b *stepBuilder) ref(sub SubtaskID) Ref { return Ref{b.m.ID, sub} }

func (b *stepBuilder) load() agent.Load { return b.Board.Load(b.Rules) }

func (b *stepBuilder) assigner() *Assigner { return b.NewAssigner(b.m, b.load) }

// record appends a step for the changes made since the last one. It adds the timestamps and the mission's defaults.
func (b *stepBuilder) record(step Step) {
	b.updateTimestamps()
	b.fillDefaults()
	b.markBoxes(b.last)
	b.last = b.m.Clone()
	if step.ByEditor && b.rewritten {
		step.ByEditor, step.Actor = false, b.Actor
	}
	step.After = b.last
	step.Due = b.due
	b.steps = append(b.steps, step)
}

// move changes the mission's state, and records it.
func (b *stepBuilder) move(to State, actor, reason string) {
	t := NewTransition("", b.m.State, to)
	b.m.State = to
	b.record(Step{Transition: t, Actor: actor, Reason: reason})
}

// moveSubtask changes a subtask's state, and records it.
func (b *stepBuilder) moveSubtask(s *Subtask, to State, actor, reason string) {
	b.moveAs(NewTransition(s.ID, s.State, to).Event, s, to, Step{Actor: actor, Reason: reason})
}

// moveAs is moveSubtask with an event that the two states do not imply, such as a retry.
func (b *stepBuilder) moveAs(event Event, s *Subtask, to State, step Step) {
	step.Transition = Transition{s.ID, event, s.State, to}
	s.setState(to)
	b.record(step)
}

// fillDefaults sets the mission's defaults, and marks them to be written in its file.
func (b *stepBuilder) fillDefaults() {
	m := b.m
	if m.Draft {
		return
	}
	if m.Implicit&implicitPriority != 0 {
		b.useWorkflowPriority()
	}
	m.Implicit &= implicitDescription
	if m.CreatedBy == "" {
		m.CreatedBy = b.Actor
	}
	if m.CreatedAt.IsZero() {
		m.CreatedAt = b.Now
	}
}

// useWorkflowPriority replaces the default priority with the workflow's, if it has one.
func (b *stepBuilder) useWorkflowPriority() {
	if t := b.Workflow(b.m.Workflow); t != nil && t.Priority != "" && b.m.Priority == Medium && !b.priorityChosen {
		b.m.Priority = t.Priority
	}
}

// changed reports whether the working copy differs from the last step.
func (b *stepBuilder) changed() bool {
	if !KeyTable.identical(b.last, b.m) || len(b.last.Subtasks) != len(b.m.Subtasks) || b.last.Body != b.m.Body {
		return true
	}
	for i := range b.m.Subtasks {
		if !SubtaskKeyTable.identical(&b.last.Subtasks[i], &b.m.Subtasks[i]) {
			return true
		}
	}
	return false
}

// stateAfterBlock returns a subtask's state after a block: a person keeps their work, and an agent's goes back to the queue.
func (b *stepBuilder) stateAfterBlock(s *Subtask) State {
	if !s.StartedAt.IsZero() && b.Agents.Named(s.StartedBy) == nil {
		return InProgress
	}
	return Pending
}

// freeID makes, from a name, an id that no subtask has.
func (b *stepBuilder) freeID(name string) SubtaskID {
	return NewSubtaskID(b.idStem(name), b.m.SubtasksByID())
}

// checkStartable refuses to start a subtask that is not ready. A person need not wait for the backoff after a failure.
func (b *stepBuilder) checkStartable(sub SubtaskID) error {
	s := b.m.Subtask(sub)
	if s.State == InProgress {
		return Refuse("take another: mision task next", "%s was already started by %s",
			b.ref(sub), cmp.Or(s.StartedBy, s.Assignee, "hand")).lost()
	}
	if s.State != Pending {
		return b.wrongTaskState(s)
	}
	obstacles := b.Board.Obstacles(b.m, s)
	if len(obstacles) > 0 && (obstacles[0].Code != codeBackoff || b.IsAgent(b.Actor)) {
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
		return b.wrongMissionState()
	}
	s.Block, s.BlockKind = reason, kind
	b.moveSubtask(s, Blocked, b.Actor, reason)
	return nil
}

package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Advance returns the automatic steps that follow from a mission's change from prev, which is nil for a new mission.
// Advancing its own result gives no step.
func Advance(prev, cur *Mission, env Env) []Step {
	mc := NewMachine(cur, env)
	mc.Follow(prev)
	return mc.steps
}

// NeedsPreviousVersion reports whether the steps that follow from this version depend on the one before it.
func (m *Mission) NeedsPreviousVersion() bool {
	if m.Draft || m.Repeat != "" {
		return false
	}
	stateDisagrees := m.State == Blocked && !m.HasBlock() || m.State == InProgress && m.HasBlock()
	return stateDisagrees || m.Active() && len(m.Subtasks) == 0
}

// An advancer takes the steps that follow by themselves from a change: approving, decomposing, assigning, timing out,
// and deriving the mission's state from its subtasks.
type advancer struct{ *stepBuilder }

// follow applies every rule once, in order.
func (adv advancer) follow(prev *Mission) {
	if adv.m.Draft {
		return
	}
	if prev != nil && adv.m.CreatedAt.IsZero() && !prev.CreatedAt.IsZero() {
		adv.m.CreatedAt = prev.CreatedAt
		adv.m.CreatedBy = cmp.Or(adv.m.CreatedBy, prev.CreatedBy)
	}
	if adv.m.Repeat != "" {
		adv.followTemplate(prev)
		return
	}
	// These describe what was typed, so they are all worked out before any rule changes the mission.
	var (
		m            = adv.m
		approved     = prev == nil || prev.State == Pending || prev.State == Cancelled && prev.StartedAt.IsZero()
		neverStarted = m.StartedAt.IsZero() && (prev == nil || len(prev.Subtasks) == 0)
		reopened     = m.State != Cancelled && (!m.CancelledAt.IsZero() || prev != nil && prev.State == Cancelled)
		paused       = m.State == Blocked && (prev == nil || prev.State != Blocked)
		unblocked    = m.State == InProgress && prev != nil && prev.State == Blocked
	)
	if reopened && m.State != Completed {
		adv.reopenSubtasks()
	}
	adv.reopening = false
	if paused && m.Block == "" && m.Count(Blocked) == 0 {
		m.Block = adv.Localize("Blocked by hand.")
	}
	if unblocked {
		adv.clearBlocks(prev)
	}
	autoApproved := adv.autoApprove()
	starts := autoApproved || m.Active() && (approved || neverStarted)
	if starts {
		adv.decompose()
	}
	adv.followList(prev, m.Active() && adv.first.StartedAt.IsZero())
	// A tick may have begun a mission that was planned before its approval.
	if m.State == Pending && adv.autoApprove() || starts {
		adv.assign()
	}
	if !adv.Typing {
		adv.assign()
	}
	if !adv.Typing {
		adv.stopReassignedRuns()
	}
	adv.expireClaims()
	escalator(adv).resolveBlocks()
	adv.blockEmptyPlan()
	adv.deriveState()
	adv.recordDefaults()
}

// reopenSubtasks reopens the subtasks that were cancelled with the mission. If every subtask was cancelled on its own,
// it reopens them all.
func (adv advancer) reopenSubtasks() {
	adv.reopening = true
	all := adv.m.Count(Cancelled) == len(adv.m.Subtasks) &&
		!slices.ContainsFunc(adv.m.Subtasks, func(s Subtask) bool { return s.CancelledWithMission() })
	adv.cascade(Reopen, "The mission was reopened.", func(s *Subtask) State {
		if all || s.CancelledWithMission() {
			return Pending
		}
		return ""
	})
}

// clearBlocks clears the blocks that prev had. A block that was typed in the same save stays.
func (adv advancer) clearBlocks(prev *Mission) {
	newBlock := adv.m.Block
	if newBlock == prev.Block {
		newBlock = ""
	}
	adv.m.Status.updateTimestamps(adv.Now)
	adv.m.Block = newBlock
	before := prev.SubtasksByID()
	adv.cascade(Unblock, adv.Localize("The mission was unblocked."), func(s *Subtask) State {
		if old := before[s.ID]; s.State == Blocked && old != nil && old.State == Blocked {
			return adv.stateAfterBlock(s)
		}
		return ""
	})
}

// autoApprove approves a pending mission that needs no person's approval, and reports whether it did.
func (adv advancer) autoApprove() bool {
	if adv.m.State != Pending {
		return false
	}
	var reason string
	t := adv.Workflow(adv.m.Workflow)
	switch {
	case adv.m.Count(InProgress, Completed) > 0:
		reason = "Work on a subtask has begun."
	case t != nil && t.AutoApproval:
		reason = fmt.Sprintf("The workflow %s needs no approval.", t.Name)
	case adv.Config.AutoApproval && !adv.Typing:
		reason = "The config has approval: auto."
	default:
		return false
	}
	adv.useWorkflowPriority()
	adv.move(InProgress, adv.Coordinator(), reason)
	return true
}

// decompose gives subtasks to a mission that has none: a planning subtask, or those of its checklist or workflow.
func (adv advancer) decompose() {
	m := adv.m
	adv.useWorkflowPriority()
	if len(m.Subtasks) > 0 {
		return
	}
	if !adv.WantsPlan(m) {
		PlanEditor(adv).addOutline("")
		return
	}
	m.Subtasks = []Subtask{PlanEditor(adv).planningSubtask("plan", PlanWhole, "")}
	adv.record(Step{
		Transition: Transition{Subtask: m.Subtasks[0].ID, Event: Assign}, Actor: adv.Coordinator(),
		Summary: "assign to " + adv.Coordinator(),
		Reason:  "A model is enabled and the mission names no workflow, so it is planned first.",
	})
}

// assign gives a type and an assignee to each subtask that lacks them, in one step.
func (adv advancer) assign() {
	var assigned []string
	var last *Subtask
	assigner := adv.assigner()
	for i := range adv.m.Subtasks {
		s := &adv.m.Subtasks[i]
		s.Implicit = 0
		if adv.m.State == Cancelled {
			continue
		}
		gotAssignee := assigner.AssignDefaults(s)
		if gotAssignee {
			assigned = append(assigned, fmt.Sprintf("- %s: %s", s.ID, s.Assignee))
			last = s
		}
	}
	step := Step{Transition: Transition{Event: Assign}, Actor: adv.Coordinator()}
	switch len(assigned) {
	case 0:
		return
	case 1:
		step.Subtask = last.ID
		step.Summary = "assign to " + last.Assignee
	default:
		step.Summary = "assign " + Plural(len(assigned), "subtask")
		step.Reason = strings.Join(assigned, "\n")
	}
	adv.record(step)
}

// deriveState moves the mission to the state that its subtasks imply, one transition at a time.
func (adv advancer) deriveState() {
	m := adv.m
	for {
		open := m.OpenSubtasks()
		blocked := m.HasBlock()
		closed := open == 0 && len(m.Subtasks) > 0 && !adv.Reshaping
		var to State
		var reason string
		switch {
		case m.State == Cancelled:
			adv.cascade(Cancel, "The mission was cancelled.", func(s *Subtask) State {
				if s.State.Open() {
					return Cancelled
				}
				return ""
			})
			return
		case m.State == Completed && open > 0:
			to, reason = InProgress, "A subtask was added or reopened."
		case m.State.Open() && closed && m.Count(Completed) == 0:
			to, reason = Cancelled, "Every subtask is cancelled."
		case m.State == InProgress && blocked:
			to, reason = Blocked, m.BlockReason()
		case m.Active() && closed && !blocked:
			to, reason = Completed, "Every subtask is completed or cancelled."
		case m.State == Blocked && !blocked:
			to, reason = InProgress, "No block is left."
		default:
			return
		}
		adv.updateTimestamps() // the subtasks' times come before the mission's
		adv.move(to, adv.Coordinator(), reason)
	}
}

// recordDefaults records a step for the timestamps and defaults that no other step included.
func (adv advancer) recordDefaults() {
	summary := "fill in the defaults"
	before := adv.m.Clone()
	adv.updateTimestamps()
	if !SameStamps(before, adv.m) {
		summary = "record the times"
	}
	if !slices.EqualFunc(adv.last.Subtasks, adv.m.Subtasks, func(old, s Subtask) bool { return old.Item == s.Item }) {
		summary = "follow the checklist"
	}
	if adv.m.Body != adv.last.Body {
		summary = "update the checklist"
	}
	if !adv.Typing {
		adv.fillDefaults()
	}
	if adv.changed() {
		adv.record(Step{Transition: Transition{Event: Edit}, Actor: adv.Coordinator(), Summary: summary})
	}
}

// maxCascade is how many subtasks get a commit each when their mission moves them all. Past it they share one: every
// commit holds the whole file, so the cost would grow quadratically.
const maxCascade = 50

// cascade moves each subtask to the state that target returns for it. An empty state leaves it as it is.
func (adv advancer) cascade(event Event, reason string, target func(*Subtask) State) {
	var moved []*Subtask
	var to []State
	for i := range adv.m.Subtasks {
		if state := target(&adv.m.Subtasks[i]); state != "" {
			moved = append(moved, &adv.m.Subtasks[i])
			to = append(to, state)
		}
	}
	for i, s := range moved {
		if len(moved) <= maxCascade {
			adv.moveSubtask(s, to[i], adv.Coordinator(), reason)
		}
		s.setState(to[i])
	}
	if len(moved) > maxCascade {
		adv.record(Step{
			Transition: Transition{Event: event}, Actor: adv.Coordinator(),
			Summary: fmt.Sprintf("%s %d subtasks", event, len(moved)), Reason: reason,
		})
	}
}

// followTemplate is follow for a recurring mission. When its schedule is changed or resumed, periods count from now, so
// that no missions are created for the past.
func (adv advancer) followTemplate(prev *Mission) {
	restarted := !adv.m.CancelledAt.IsZero() || prev != nil && (prev.Repeat != adv.m.Repeat || !prev.IsActiveTemplate())
	if restarted && adv.m.IsActiveTemplate() {
		adv.m.RepeatedAt = adv.Now
	}
	adv.recordDefaults()
}

// expireClaims fails the claims that have timed out. Each step is dated at the timeout and not now, so that every clone
// writes the same.
func (adv advancer) expireClaims() {
	now, limit := adv.Now, adv.Now
	if adv.SyncedUntil != nil && adv.SyncedUntil.Before(now) {
		limit = *adv.SyncedUntil
	}
	for i := 0; adv.m.Active() && i < len(adv.m.Subtasks); i++ {
		s := &adv.m.Subtasks[i]
		if due := adv.ClaimExpiry(s); !due.IsZero() && !due.After(limit) {
			adv.updateTimestamps() // other changes are dated now, and not at the timeout
			adv.Now, adv.due = due, due
			adv.fail(s, adv.Coordinator(), adv.Localize("%s did not finish within %s.",
				s.StartedBy, FormatDuration(adv.Config.Timeouts.Attempt)))
			adv.Now = now
		}
	}
}

// blockEmptyPlan blocks a completed planning subtask whose steps were reverted or deleted. Otherwise the mission would
// count as done.
func (adv advancer) blockEmptyPlan() {
	m := adv.m
	if m.Active() && !adv.Reshaping && len(m.Subtasks) == 1 && m.Subtasks[0].Plans != "" &&
		m.Subtasks[0].State == Completed {
		s := &m.Subtasks[0]
		s.Result = ""
		s.Rounds = 0
		s.Block = adv.Localize("The plan has no steps. Apply another, or unblock me to plan again.")
		adv.moveSubtask(s, Blocked, adv.Coordinator(), s.Block)
	}
}

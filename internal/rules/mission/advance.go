package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Advance returns the steps that follow from a mission's change from prev,
// which is nil for a new one. Advancing its own result gives no step.
func Advance(prev, cur *Mission, env Env) []Step {
	mc := NewMachine(cur, env)
	mc.Follow(prev)
	return mc.steps
}

// NeedsPreviousVersion reports whether what follows from a version depends on the one before it.
func (m *Mission) NeedsPreviousVersion() bool {
	blocked := m.Block != "" || m.Count(Blocked) > 0
	return !m.Draft && m.Repeat == "" && (m.State == Blocked && !blocked || m.State == InProgress && blocked ||
		m.Active() && len(m.Subtasks) == 0)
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
		adv.m.CreatedAt, adv.m.CreatedBy = prev.CreatedAt, cmp.Or(adv.m.CreatedBy, prev.CreatedBy)
	}
	if adv.m.Repeat != "" {
		adv.followTemplate(prev)
		return
	}
	// Each of these asks what was typed, so all are asked before any acts.
	var (
		m         = adv.m
		approved  = prev == nil || prev.State == Pending || prev.State == Cancelled && prev.StartedAt.IsZero()
		unstamped = m.StartedAt.IsZero() && (prev == nil || len(prev.Subtasks) == 0)
		revived   = m.State != Cancelled && (!m.CancelledAt.IsZero() || prev != nil && prev.State == Cancelled)
		paused    = m.State == Blocked && (prev == nil || prev.State != Blocked)
		released  = m.State == InProgress && prev != nil && prev.State == Blocked
	)
	if revived && m.State != Completed {
		adv.reviveSubtasks()
	}
	adv.reviving = false
	if paused && m.Block == "" && m.Count(Blocked) == 0 {
		m.Block = adv.Localize("Blocked by hand.")
	}
	if released {
		adv.release(prev)
	}
	if adv.approve() || m.Active() && (approved || unstamped) {
		adv.decompose()
		adv.assign()
	}
	if !adv.Typing {
		adv.assign()
	}
	adv.expire()
	escalator(adv).resolveBlocks()
	adv.holdUnplanned()
	adv.derive()
	adv.tidy()
}

// reviveSubtasks reopens those that were cancelled with the mission or, if that leaves nothing, all.
func (adv advancer) reviveSubtasks() {
	adv.reviving = true
	along := func(s Subtask) bool { return s.State == Cancelled && s.CancelledAt.IsZero() }
	all := adv.m.Count(Cancelled) == len(adv.m.Subtasks) && !slices.ContainsFunc(adv.m.Subtasks, along)
	adv.cascade(Reopen, "The mission was reopened.", func(s *Subtask) State {
		if all || along(*s) {
			return Pending
		}
		return ""
	})
}

// release clears the blocks that prev had. One typed in the same save stays.
func (adv advancer) release(prev *Mission) {
	fresh := adv.m.Block
	if fresh == prev.Block {
		fresh = ""
	}
	adv.m.Status.stamp(adv.Now)
	adv.m.Block = fresh
	before := prev.SubtasksByID()
	adv.cascade(Unblock, "The mission was unblocked.", func(s *Subtask) State {
		if old := before[s.ID]; s.State == Blocked && old != nil && old.State == Blocked {
			return adv.resumed(s)
		}
		return ""
	})
}

func (adv advancer) approve() bool {
	if adv.m.State != Pending {
		return false
	}
	var reason string
	switch t := adv.Workflow(adv.m.Workflow); {
	case adv.m.Count(InProgress, Completed) > 0:
		reason = "Work on a subtask has begun."
	case t != nil && t.AutoApproval:
		reason = fmt.Sprintf("The workflow %s needs no approval.", t.Name)
	case adv.Config.AutoApproval && !adv.Typing:
		reason = "The config has approval: auto."
	default:
		return false
	}
	adv.takePriority()
	adv.move(InProgress, adv.Coordinator(), reason)
	return true
}

func (adv advancer) decompose() {
	m := adv.m
	adv.takePriority()
	if len(m.Subtasks) > 0 {
		return
	}
	if !adv.WantsPlan(m) {
		PlanEditor(adv).outline("")
		return
	}
	m.Subtasks = []Subtask{PlanEditor(adv).planner("plan", PlanWhole, "")}
	adv.record(Step{
		Transition: Transition{Subtask: m.Subtasks[0].ID, Event: Assign}, Actor: adv.Coordinator(),
		Summary: "assign to " + adv.Coordinator(),
		Reason:  "A model is enabled and the mission names no workflow, so it is planned first.",
	})
}

// assign writes the subtasks' defaults.
func (adv advancer) assign() {
	var assigned []string
	var last *Subtask
	for i := range adv.m.Subtasks {
		s := &adv.m.Subtasks[i]
		s.Implicit = 0
		if adv.m.State != Cancelled && adv.AssignDefaults(adv.m, s, adv.load) {
			assigned, last = append(assigned, fmt.Sprintf("- %s: %s", s.ID, s.Assignee)), s
		}
	}
	step := Step{Transition: Transition{Event: Assign}, Actor: adv.Coordinator()}
	switch len(assigned) {
	case 0:
		return
	case 1:
		step.Subtask, step.Summary = last.ID, "assign to "+last.Assignee
	default:
		step.Summary, step.Reason = "assign "+Plural(len(assigned), "subtask"), strings.Join(assigned, "\n")
	}
	adv.record(step)
}

// derive is the table of states: the mission follows its subtasks.
func (adv advancer) derive() {
	for m := adv.m; ; {
		open := m.OpenSubtasks()
		blocked := m.Block != "" || m.Count(Blocked) > 0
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
		adv.stamp() // the subtasks' times come before the mission's
		adv.move(to, adv.Coordinator(), reason)
	}
}

// tidy commits the stamps and defaults that no transition carried.
func (adv advancer) tidy() {
	summary := "fill in the defaults"
	unstamped := adv.m.Clone()
	adv.stamp()
	if !SameStamps(unstamped, adv.m) {
		summary = "record the times"
	}
	if !adv.Typing {
		adv.fill()
	}
	if adv.changed() {
		adv.record(Step{Transition: Transition{Event: Edit}, Actor: adv.Coordinator(), Summary: summary})
	}
}

// maxCascade is how many subtasks get a commit each when their mission moves them all.
// Every commit holds the whole file, so the cost grows as the square.
const maxCascade = 50

// cascade moves the subtasks for which target gives a state.
func (adv advancer) cascade(event Event, reason string, target func(*Subtask) State) {
	var moved []*Subtask
	var to []State
	for i := range adv.m.Subtasks {
		if state := target(&adv.m.Subtasks[i]); state != "" {
			moved, to = append(moved, &adv.m.Subtasks[i]), append(to, state)
		}
	}
	for i, s := range moved {
		if len(moved) <= maxCascade {
			adv.moveSubtask(s, to[i], adv.Coordinator(), reason)
		}
		s.State, s.Implicit = to[i], 0
	}
	if len(moved) > maxCascade {
		adv.record(Step{
			Transition: Transition{Event: event}, Actor: adv.Coordinator(), Summary: fmt.Sprintf("%s %d subtasks",
				event, len(moved)), Reason: reason,
		})
	}
}

// followTemplate starts the count of periods anew when the schedule is changed or resumed, so that neither fills in the past.
func (adv advancer) followTemplate(prev *Mission) {
	if prev != nil && adv.m.IsActiveTemplate() && (prev.Repeat != adv.m.Repeat || !prev.IsActiveTemplate()) ||
		!adv.m.CancelledAt.IsZero() && adv.m.IsActiveTemplate() {
		adv.m.RepeatedAt = adv.Now
	}
	adv.tidy()
}

// expire fails the claims that are past their limit, as of the second in which they passed it: every clone then writes the same.
func (adv advancer) expire() {
	now, limit := adv.Now, adv.Now
	if adv.SyncedUntil != nil && adv.SyncedUntil.Before(now) {
		limit = *adv.SyncedUntil
	}
	for i := 0; adv.m.Active() && i < len(adv.m.Subtasks); i++ {
		s := &adv.m.Subtasks[i]
		if due := adv.ClaimExpiry(s); !due.IsZero() && !due.After(limit) {
			adv.stamp() // what else is unstamped happened now
			adv.Now, adv.due = due, due
			adv.fail(s, adv.Coordinator(), adv.Localize("%s did not finish within %s.",
				s.StartedBy, FormatDuration(adv.Config.Timeouts.Attempt)))
			adv.Now = now
		}
	}
}

// holdUnplanned keeps a mission whose plan was reverted or deleted from passing for done.
func (adv advancer) holdUnplanned() {
	if m := adv.m; m.Active() && !adv.Reshaping && len(m.Subtasks) == 1 && m.Subtasks[0].Plans != "" &&
		m.Subtasks[0].State == Completed {
		s := &m.Subtasks[0]
		s.Result, s.Rounds = "", 0
		s.Block = adv.Localize("The plan has no steps. Apply another, or unblock me to plan again.")
		adv.moveSubtask(s, Blocked, adv.Coordinator(), s.Block)
	}
}

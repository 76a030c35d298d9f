package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// Advance returns the steps that follow from a mission's change from prev,
// which is nil for a new one. Advancing its own result gives no step.
func Advance(prev, cur *Mission, env Env) []Step {
	mc := NewMachine(cur, env)
	mc.Follow(prev)
	return mc.steps
}

// Ambiguous reports whether what follows from a version depends on the one before it.
func (m *Mission) Ambiguous() bool {
	blocked := m.Block != "" || m.Count(Blocked) > 0
	return !m.Draft && m.Repeat == "" && (m.State == Blocked && !blocked || m.State == InProgress && blocked ||
		m.Active() && len(m.Subtasks) == 0)
}

// Follow applies the rules, in the coordinator's name.
func (mc *Machine) Follow(prev *Mission) {
	if mc.m.Draft {
		return
	}
	if prev != nil && mc.m.CreatedAt.IsZero() && !prev.CreatedAt.IsZero() {
		mc.m.CreatedAt, mc.m.CreatedBy = prev.CreatedAt, cmp.Or(mc.m.CreatedBy, prev.CreatedBy)
	}
	if mc.m.Repeat != "" {
		mc.followTemplate(prev)
		return
	}
	// Each of these asks what was typed, so all are asked before any acts.
	var (
		m         = mc.m
		approved  = prev == nil || prev.State == Pending || prev.State == Cancelled && prev.StartedAt.IsZero()
		unstamped = m.StartedAt.IsZero() && (prev == nil || len(prev.Subtasks) == 0)
		revived   = m.State != Cancelled && (!m.CancelledAt.IsZero() || prev != nil && prev.State == Cancelled)
		paused    = m.State == Blocked && (prev == nil || prev.State != Blocked)
		released  = m.State == InProgress && prev != nil && prev.State == Blocked
	)
	if revived && m.State != Completed {
		mc.reviveSubtasks()
	}
	mc.reviving = false
	if paused && m.Block == "" && m.Count(Blocked) == 0 {
		m.Block = mc.Say("Bloqueada a mano.", "Blocked by hand.")
	}
	if released {
		mc.release(prev)
	}
	if mc.approve() || m.Active() && (approved || unstamped) {
		mc.decompose()
		mc.assign()
	}
	if !mc.Typing {
		mc.assign()
	}
	mc.expire()
	mc.resolveBlocks()
	mc.holdUnplanned()
	mc.derive()
	mc.tidy()
}

// reviveSubtasks reopens those that were cancelled with the mission or, if that leaves nothing, all.
func (mc *Machine) reviveSubtasks() {
	mc.reviving = true
	along := func(s Subtask) bool { return s.State == Cancelled && s.CancelledAt.IsZero() }
	all := mc.m.Count(Cancelled) == len(mc.m.Subtasks) && !slices.ContainsFunc(mc.m.Subtasks, along)
	mc.cascade(Reopen, "The mission was reopened.", func(s *Subtask) State {
		if all || along(*s) {
			return Pending
		}
		return ""
	})
}

// release clears the blocks that prev had. One typed in the same save stays.
func (mc *Machine) release(prev *Mission) {
	fresh := mc.m.Block
	if fresh == prev.Block {
		fresh = ""
	}
	mc.m.Status.stamp(mc.Now)
	mc.m.Block = fresh
	before := prev.index()
	mc.cascade(Unblock, "The mission was unblocked.", func(s *Subtask) State {
		if old := before[s.ID]; s.State == Blocked && old != nil && old.State == Blocked {
			return mc.resumed(s)
		}
		return ""
	})
}

// resumed is the state after a block: a person keeps their work, an agent's goes back to the queue.
func (mc *Machine) resumed(s *Subtask) State {
	if !s.StartedAt.IsZero() && mc.Agents.Named(s.StartedBy) == nil {
		return InProgress
	}
	return Pending
}

func (mc *Machine) approve() bool {
	if mc.m.State != Pending {
		return false
	}
	var reason string
	switch t := mc.Workflow(mc.m.Workflow); {
	case mc.m.Count(InProgress, Completed) > 0:
		reason = "Work on a subtask has begun."
	case t != nil && t.AutoApproval:
		reason = fmt.Sprintf("The workflow %s needs no approval.", t.Name)
	case mc.Config.AutoApproval && !mc.Typing:
		reason = "The config has approval: auto."
	default:
		return false
	}
	mc.takePriority()
	mc.move(InProgress, mc.Coordinator(), reason)
	return true
}

func (mc *Machine) decompose() {
	m := mc.m
	mc.takePriority()
	if len(m.Subtasks) > 0 {
		return
	}
	if !mc.WantsPlan(m) {
		mc.outline("")
		return
	}
	m.Subtasks = []Subtask{mc.planner("plan", PlanWhole, "")}
	mc.record(Step{
		Transition: Transition{Subtask: m.Subtasks[0].ID, Event: Assign}, Actor: mc.Coordinator(),
		Summary: "assign to " + mc.Coordinator(),
		Reason:  "A model is enabled and the mission names no workflow, so it is planned first.",
	})
}

func checklist(body string) (subtasks []Subtask) {
	taken := map[SubtaskID]int{}
	for _, box := range document.Checklist(body) {
		s := Subtask{ID: newID(box.Text, taken), Name: Clean(box.Text), Status: Status{State: Pending}}
		if box.Checked {
			s.State = Completed
		}
		taken[s.ID], subtasks = 0, append(subtasks, s)
	}
	return subtasks
}

// instantiate copies the phases. One that has only an id stands for the mission itself, and is routed by its text.
func (t *Template) instantiate(m *Mission) []Subtask {
	subtasks := slices.Clone(t.Phases)
	for i := range subtasks {
		s := &subtasks[i]
		s.Status, s.Implicit = Status{State: Pending}, 0
		if s.Type == "" && s.Assignee == "" && (s.Name == "" || s.Name == string(s.ID)) {
			s.Name, s.Description = Clean(m.Name), Clean(document.Shorten(m.Description, 500))
		}
	}
	return subtasks
}

// assign writes the subtasks' defaults.
func (mc *Machine) assign() {
	var assigned []string
	var last *Subtask
	for i := range mc.m.Subtasks {
		s := &mc.m.Subtasks[i]
		s.Implicit = 0
		if mc.m.State != Cancelled && mc.Rules.assign(mc.m, s, mc.load) {
			assigned, last = append(assigned, fmt.Sprintf("- %s: %s", s.ID, s.Assignee)), s
		}
	}
	step := Step{Transition: Transition{Event: Assign}, Actor: mc.Coordinator()}
	switch len(assigned) {
	case 0:
		return
	case 1:
		step.Subtask, step.Summary = last.ID, "assign to "+last.Assignee
	default:
		step.Summary, step.Reason = "assign "+Plural(len(assigned), "subtask"), strings.Join(assigned, "\n")
	}
	mc.record(step)
}

// derive is the table of states: the mission follows its subtasks.
func (mc *Machine) derive() {
	for m := mc.m; ; {
		open := m.openSubtasks()
		blocked := m.Block != "" || m.Count(Blocked) > 0
		closed := open == 0 && len(m.Subtasks) > 0 && !mc.Reshaping
		var to State
		var reason string
		switch {
		case m.State == Cancelled:
			mc.cascade(Cancel, "The mission was cancelled.", func(s *Subtask) State {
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
		mc.stamp() // the subtasks' times come before the mission's
		mc.move(to, mc.Coordinator(), reason)
	}
}

// BlockReason lists the mission's blocks, one a line.
func (m *Mission) BlockReason() string {
	var reasons []string
	if m.Block != "" {
		reasons = append(reasons, m.Block)
	}
	for i := range m.Subtasks {
		if s := &m.Subtasks[i]; s.State == Blocked {
			reasons = append(reasons, strings.TrimSuffix(fmt.Sprintf("%s is blocked: %s", s.ID, s.Block), ": "))
		}
	}
	return strings.Join(reasons, "\n")
}

// tidy commits the stamps and defaults that no transition carried.
func (mc *Machine) tidy() {
	summary := "fill in the defaults"
	unstamped := mc.m.Clone()
	mc.stamp()
	if !SameStamps(unstamped, mc.m) {
		summary = "record the times"
	}
	if !mc.Typing {
		mc.fill()
	}
	if mc.changed() {
		mc.record(Step{Transition: Transition{Event: Edit}, Actor: mc.Coordinator(), Summary: summary})
	}
}

// Plural writes "1 subtask" or "2 subtasks".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

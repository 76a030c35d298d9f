package mission

import (
	"cmp"
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// Create records a new mission, with its defaults.
func (mc *Machine) Create() error {
	if mc.m.Name == "" {
		return Refuse(`give it one: mision new "NAME"`, "a mission needs a name")
	}
	mc.m.State = Pending
	mc.priorityChosen = mc.m.Priority != "" && mc.m.Implicit&implicitPriority == 0
	if mc.m.Priority == "" {
		mc.m.Priority = Medium
		mc.m.Implicit = implicitPriority
	}
	mc.record(Step{Transition: Transition{Event: Create, To: Pending}, Actor: mc.Actor, Reason: mc.m.Name})
	return nil
}

func (mc *Machine) checkNotDraft() error {
	if mc.m.Draft {
		return Refuse(i18n.Textf("finish it first: mision set %s borrador false", mc.m.ID), "%s is a draft", mc.m.ID)
	}
	return nil
}

// Approve starts the mission.
func (mc *Machine) Approve() error {
	if err := mc.checkNotDraft(); err != nil {
		return err
	}
	if mc.m.State != Pending {
		return mc.wrongMissionState()
	}
	mc.useWorkflowPriority()
	mc.move(InProgress, mc.Actor, "")
	return nil
}

// Block pauses the whole mission.
func (mc *Machine) Block(reason string) error {
	reason = Clean(reason)
	if reason == "" {
		return Refuse("say why with --reason", "a block needs a reason")
	}
	if !mc.m.Active() || mc.m.Block != "" {
		return mc.wrongMissionState()
	}
	mc.m.Block = reason
	if mc.m.State == Blocked {
		mc.record(Step{Transition: Transition{Event: Block}, Actor: mc.Actor, Summary: "pause every subtask", Reason: reason})
	} else {
		mc.move(Blocked, mc.Actor, reason)
	}
	return nil
}

// Unblock clears the mission's block. Follow then clears those of its subtasks.
func (mc *Machine) Unblock() error {
	if mc.m.State != Blocked {
		return mc.wrongState("", mc.m.State, "only a blocked mission can be unblocked")
	}
	mc.m.Block = ""
	mc.keepRetries = mc.IsAgent(mc.Actor)
	mc.move(InProgress, mc.Actor, "")
	return nil
}

// Resume lifts the mission's pause. Its subtasks keep their own blocks.
func (mc *Machine) Resume() error {
	if mc.m.Block == "" {
		return mc.wrongMissionState()
	}
	if mc.m.Count(Blocked) == 0 {
		return mc.Unblock()
	}
	mc.m.Block = ""
	mc.record(Step{Transition: Transition{Event: Unblock}, Actor: mc.Actor, Summary: "lift the pause"})
	return nil
}

// Cancel ends the mission, or turns down its finished work. Follow then cancels its open subtasks.
func (mc *Machine) Cancel(reason string) error {
	if !mc.m.State.Open() && !mc.m.AwaitsMerge() {
		return mc.wrongState("", mc.m.State, "only a mission that is open or awaits its merge can be cancelled")
	}
	mc.move(Cancelled, mc.Actor, Clean(reason))
	return nil
}

// Reopen resumes a cancelled mission, or a completed one that has no subtasks. One that was never approved waits for
// approval again.
func (mc *Machine) Reopen() error {
	m := mc.m
	switch {
	case mc.IsAgent(mc.Actor):
		return Refuse(
			i18n.Textf("ask %s to reopen it", m.Responsible()),
			"only a person can reopen a mission, and %s is an agent",
			mc.Actor,
		)
	case m.State.Open():
		return mc.wrongState("", m.State, "it is open already")
	case m.State == Completed && len(m.Subtasks) > 0:
		return mc.wrongState("", m.State,
			i18n.Textf("reopen a subtask (mision task reopen %s/SUB) or add one (mision task add %[1]s NAME)", m.ID))
	}
	if m.State == Cancelled && m.StartedAt.IsZero() && m.Count(InProgress, Completed) == 0 {
		mc.move(Pending, mc.Actor, "")
		return nil
	}
	if err := mc.checkNotDraft(); err != nil {
		return err
	}
	mc.move(InProgress, mc.Actor, "")
	return nil
}

// SetText replaces the mission's markdown.
func (mc *Machine) SetText(text string) error {
	text = Clean(text)
	if text == Clean(mc.m.Body) {
		return nil
	}
	return mc.rewrite(strings.TrimPrefix(text+"\n", "\n"), "edit the text")
}

// Set changes one key of the mission or, if sub is given, of that subtask. A state is handled as if it were typed in
// the file.
func (mc *Machine) Set(sub SubtaskID, name, value string) error {
	var err error
	if sub == "" {
		name, err = KeyTable.set(mc.m, name, value, mc.Config.Calendar)
	} else {
		s := mc.m.Subtask(sub)
		before := *s
		name, err = SubtaskKeyTable.set(s, name, value, mc.Config.Calendar)
		if err == nil {
			err = mc.guardConfirmation(&before, s)
		}
		s.Assignee, _ = mc.Member(s.Assignee)
		mc.m.names().resolveLinks(s)
		if s.State == Completed && before.State != Completed {
			mc.markUnverified(s)
		}
	}
	switch {
	case err != nil:
		return err
	case Clean(value) == "" && (name == "nombre" || name == "estado" || name == "prioridad"):
		return Refuse("give it a value", "%s cannot be empty", i18n.Terms(name))
	case !mc.changed():
		return nil
	}
	step := Step{
		Transition: Transition{
			Subtask: sub,
			Event:   Edit,
		},
		Actor:   mc.Actor,
		Summary: "set " + mc.Spell(i18n.Terms(name)),
		Reason:  Clean(value),
	}
	if changes := Transitions(mc.last, mc.m); len(changes) > 0 {
		step.Transition = changes[0]
		step.Reason = ""
		mc.keepRetries = mc.IsAgent(mc.Actor)
	} else if name == "asignada_a" {
		step.Event = Assign
	}
	mc.record(step)
	return nil
}

// Add appends a subtask, and returns its id.
func (mc *Machine) Add(s Subtask) (SubtaskID, error) {
	s.Name = Clean(s.Name)
	if s.Name == "" {
		return "", Refuse(i18n.Textf(`give it one: mision task add %s "NAME"`, mc.m.ID),
			"a subtask needs a name")
	}
	if mc.m.State == Cancelled {
		return "", mc.wrongMissionState()
	}
	if mc.m.Subtask(s.ID) != nil || s.ID != "" && !s.ID.Valid() {
		return "", Refuse(i18n.Textf("use %q", mc.freeID(string(s.ID))), "%s cannot be the id of a new subtask",
			document.Quote(string(s.ID)))
	}
	if s.ID == "" {
		s.ID = mc.freeID(s.Name)
	}
	s.Status = Status{State: Pending}
	s.Type = agent.ParseWork(Clean(string(s.Type)))
	s.Description = Clean(s.Description)
	s.Assignee, _ = mc.Member(Clean(s.Assignee))
	mc.m.names().resolveLinks(&s)
	s.markDestructive()
	mc.assigner().AssignDefaults(&s)
	mc.m.Subtasks = append(mc.m.Subtasks, s)
	mc.record(Step{
		Transition: Transition{Subtask: s.ID, Event: Edit}, Actor: mc.Actor,
		Summary: "add, for " + s.Assignee, Reason: s.Name,
	})
	return s.ID, nil
}

// AdvancePlan completes the current step.
func (mc *Machine) AdvancePlan(recap string) (SubtaskID, error) {
	s := mc.m.CurrentStep()
	if s == nil || !mc.m.Active() {
		return "", mc.wrongMissionState()
	}
	id := s.ID
	return id, mc.CompleteTask(id, cmp.Or(Clean(recap), s.Result, mc.Localize("Done: %s", s.Name)))
}

// AbandonPlan cancels the whole mission, so that it does not count as done once its open subtasks are cancelled.
func (mc *Machine) AbandonPlan(reason string) error {
	return mc.Cancel(cmp.Or(Clean(reason), "The plan was abandoned."))
}

// Exempt lets the mission spend up to a total of tokens, whatever the budget's zone and its own limit. It also approves
// a pending mission.
func (mc *Machine) Exempt(total int64) error {
	if mc.IsAgent(mc.Actor) {
		return Refuse(
			i18n.Textf("ask %s", mc.m.Responsible()),
			"only a person can go over the budget, and %s is an agent",
			mc.Actor,
		)
	}
	if !mc.m.State.Open() {
		return mc.wrongMissionState()
	}
	mc.m.OverBudget = total
	if mc.m.State == Pending {
		return mc.Approve()
	}
	mc.record(Step{
		Transition: Transition{Event: Approve}, Actor: mc.Actor, Summary: fmt.Sprintf("allow up to %d tokens in all", total),
	})
	return nil
}

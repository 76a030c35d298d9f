package mission

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/intent"
)

// The limits on changing a plan.
const (
	// maxInvalidated is how many later steps an adjustment may invalidate. Past it, the rest is planned again.
	maxInvalidated = 2
	MaxReplans     = 2
	// maxAdjustments caps those that agents ask for, in one mission.
	maxAdjustments = 5
)

// A Revision is a valid plan, or a change to one, as subtasks.
type Revision struct {
	// Steps are new, or replace the open subtasks with their ids.
	Steps []Subtask
	// Remove names the open subtasks that an adjustment drops.
	Remove []SubtaskID
	Risks  []string
}

// sameStep reports whether a plan's step asks for what a subtask already does. A field that the step leaves empty
// counts as equal.
func (m *Mission) sameStep(s, step *Subtask) bool {
	dependencies := func(s *Subtask) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(s.DependsOn), m.isPlanningSubtask)))
	}
	return cmp.Or(s.Description, s.Name) == step.Description && s.Action == step.Action &&
		slices.Equal(dependencies(s), dependencies(step)) &&
		slices.Equal(s.Files, step.Files) && slices.Equal(s.Tables, step.Tables) && (s.Destructive || !step.Destructive) &&
		document.Fold(cmp.Or(step.Assignee, s.Assignee)) == document.Fold(s.Assignee) &&
		cmp.Or(step.Type, s.Type) == s.Type && cmp.Or(step.Estimate, s.Estimate) == s.Estimate
}

func (m *Mission) isPlanningSubtask(id string) bool {
	s := m.Subtask(SubtaskID(id))
	return s != nil && s.Plans != ""
}

// countPlanning counts the planning subtasks of a kind.
func (m *Mission) countPlanning(what Planning) (n int) {
	for i := range m.Subtasks {
		if m.Subtasks[i].Plans == what {
			n++
		}
	}
	return n
}

// Install replaces the mission's open subtasks with a plan, in one step. It completes any planning subtask that is
// still open.
func (pe PlanEditor) Install(r Revision, reason string) error {
	if pe.m.State == Cancelled {
		return pe.wrongMissionState()
	}
	for i := range pe.m.Subtasks {
		if s := &pe.m.Subtasks[i]; s.Plans != "" && s.State.Open() {
			s.Result = pe.Localize("Plan given by %s.", pe.Actor)
			pe.moveSubtask(s, Completed, pe.Actor, s.Result)
		}
	}
	pe.install(r, reason, func(*Subtask) bool { return true })
	return nil
}

// install applies a plan. An open step that it does not name is dropped if replaces is true for it.
func (pe PlanEditor) install(r Revision, reason string, replaces func(*Subtask) bool) {
	for _, s := range pe.m.Steps() {
		kept := slices.ContainsFunc(r.Steps, func(step Subtask) bool { return step.ID == s.ID })
		if s.State.Open() && replaces(&s) && !kept {
			r.Remove = append(r.Remove, s.ID)
		}
	}
	pe.revise(r)
	if pe.changed() {
		pe.recordPlan(r.Steps, pe.Actor, reason)
	}
}

// revise applies a revision to the working copy, and never changes a finished subtask. A dropped subtask is deleted if
// nobody has worked on it and it has no item in the checklist, and cancelled otherwise.
func (pe PlanEditor) revise(r Revision) {
	m := pe.m
	var added []string
	for _, step := range r.Steps {
		s := m.Subtask(step.ID)
		switch {
		case s == nil:
			step.State = cmp.Or(step.State, Pending)
			if step.State == Completed {
				step.Result = pe.Localize("Ticked in the checklist.")
			}
			step.markDestructive()
			m.Subtasks = append(m.Subtasks, step)
			added = append(added, string(step.ID))
		case s.State.Open() && !m.sameStep(s, &step):
			s.redefine(&step)
		}
	}
	for _, id := range r.Remove {
		dropped := m.Subtask(id)
		pe.replaceDependency(id, slices.Concat(dropped.DependsOn, added))
		needed := slices.ContainsFunc(m.Subtasks, func(s Subtask) bool { return slices.Contains(s.DependsOn, string(id)) })
		if dropped.State == Pending && dropped.Attempt == 0 && !needed && dropped.Item == "" {
			m.Subtasks = slices.DeleteFunc(m.Subtasks, func(s Subtask) bool { return s.ID == id })
		} else {
			dropped.setState(Cancelled)
		}
	}
	for _, risk := range r.Risks {
		if !slices.Contains(m.Risks, risk) {
			m.Risks = append(slices.Clone(m.Risks), risk)
		}
	}
}

// redefine gives a subtask the work of a plan's step, and puts it back in the queue.
func (s *Subtask) redefine(step *Subtask) {
	s.Name, s.Description, s.Action = step.Name, step.Description, step.Action
	s.DependsOn, s.Files, s.Tables = step.DependsOn, step.Files, step.Tables
	s.Type = cmp.Or(step.Type, s.Type)
	s.Assignee = cmp.Or(step.Assignee, s.Assignee)
	s.Estimate = cmp.Or(step.Estimate, s.Estimate)
	// Any claim, confirmation or failure was for the old work.
	s.setState(Pending)
	s.ConfirmedBy, s.LastFailure = "", ""
	s.Destructive = s.Destructive || step.Destructive
	s.markDestructive()
}

// replaceDependency makes the open subtasks that depend on id depend on its replacements instead, except where that would close a
// cycle.
func (pe PlanEditor) replaceDependency(id SubtaskID, replacements []string) {
	byID := pe.m.SubtasksByID()
	for i := range pe.m.Subtasks {
		s := &pe.m.Subtasks[i]
		if !s.State.Open() || !slices.Contains(s.DependsOn, string(id)) {
			continue
		}
		s.DependsOn = slices.DeleteFunc(slices.Clone(s.DependsOn), func(entry string) bool { return entry == string(id) })
		for _, replacement := range replacements {
			if !slices.Contains(s.DependsOn, replacement) && !reaches(byID, SubtaskID(replacement), s.ID) {
				s.DependsOn = append(s.DependsOn, replacement)
			}
		}
	}
}

// reaches reports whether one subtask is another, or depends on it directly or indirectly.
func reaches(byID map[SubtaskID]*Subtask, from, to SubtaskID) bool {
	seen := map[SubtaskID]bool{}
	for queue := []SubtaskID{from}; len(queue) > 0; queue = queue[1:] {
		s := byID[queue[0]]
		if s == nil || seen[s.ID] {
			continue
		}
		if s.ID == to {
			return true
		}
		seen[s.ID] = true
		queue = append(queue, convert[SubtaskID](s.DependsOn)...)
	}
	return false
}

// Accept completes a planning subtask, and applies the plan that its run gave. work is as in RunRecorder.Complete.
func (pe PlanEditor) Accept(sub SubtaskID, r Revision, work string) error {
	s := *pe.m.Subtask(sub)
	if s.Plans == PlanAdjustment {
		if _, err := pe.mustReplan(r, s.Parent); err != nil {
			return pe.blockTask(sub, pe.Localize("%s", err), "")
		}
		RunRecorder(pe).Complete(sub, pe.Localize("I have revised the plan."), work, false)
		return pe.Adjust(r, s.Parent, s.Description)
	}
	RunRecorder(pe).Complete(sub, pe.Localize("Steps in the plan: %d.", len(r.Steps)),
		work, false)
	if s.Plans == PlanWhole { // what was added meanwhile follows the plan
		pe.revise(r)
		var ids []string
		for _, step := range r.Steps {
			ids = append(ids, string(step.ID))
		}
		pe.replaceDependency(sub, ids)
	}
	pe.install(r, "From the plan of "+s.Partner+".", func(old *Subtask) bool {
		return s.Plans == PlanRest && slices.Contains(old.DependsOn, string(sub))
	})
	return nil
}

// mustReplan lists the open steps, other than about, that an adjustment changes or drops, if they are so many that the
// rest must be planned again. It fails if the mission has reached MaxReplans.
func (pe PlanEditor) mustReplan(r Revision, about SubtaskID) (invalidated []string, err error) {
	for _, s := range pe.m.Steps() {
		i := slices.IndexFunc(r.Steps, func(step Subtask) bool { return step.ID == s.ID })
		if s.ID != about && s.State.Open() && (slices.Contains(r.Remove, s.ID) || i >= 0 && !pe.m.sameStep(&s, &r.Steps[i])) {
			invalidated = append(invalidated, string(s.ID))
		}
	}
	if len(invalidated) <= maxInvalidated {
		return nil, nil
	}
	if pe.m.countPlanning(PlanRest) >= MaxReplans {
		return nil, Refuse(i18n.Textf("edit its subtasks, or: mision plan apply %s --file plan.json", pe.m.ID),
			"the change invalidates %s, and %s has been planned again %d times, which is the limit",
			strings.Join(invalidated, ", "), pe.m.ID, MaxReplans)
	}
	return invalidated, nil
}

// Adjust changes the steps that a revision names or, if it invalidates too many, has the rest planned again.
func (pe PlanEditor) Adjust(r Revision, about SubtaskID, why string) error {
	if !pe.m.State.Open() {
		return pe.wrongMissionState()
	}
	invalidated, err := pe.mustReplan(r, about)
	if err != nil {
		return err
	}
	step := Step{Transition: Transition{Event: Decide}, Actor: pe.Actor, Summary: "adjust the plan", Reason: Clean(why)}
	if invalidated == nil {
		pe.revise(r)
		for i := range r.Steps {
			pe.assigner().AssignDefaults(pe.m.Subtask(r.Steps[i].ID))
		}
	} else {
		planner := pe.planningSubtask("replan", PlanRest, why)
		for i := range pe.m.Subtasks {
			if s := &pe.m.Subtasks[i]; s.State.Open() && s.Plans == "" {
				s.State = Pending
				s.addDependency(planner.ID)
			}
		}
		pe.m.Subtasks = append(pe.m.Subtasks, planner)
		step.Summary = "plan the rest again"
		step.Reason = pe.Localize("%s\n\nIt invalidates %s.", step.Reason, strings.Join(invalidated, ", "))
	}
	if pe.changed() {
		pe.record(step)
	}
	return nil
}

// AddNote adjusts a plan with no model, by adding a text to the note of some open steps.
func (pe PlanEditor) AddNote(steps []SubtaskID, text string) error {
	for _, id := range steps {
		s := pe.m.Subtask(id)
		s.Note = strings.TrimSpace(s.Note + "\n" + Clean(text))
		if intent.IsDestructive(text) {
			s.Destructive = true
			s.ConfirmedBy = ""
		}
	}
	if !pe.changed() {
		return pe.wrongMissionState()
	}
	pe.record(Step{
		Transition: Transition{Event: Decide}, Actor: pe.Actor, Summary: "adjust the plan", Reason: Clean(text),
	})
	return nil
}

// MarkInfeasible has the coordinator adjust the plan around a step that cannot be done as written.
// With no planner, or past the limit, the step is blocked, and so goes to a person.
func (pe PlanEditor) MarkInfeasible(sub SubtaskID, why string) error {
	why = cmp.Or(Clean(document.Shorten(why, maxFailure)), "no reason was given")
	if !pe.HasPlanner || pe.m.countPlanning(PlanAdjustment) >= maxAdjustments {
		return pe.blockTask(sub, pe.Localize("It is infeasible: %s", why), "")
	}
	planner := pe.planningSubtask(pe.Localize("id|adjust"), PlanAdjustment,
		pe.Localize("The step %s is infeasible: %s", sub, why))
	planner.Parent = sub
	pe.m.Subtasks = append(pe.m.Subtasks, planner)
	s := pe.m.Subtask(sub)
	s.addDependency(planner.ID)
	pe.moveAs(Escalate, s, Pending,
		Step{Actor: pe.Actor, Summary: "infeasible, so the plan is to be adjusted", Reason: why})
	return nil
}

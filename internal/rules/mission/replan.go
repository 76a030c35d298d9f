package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// The limits on changing a plan.
const (
	// MaxAdjusted is how many later steps an adjustment may invalidate. Past it, the rest is planned again.
	MaxAdjusted = 2
	MaxReplans  = 2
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

// sameStep reports whether a step of a plan asks for what a subtask does already. What it leaves unsaid is the same.
func (m *Mission) sameStep(s, step *Subtask) bool {
	needs := func(s *Subtask) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(s.DependsOn), m.isPlanner)))
	}
	return cmp.Or(s.Description, s.Name) == step.Description && s.Action == step.Action &&
		slices.Equal(needs(s), needs(step)) &&
		slices.Equal(s.Files, step.Files) && slices.Equal(s.Tables, step.Tables) && (s.Destructive || !step.Destructive) &&
		document.Fold(cmp.Or(step.Assignee, s.Assignee)) == document.Fold(s.Assignee) &&
		cmp.Or(step.Type, s.Type) == s.Type && cmp.Or(step.Estimate, s.Estimate) == s.Estimate
}

func (m *Mission) isPlanner(id string) bool {
	s := m.Subtask(SubtaskID(id))
	return s != nil && s.Plans != ""
}

func (m *Mission) planned(what Planning) (n int) {
	for i := range m.Subtasks {
		if m.Subtasks[i].Plans == what {
			n++
		}
	}
	return n
}

// Install makes a plan the mission's open subtasks, in one step. It takes the place of any planning that is under way.
func (pe PlanEditor) Install(r Revision, reason string) error {
	if pe.m.State == Cancelled {
		return pe.remedy()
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

// install drops, of the open steps that the plan replaces, those that it does not name.
func (pe PlanEditor) install(r Revision, reason string, replaces func(*Subtask) bool) {
	for _, s := range pe.m.Steps() {
		if s.State.Open() && replaces(&s) && !slices.ContainsFunc(r.Steps, func(step Subtask) bool {
			return step.ID == s.ID
		}) {
			r.Remove = append(r.Remove, s.ID)
		}
	}
	pe.revise(r)
	if pe.changed() {
		pe.recordPlan(r.Steps, pe.Actor, reason)
	}
}

// revise changes no finished subtask. One that is dropped leaves the file if nobody has worked on it, and else is cancelled.
func (pe PlanEditor) revise(r Revision) {
	m := pe.m
	var added []string
	for _, step := range r.Steps {
		switch s := m.Subtask(step.ID); {
		case s == nil:
			step.State = cmp.Or(step.State, Pending)
			if step.State == Completed {
				step.Result = pe.Localize("Ticked in the checklist.")
			}
			step.markDestructive()
			m.Subtasks, added = append(m.Subtasks, step), append(added, string(step.ID))
		case s.State.Open() && !m.sameStep(s, &step):
			s.Name, s.Description, s.Action, s.DependsOn, s.Files, s.Tables = step.Name, step.Description, step.Action,
				step.DependsOn, step.Files, step.Tables
			s.Type, s.Assignee, s.Estimate = cmp.Or(step.Type, s.Type), cmp.Or(step.Assignee,
				s.Assignee), cmp.Or(step.Estimate, s.Estimate)
			// What was confirmed, claimed or failed was another piece of work.
			s.State, s.ConfirmedBy, s.LastFailure, s.Destructive, s.Implicit = Pending, "", "", s.Destructive ||
				step.Destructive, 0
			s.markDestructive()
		}
	}
	for _, id := range r.Remove {
		gone := m.Subtask(id)
		pe.inherit(id, slices.Concat(gone.DependsOn, added))
		if gone.State == Pending && gone.Attempt == 0 && !slices.ContainsFunc(m.Subtasks, func(s Subtask) bool {
			return slices.Contains(s.DependsOn, string(id))
		}) {
			m.Subtasks = slices.DeleteFunc(m.Subtasks, func(s Subtask) bool { return s.ID == id })
		} else {
			gone.State, gone.Implicit = Cancelled, 0
		}
	}
	for _, risk := range r.Risks {
		if !slices.Contains(m.Risks, risk) {
			m.Risks = append(slices.Clone(m.Risks), risk)
		}
	}
}

// inherit makes the open subtasks that wait for one wait for its heirs instead, unless that would close a cycle.
func (pe PlanEditor) inherit(id SubtaskID, heirs []string) {
	for i := range pe.m.Subtasks {
		s := &pe.m.Subtasks[i]
		if !s.State.Open() || !slices.Contains(s.DependsOn, string(id)) {
			continue
		}
		s.DependsOn = slices.DeleteFunc(slices.Clone(s.DependsOn), func(entry string) bool { return entry == string(id) })
		for _, heir := range heirs {
			if !slices.Contains(s.DependsOn, heir) && !pe.m.reaches(SubtaskID(heir), s.ID, map[SubtaskID]bool{}) {
				s.DependsOn = append(s.DependsOn, heir)
			}
		}
	}
}

func (m *Mission) reaches(from, to SubtaskID, seen map[SubtaskID]bool) bool {
	s := m.Subtask(from)
	if s == nil || seen[from] {
		return false
	}
	seen[from] = true
	return from == to || slices.ContainsFunc(s.DependsOn, func(entry string) bool {
		return m.reaches(SubtaskID(entry), to, seen)
	})
}

// Accept completes a planning subtask with its run's answer. Work is as in ProveTask.
func (pe PlanEditor) Accept(sub SubtaskID, r Revision, work string) error {
	s := *pe.m.Subtask(sub)
	if s.Plans == PlanAdjustment {
		if _, err := pe.mustReplan(r, s.Parent); err != nil {
			return pe.blockTask(sub, err.Error(), "")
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
		pe.inherit(sub, ids)
	}
	pe.install(r, "From the plan of "+s.Partner+".", func(old *Subtask) bool {
		return s.Plans == PlanRest && slices.Contains(old.DependsOn, string(sub))
	})
	return nil
}

// mustReplan counts the steps, other than the one that it is about, that an adjustment invalidates.
func (pe PlanEditor) mustReplan(r Revision, about SubtaskID) (invalidated []string, err error) {
	for _, s := range pe.m.Steps() {
		i := slices.IndexFunc(r.Steps, func(step Subtask) bool { return step.ID == s.ID })
		if s.ID != about && s.State.Open() && (slices.Contains(r.Remove, s.ID) || i >= 0 && !pe.m.sameStep(&s, &r.Steps[i])) {
			invalidated = append(invalidated, string(s.ID))
		}
	}
	if len(invalidated) <= MaxAdjusted {
		return nil, nil
	}
	if pe.m.planned(PlanRest) >= MaxReplans {
		return nil, Refuse(fmt.Sprintf("edit its subtasks, or: mision plan apply %s --file plan.json", pe.m.ID),
			"the change invalidates %s, and %s has been planned again %d times, which is the limit",
			strings.Join(invalidated, ", "), pe.m.ID, MaxReplans)
	}
	return invalidated, nil
}

// Adjust changes the steps that a revision names or, if it invalidates too many, has the rest planned again.
func (pe PlanEditor) Adjust(r Revision, about SubtaskID, why string) error {
	if !pe.m.State.Open() {
		return pe.remedy()
	}
	invalidated, err := pe.mustReplan(r, about)
	if err != nil {
		return err
	}
	step := Step{Transition: Transition{Event: Decide}, Actor: pe.Actor, Summary: "adjust the plan", Reason: Clean(why)}
	if invalidated == nil {
		pe.revise(r)
		for i := range r.Steps {
			pe.AssignDefaults(pe.m, pe.m.Subtask(r.Steps[i].ID), pe.load)
		}
	} else {
		planner := pe.planner("replan", PlanRest, why)
		for i := range pe.m.Subtasks {
			if s := &pe.m.Subtasks[i]; s.State.Open() && s.Plans == "" {
				s.State, s.DependsOn = Pending, append(slices.Clone(s.DependsOn), string(planner.ID))
			}
		}
		pe.m.Subtasks = append(pe.m.Subtasks, planner)
		step.Summary, step.Reason = "plan the rest again", fmt.Sprintf("%s\n\nIt invalidates %s.",
			step.Reason, strings.Join(invalidated, ", "))
	}
	if pe.changed() {
		pe.record(step)
	}
	return nil
}

// AddNote is an adjustment with no model: the text becomes a note on some open steps.
func (pe PlanEditor) AddNote(steps []SubtaskID, text string) error {
	for _, id := range steps {
		s := pe.m.Subtask(id)
		s.Note = strings.TrimSpace(s.Note + "\n" + Clean(text))
		if IsDestructive(text) {
			s.Destructive, s.ConfirmedBy = true, ""
		}
	}
	if !pe.changed() {
		return pe.remedy()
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
	if !pe.HasPlanner || pe.m.planned(PlanAdjustment) >= maxAdjustments {
		return pe.blockTask(sub, pe.Localize("It is infeasible: %s", why), "")
	}
	planner := pe.planner(pe.Localize("id|adjust"), PlanAdjustment,
		pe.Localize("The step %s is infeasible: %s", sub, why))
	planner.Parent = sub
	pe.m.Subtasks = append(pe.m.Subtasks, planner)
	s := pe.m.Subtask(sub)
	s.DependsOn = append(slices.Clone(s.DependsOn), string(planner.ID))
	pe.moveAs(Escalate, s, Pending,
		Step{Actor: pe.Actor, Summary: "infeasible, so the plan is to be adjusted", Reason: why})
	return nil
}

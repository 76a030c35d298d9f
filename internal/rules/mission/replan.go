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

// SameStep reports whether a step of a plan asks for what a subtask does already. What it leaves unsaid is the same.
func (m *Mission) SameStep(s, step *Subtask) bool {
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
func (mc *Machine) Install(r Revision, reason string) error {
	if mc.m.State == Cancelled {
		return mc.remedy()
	}
	for i := range mc.m.Subtasks {
		if s := &mc.m.Subtasks[i]; s.Plans != "" && s.State.Open() {
			s.Result = mc.Say("Plan dado por ", "Plan given by ") + mc.Actor + "."
			mc.moveSubtask(s, Completed, mc.Actor, s.Result)
		}
	}
	mc.install(r, reason, func(*Subtask) bool { return true })
	return nil
}

// install drops, of the open steps that the plan replaces, those that it does not name.
func (mc *Machine) install(r Revision, reason string, replaces func(*Subtask) bool) {
	for _, s := range mc.m.Steps() {
		if s.State.Open() && replaces(&s) && !slices.ContainsFunc(r.Steps, func(step Subtask) bool {
			return step.ID == s.ID
		}) {
			r.Remove = append(r.Remove, s.ID)
		}
	}
	mc.revise(r)
	if mc.changed() {
		mc.recordPlan(r.Steps, mc.Actor, reason)
	}
}

// revise changes no finished subtask. One that is dropped leaves the file if nobody has worked on it, and else is cancelled.
func (mc *Machine) revise(r Revision) {
	m := mc.m
	var added []string
	for _, step := range r.Steps {
		switch s := m.Subtask(step.ID); {
		case s == nil:
			step.State = cmp.Or(step.State, Pending)
			if step.State == Completed {
				step.Result = mc.Say("Marcada en la lista.", "Ticked in the checklist.")
			}
			step.markDestructive()
			m.Subtasks, added = append(m.Subtasks, step), append(added, string(step.ID))
		case s.State.Open() && !m.SameStep(s, &step):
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
		mc.inherit(id, slices.Concat(gone.DependsOn, added))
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
func (mc *Machine) inherit(id SubtaskID, heirs []string) {
	for i := range mc.m.Subtasks {
		s := &mc.m.Subtasks[i]
		if !s.State.Open() || !slices.Contains(s.DependsOn, string(id)) {
			continue
		}
		s.DependsOn = slices.DeleteFunc(slices.Clone(s.DependsOn), func(entry string) bool { return entry == string(id) })
		for _, heir := range heirs {
			if !slices.Contains(s.DependsOn, heir) && !mc.m.reaches(SubtaskID(heir), s.ID, map[SubtaskID]bool{}) {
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

// AcceptPlan completes a planning subtask with its run's answer. Work is as in ProveTask.
func (mc *Machine) AcceptPlan(sub SubtaskID, r Revision, work string) error {
	s := *mc.m.Subtask(sub)
	if s.Plans == PlanAdjustment {
		if _, err := mc.mustReplan(r, s.Parent); err != nil {
			return mc.BlockTask(sub, err.Error())
		}
		mc.ProveTask(sub, mc.Say("He revisado el plan.", "I have revised the plan."), work, false)
		return mc.Adjust(r, s.Parent, s.Description)
	}
	mc.ProveTask(sub, fmt.Sprintf(mc.Say("Pasos del plan: %d.", "Steps in the plan: %d."), len(r.Steps)), work, false)
	if s.Plans == PlanWhole { // what was added meanwhile follows the plan
		mc.revise(r)
		var ids []string
		for _, step := range r.Steps {
			ids = append(ids, string(step.ID))
		}
		mc.inherit(sub, ids)
	}
	mc.install(r, "From the plan of "+s.Partner+".", func(old *Subtask) bool {
		return s.Plans == PlanRest && slices.Contains(old.DependsOn, string(sub))
	})
	return nil
}

// mustReplan counts the steps, other than the one that it is about, that an adjustment invalidates.
func (mc *Machine) mustReplan(r Revision, about SubtaskID) (invalidated []string, err error) {
	for _, s := range mc.m.Steps() {
		i := slices.IndexFunc(r.Steps, func(step Subtask) bool { return step.ID == s.ID })
		if s.ID != about && s.State.Open() && (slices.Contains(r.Remove, s.ID) || i >= 0 && !mc.m.SameStep(&s, &r.Steps[i])) {
			invalidated = append(invalidated, string(s.ID))
		}
	}
	if len(invalidated) <= MaxAdjusted {
		return nil, nil
	}
	if mc.m.planned(PlanRest) >= MaxReplans {
		return nil, Refuse(fmt.Sprintf("edit its subtasks, or: mision plan apply %s --file plan.json", mc.m.ID),
			"the change invalidates %s, and %s has been planned again %d times, which is the limit",
			strings.Join(invalidated, ", "), mc.m.ID, MaxReplans)
	}
	return invalidated, nil
}

// Adjust changes the steps that a revision names or, if it invalidates too many, has the rest planned again.
func (mc *Machine) Adjust(r Revision, about SubtaskID, why string) error {
	if !mc.m.State.Open() {
		return mc.remedy()
	}
	invalidated, err := mc.mustReplan(r, about)
	if err != nil {
		return err
	}
	step := Step{Transition: Transition{Event: Decide}, Actor: mc.Actor, Summary: "adjust the plan", Reason: Clean(why)}
	if invalidated == nil {
		mc.revise(r)
		for i := range r.Steps {
			mc.Rules.assign(mc.m, mc.m.Subtask(r.Steps[i].ID), mc.load)
		}
	} else {
		planner := mc.planner("replan", PlanRest, why)
		for i := range mc.m.Subtasks {
			if s := &mc.m.Subtasks[i]; s.State.Open() && s.Plans == "" {
				s.State, s.DependsOn = Pending, append(slices.Clone(s.DependsOn), string(planner.ID))
			}
		}
		mc.m.Subtasks = append(mc.m.Subtasks, planner)
		step.Summary, step.Reason = "plan the rest again", fmt.Sprintf("%s\n\nIt invalidates %s.",
			step.Reason, strings.Join(invalidated, ", "))
	}
	if mc.changed() {
		mc.record(step)
	}
	return nil
}

// Correct is an adjustment with no model: the text becomes a note on some open steps.
func (mc *Machine) Correct(steps []SubtaskID, text string) error {
	for _, id := range steps {
		s := mc.m.Subtask(id)
		s.Note = strings.TrimSpace(s.Note + "\n" + Clean(text))
		if Destroys(text) {
			s.Destructive, s.ConfirmedBy = true, ""
		}
	}
	if !mc.changed() {
		return mc.remedy()
	}
	mc.record(Step{
		Transition: Transition{Event: Decide}, Actor: mc.Actor, Summary: "adjust the plan", Reason: Clean(text),
	})
	return nil
}

// Infeasible has the coordinator adjust the plan around a step that cannot be done as written.
// With no planner, or past the limit, the step is blocked, and so goes to a person.
func (mc *Machine) Infeasible(sub SubtaskID, why string) error {
	why = cmp.Or(Clean(document.Shorten(why, maxFailure)), "no reason was given")
	if !mc.Planner || mc.m.planned(PlanAdjustment) >= maxAdjustments {
		return mc.BlockTask(sub, mc.Say("Es inviable: ", "It is infeasible: ")+why)
	}
	planner := mc.planner(mc.Say("ajuste", "adjust"), PlanAdjustment,
		fmt.Sprintf(mc.Say("El paso %s es inviable: %s", "The step %s is infeasible: %s"), sub, why))
	planner.Parent = sub
	mc.m.Subtasks = append(mc.m.Subtasks, planner)
	s := mc.m.Subtask(sub)
	s.DependsOn = append(slices.Clone(s.DependsOn), string(planner.ID))
	mc.moveAs(Escalate, s, Pending,
		Step{Actor: mc.Actor, Summary: "infeasible, so the plan is to be adjusted", Reason: why})
	return nil
}

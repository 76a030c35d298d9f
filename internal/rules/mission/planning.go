package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
)

// Planning is what a subtask of the coordinator's plans. It is empty for every other subtask.
type Planning string

// The things to plan.
const (
	PlanWhole      Planning = "mision"
	PlanAdjustment Planning = "ajuste"
	PlanRest       Planning = "resto"
)

// PlanningBrief has the words of every planning subtask's name, by which a partner's expertise matches it.
const PlanningBrief = "plan análisis analysis"

func (mc *Machine) planner(stem string, what Planning, text string) Subtask {
	name := map[Planning]string{
		PlanWhole:      mc.Say("Análisis y plan de la misión", "Analysis and plan of the mission"),
		PlanAdjustment: mc.Say("Análisis y ajuste del plan", "Analysis and adjustment of the plan"),
		PlanRest:       mc.Say("Análisis y nuevo plan del resto", "Analysis and new plan of the rest"),
	}[what]
	return Subtask{
		ID: mc.freeID(stem), Status: Status{State: Pending}, Plans: what, Type: agent.Coordination,
		Assignee: mc.Coordinator(), Name: name, Description: Clean(text),
	}
}

func (mc *Machine) freeID(name string) SubtaskID {
	taken := map[SubtaskID]int{}
	for i := range mc.m.Subtasks {
		taken[mc.m.Subtasks[i].ID] = 0
	}
	return newID(name, taken)
}

// WantsPlan reports whether a model plans the mission. A checklist or a named workflow is a plan already.
func (r *Rules) WantsPlan(m *Mission) bool {
	return r.Planner && m.Workflow == "" && len(document.Checklist(m.Body)) == 0
}

// Outline returns the subtasks that a mission gets with no model, and where they come from.
func (r *Rules) Outline(m *Mission) (subtasks []Subtask, source string) {
	subtasks = checklist(m.Body)
	if len(subtasks) > 0 {
		for i := range subtasks {
			subtasks[i].markDestructive()
		}
		return subtasks, "the checklist in the body"
	}
	t := r.Workflow(m.Workflow)
	// The default workflow is that of software.
	if t == nil || m.Workflow == "" && r.isOneStep(m, "") && slices.ContainsFunc(t.Phases, func(s Subtask) bool {
		return s.ChangesCode()
	}) {
		t = &Template{Name: "rapido", Phases: []Subtask{{ID: DirectStep}}}
	}
	subtasks = t.instantiate(m)
	if len(subtasks) > 0 && Destroys(m.Name, m.Description, m.Body) {
		// The phases' own texts are generic, so the mark goes on those that change things or, with none, on all.
		coded := slices.ContainsFunc(subtasks, func(s Subtask) bool { return s.ChangesCode() })
		for i := range subtasks {
			subtasks[i].Destructive = subtasks[i].Destructive || !coded || subtasks[i].ChangesCode()
		}
	}
	return subtasks, "the workflow " + t.Name
}

// Steps lists the subtasks that are the plan, without those that make it.
func (m *Mission) Steps() []Subtask {
	return slices.DeleteFunc(slices.Clone(m.Subtasks), func(s Subtask) bool { return s.Plans != "" })
}

// CurrentStep is where work is, or resumes: the first subtask in progress, else the first whose turn has come. It may be nil.
func (m *Mission) CurrentStep() *Subtask {
	byID := m.index()
	due := func(s Subtask) bool {
		return !slices.ContainsFunc(s.DependsOn, func(entry string) bool {
			before := byID[SubtaskID(strings.TrimPrefix(entry, string(m.ID)+"/"))]
			return before != nil && before.State.Open()
		})
	}
	for _, is := range []func(Subtask) bool{
		func(s Subtask) bool { return s.State == InProgress },
		func(s Subtask) bool { return s.State == Pending && due(s) && (!s.Destructive || s.ConfirmedBy != "") },
		func(s Subtask) bool { return s.State.Open() && due(s) },
		func(s Subtask) bool { return s.State.Open() },
	} {
		if i := slices.IndexFunc(m.Subtasks, is); i >= 0 {
			return &m.Subtasks[i]
		}
	}
	return nil
}

// AdvancePlan completes the current step.
func (mc *Machine) AdvancePlan(recap string) (SubtaskID, error) {
	s := mc.m.CurrentStep()
	if s == nil || !mc.m.Active() {
		return "", mc.remedy()
	}
	id := s.ID
	return id, mc.CompleteTask(id, cmp.Or(Clean(recap), s.Result, mc.Say("Hecho: ", "Done: ")+s.Name))
}

// AbandonPlan cancels what is open. The mission goes with it: what is left of it is not done.
func (mc *Machine) AbandonPlan(reason string) error {
	return mc.Cancel(cmp.Or(Clean(reason), "The plan was abandoned."))
}

// Repairable reports whether a planning subtask may still be asked for a better answer.
func (s *Subtask) Repairable() bool { return s.Rounds == 0 }

// RefusePlan answers a run whose plan is unusable: once with a repair, and then with the workflow's
// template or, if there is a plan to keep, with a block.
func (mc *Machine) RefusePlan(sub SubtaskID, why, work string) error {
	s, why := mc.m.Subtask(sub), Clean(document.Shorten(why, maxFailure))
	switch {
	case s.Repairable():
		s.Rounds, s.LastFailure = 1, why
		mc.moveAs(Retry, s, Pending, Step{Actor: mc.Actor, Summary: "ask for a repair of the plan", Reason: why})
	case s.Plans == PlanWhole:
		mc.ProveTask(sub, mc.Say("No obtuve un plan válido, y sigo el flujo.",
			"I got no valid plan, and follow the workflow."), work, false)
		mc.outline(", as the model's plan was still unusable after one repair: " + strings.TrimSuffix(why, "."))
	default:
		return mc.BlockTask(sub, mc.Say("No obtuve un plan válido: ", "I got no valid plan: ")+why)
	}
	return nil
}

// outline decomposes with no model, after the subtasks that there are.
func (mc *Machine) outline(because string) {
	subtasks, source := mc.Outline(mc.m)
	if len(subtasks) == 1 && mc.m.Subtask(subtasks[0].ID) != nil { // a direct request that was handed back has that id
		subtasks[0].ID = mc.freeID(string(subtasks[0].ID))
	}
	subtasks = slices.DeleteFunc(subtasks, func(s Subtask) bool { return mc.m.Subtask(s.ID) != nil })
	mc.m.Subtasks = append(mc.m.Subtasks, subtasks...)
	mc.recordPlan(subtasks, mc.Coordinator(), "From "+source+because+".")
}

// recordPlan assigns new steps, and commits them at once.
func (mc *Machine) recordPlan(steps []Subtask, actor, reason string) {
	var lines []string
	byID := mc.m.index()
	for i := range steps {
		s := byID[steps[i].ID]
		mc.Rules.assign(mc.m, s, mc.load)
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s: %s", s.ID, s.Assignee), ": "))
	}
	mc.record(Step{
		Transition: Transition{Event: Decompose}, Actor: actor,
		Summary: "decompose into " + Plural(len(steps), "subtask"), Reason: reason + "\n\n" + strings.Join(lines, "\n"),
	})
}

// holdUnplanned keeps a mission whose plan was reverted or deleted from passing for done.
func (mc *Machine) holdUnplanned() {
	if m := mc.m; m.Active() && !mc.Reshaping && len(m.Subtasks) == 1 && m.Subtasks[0].Plans != "" &&
		m.Subtasks[0].State == Completed {
		s := &m.Subtasks[0]
		s.Result, s.Rounds = "", 0
		s.Block = mc.Say("El plan no tiene pasos. Aplica otro, o desbloquéame para que planifique de nuevo.",
			"The plan has no steps. Apply another, or unblock me to plan again.")
		mc.moveSubtask(s, Blocked, mc.Coordinator(), s.Block)
	}
}

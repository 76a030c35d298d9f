package mission

import (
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

// PlanningKeywords has the words of every planning subtask's name, by which a partner's expertise matches it.
const PlanningKeywords = "plan análisis analysis"

// A PlanEditor records the changes to a mission's plan: installing one, adjusting it, and handing a step over to an
// expert or back to the planner.
type PlanEditor struct{ *stepBuilder }

func (pe PlanEditor) planner(stem string, what Planning, text string) Subtask {
	name := map[Planning]string{
		PlanWhole:      pe.Localize("Analysis and plan of the mission"),
		PlanAdjustment: pe.Localize("Analysis and adjustment of the plan"),
		PlanRest:       pe.Localize("Analysis and new plan of the rest"),
	}[what]
	return Subtask{
		ID: pe.freeID(stem), Status: Status{State: Pending}, Plans: what, Type: agent.Coordination,
		Assignee: pe.Coordinator(), Name: name, Description: Clean(text),
	}
}

// Steps lists the subtasks that are the plan, without those that make it.
func (m *Mission) Steps() []Subtask {
	return slices.DeleteFunc(slices.Clone(m.Subtasks), func(s Subtask) bool { return s.Plans != "" })
}

// CurrentStep is where work is, or resumes: the first subtask in progress, else the first whose turn has come. It may be nil.
func (m *Mission) CurrentStep() *Subtask {
	byID := m.SubtasksByID()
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

// repairable reports whether a planning subtask may still be asked for a better answer.
func (s *Subtask) repairable() bool { return s.Rounds == 0 }

// RejectAnswer answers a run whose plan is unusable: once with a repair, and then with the workflow's
// template or, if there is a plan to keep, with a block.
func (pe PlanEditor) RejectAnswer(sub SubtaskID, why, work string) error {
	s, why := pe.m.Subtask(sub), Clean(document.Shorten(why, maxFailure))
	switch {
	case s.repairable():
		s.Rounds, s.LastFailure = 1, why
		pe.moveAs(Retry, s, Pending, Step{Actor: pe.Actor, Summary: "ask for a repair of the plan", Reason: why})
	case s.Plans == PlanWhole:
		RunRecorder(pe).Complete(sub, pe.Localize("I got no valid plan, and follow the workflow."), work, false)
		pe.outline(", as the model's plan was still unusable after one repair: " + strings.TrimSuffix(why, "."))
	default:
		return pe.blockTask(sub, pe.Localize("I got no valid plan: %s", why), "")
	}
	return nil
}

// outline decomposes with no model, after the subtasks that there are.
func (pe PlanEditor) outline(because string) {
	subtasks, source := pe.Outline(pe.m)
	if len(subtasks) == 1 && pe.m.Subtask(subtasks[0].ID) != nil { // a direct request that was handed back has that id
		subtasks[0].ID = pe.freeID(string(subtasks[0].ID))
	}
	subtasks = slices.DeleteFunc(subtasks, func(s Subtask) bool { return pe.m.Subtask(s.ID) != nil })
	pe.m.Subtasks = append(pe.m.Subtasks, subtasks...)
	pe.recordPlan(subtasks, pe.Coordinator(), "From "+source+because+".")
}

// recordPlan assigns new steps, and commits them at once.
func (pe PlanEditor) recordPlan(steps []Subtask, actor, reason string) {
	var lines []string
	byID := pe.m.SubtasksByID()
	for i := range steps {
		s := byID[steps[i].ID]
		pe.AssignDefaults(pe.m, s, pe.load)
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s: %s", s.ID, s.Assignee), ": "))
	}
	pe.record(Step{
		Transition: Transition{Event: Decompose}, Actor: actor,
		Summary: "decompose into " + Plural(len(steps), "subtask"), Reason: reason + "\n\n" + strings.Join(lines, "\n"),
	})
}

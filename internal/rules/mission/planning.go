package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// Planning says what a planning subtask plans. It is empty for every other subtask.
type Planning string

// The things to plan.
const (
	PlanWhole      Planning = "mision"
	PlanAdjustment Planning = "ajuste"
	PlanRest       Planning = "resto"
)

var plannings = newChoices(spelled("mision mission"), spelled("ajuste adjustment"), spelled("resto rest"))

// planning makes the key that holds a Planning. An unknown word is kept.
func planning[T any](words string, about i18n.Text, at func(*T) *Planning) Key[T] {
	k := word(words, about, at)
	k.read = func(r *reader, f document.Field, t *T) {
		text := r.Text(f)
		*at(t) = Planning(cmp.Or(plannings.Lookup(text), text))
	}
	k.node = func(t *T, how spelling) *document.Node { return plannings.node(string(*at(t)), how.english) }
	return k
}

// PlanningKeywords has the words that are in every planning subtask's name, to match against a partner's expertise.
const PlanningKeywords = "plan análisis analysis"

// A PlanEditor records the changes to a mission's plan: installing one, adjusting it, and handing a step over to an
// expert or back to the planner.
type PlanEditor struct{ *stepBuilder }

// planningSubtask makes a planning subtask for the coordinator, with an id made from stem.
func (pe PlanEditor) planningSubtask(stem string, what Planning, text string) Subtask {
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

// Steps lists the subtasks other than the planning ones.
func (m *Mission) Steps() []Subtask {
	return slices.DeleteFunc(slices.Clone(m.Subtasks), func(s Subtask) bool { return s.Plans != "" })
}

// CurrentStep returns the subtask where work is or would resume: the first in progress, or else the first whose
// dependencies are finished. It is nil if none is open.
func (m *Mission) CurrentStep() *Subtask {
	byID := m.SubtasksByID()
	unblocked := func(s Subtask) bool {
		return !slices.ContainsFunc(s.DependsOn, func(entry string) bool {
			before := byID[SubtaskID(strings.TrimPrefix(entry, string(m.ID)+"/"))]
			return before != nil && before.State.Open()
		})
	}
	for _, matches := range []func(Subtask) bool{
		func(s Subtask) bool { return s.State == InProgress },
		func(s Subtask) bool { return s.State == Pending && unblocked(s) && !s.awaitsConfirmation() },
		func(s Subtask) bool { return s.State.Open() && unblocked(s) },
		func(s Subtask) bool { return s.State.Open() },
	} {
		if i := slices.IndexFunc(m.Subtasks, matches); i >= 0 {
			return &m.Subtasks[i]
		}
	}
	return nil
}

// RejectAnswer handles a planning run whose plan is unusable. The first time it asks for a repair. After that it falls
// back on the workflow or, if the mission has a plan already, blocks the subtask.
func (pe PlanEditor) RejectAnswer(sub SubtaskID, why, work string) error {
	s := pe.m.Subtask(sub)
	why = Clean(document.Shorten(why, maxFailure))
	switch {
	case s.Rounds == 0:
		s.Rounds = 1
		s.LastFailure = why
		pe.moveAs(Retry, s, Pending, Step{Actor: pe.Actor, Summary: "ask for a repair of the plan", Reason: why})
	case s.Plans == PlanWhole:
		RunRecorder(pe).Complete(sub, pe.Localize("I got no valid plan, and follow the workflow."), work, false)
		pe.addOutline(", as the model's plan was still unusable after one repair: " + strings.TrimSuffix(why, "."))
	default:
		return pe.blockTask(sub, pe.Localize("I got no valid plan: %s", why), "")
	}
	return nil
}

// addOutline appends the subtasks of the checklist or the workflow. because is added to the step's reason.
func (pe PlanEditor) addOutline(because string) {
	subtasks, source := pe.Outline(pe.m)
	if len(subtasks) == 1 && pe.m.Subtask(subtasks[0].ID) != nil { // a direct request that was handed back has that id
		subtasks[0].ID = pe.freeID(string(subtasks[0].ID))
	}
	subtasks = slices.DeleteFunc(subtasks, func(s Subtask) bool { return pe.m.Subtask(s.ID) != nil })
	pe.m.Subtasks = append(pe.m.Subtasks, subtasks...)
	pe.recordPlan(subtasks, pe.Coordinator(), "From "+source+because+".")
}

// recordPlan assigns some new subtasks, and records them in one step.
func (pe PlanEditor) recordPlan(steps []Subtask, actor, reason string) {
	var lines []string
	byID, assigner := pe.m.SubtasksByID(), pe.assigner()
	for i := range steps {
		s := byID[steps[i].ID]
		assigner.AssignDefaults(s)
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s: %s", s.ID, s.Assignee), ": "))
	}
	pe.record(Step{
		Transition: Transition{Event: Decompose}, Actor: actor,
		Summary: "decompose into " + Plural(len(steps), "subtask"), Reason: reason + "\n\n" + strings.Join(lines, "\n"),
	})
}

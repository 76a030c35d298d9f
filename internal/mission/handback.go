package mission

import (
	"cmp"
	"slices"

	"control-mision/internal/document"
)

// The marks of a mission that was asked for in plain words, and of its subtask if the request was direct.
const (
	RequestTag           = "do"
	DirectStep SubtaskID = "tarea"
)

// MayHandBack reports whether a subtask is a direct request that its agent may return to be planned. That happens once.
func (r *Rules) MayHandBack(m *Mission, s *Subtask) bool {
	planned := slices.ContainsFunc(
		m.Subtasks,
		func(other Subtask) bool { return other.Plans != "" || other.State == Cancelled },
	)
	direct := slices.Contains(m.Tags, RequestTag) && m.Subtask(DirectStep) != nil && s.Parent == ""
	return direct && !planned && (r.Planner || !r.NotAboutCode(m.Name, s.Assignee))
}

// HandBack cancels a direct request that turned out to be large, and has it planned: by a model, or else by the workflow.
func (mc *Machine) HandBack(sub SubtaskID, why string) error {
	s := mc.m.Subtask(sub)
	why = cmp.Or(Clean(document.Shorten(why, maxFailure)), "no reason was given")
	if !mc.MayHandBack(mc.m, s) {
		return mc.BlockTask(sub, mc.Say("Necesita un plan: ", "It needs a plan: ")+why)
	}
	brief := s.request() + "\n\n" + mc.Say("Es demasiado para un solo paso: ", "It is too much for one step: ") + why
	mc.moveAs(Escalate, s, Cancelled, Step{Actor: mc.Actor, Summary: "hand back, to be planned", Reason: why})
	steps, reason := []Subtask{mc.planner("plan", PlanWhole, brief)}, "It was handed back, so it is planned first."
	if !mc.Planner {
		var source string
		steps, source = mc.Outline(mc.m)
		reason = "From " + source + ", as it was handed back."
	}
	var ids []string
	for _, step := range steps {
		if mc.m.Subtask(step.ID) != nil {
			step.ID = mc.freeID(string(step.ID))
		}
		if step.Plans == "" {
			step.Note = Clean(brief)
		}
		mc.m.Subtasks, ids = append(mc.m.Subtasks, step), append(ids, string(step.ID))
	}
	mc.inherit(sub, ids)
	mc.recordPlan(mc.m.Subtasks[len(mc.m.Subtasks)-len(steps):], mc.Coordinator(), reason)
	return nil
}

package mission

import (
	"cmp"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/intent"
)

// The marks of a mission that was asked for in plain words, and of its subtask if the request was direct.
const (
	RequestTag           = "do"
	DirectStep SubtaskID = "tarea"
)

// isDirect reports whether a subtask is a request in plain words that was not planned, or a follow-up to one.
func (m *Mission) isDirect(s *Subtask) bool {
	planned := slices.ContainsFunc(m.Subtasks, func(other Subtask) bool {
		return other.Plans != "" || other.State == Cancelled
	})
	return slices.Contains(m.Tags, RequestTag) && m.Subtask(DirectStep) != nil && s.Parent == "" && !planned
}

// MustChangeFiles reports whether a subtask has failed if it changes no file. Beside code, that is a direct request to
// change the documentation: a workflow's step may rightly find it up to date.
func (r *Rules) MustChangeFiles(m *Mission, s *Subtask) bool {
	if s.Type != agent.Documentation {
		return s.ChangesCode()
	}
	return m.isDirect(s) && r.kindOf(s) == intent.Docs && !r.NotAboutCode(s.request(), s.Assignee)
}

// MayHandBack reports whether a subtask is a direct request that its agent may return to be planned. That happens once.
func (r *Rules) MayHandBack(m *Mission, s *Subtask) bool {
	return m.isDirect(s) && (r.Planner || !r.isOneStep(m, s.Assignee))
}

// isOneStep reports whether a mission is work that the software workflow does not fit: it is not about code, or it
// is a request for a review.
func (r *Rules) isOneStep(m *Mission, addressee string) bool {
	return r.NotAboutCode(m.Name, addressee) || slices.Contains(m.Tags, RequestTag) && intent.Of(m.Name) == intent.Review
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

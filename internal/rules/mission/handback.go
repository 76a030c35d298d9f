package mission

import (
	"cmp"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/intent"
)

// RequestTag is the tag of a mission that "mision do" created from a request in plain words. DirectStep is the id of
// its subtask, if the request needed no plan.
const (
	RequestTag           = "do"
	DirectStep SubtaskID = "tarea"
)

// DirectStepID is DirectStep as the workspace's language spells it.
func (r *Rules) DirectStepID() SubtaskID { return SubtaskID(r.Spell(i18n.Terms(DirectStep))) }

// isDirect reports whether a subtask is a request in plain words that was not planned, or a follow-up to one.
func (m *Mission) isDirect(s *Subtask) bool {
	planned := slices.ContainsFunc(m.Subtasks, func(other Subtask) bool {
		return other.Plans != "" || other.State == Cancelled
	})
	return m.isRequest() && s.Parent == "" && !planned
}

// isRequest reports whether the mission began as a request in plain words, whose one subtask has all of its text.
func (m *Mission) isRequest() bool {
	direct := cmp.Or(m.Subtask(DirectStep), m.Subtask(SubtaskID(i18n.Terms(DirectStep).In(i18n.English))))
	return slices.Contains(m.Tags, RequestTag) && direct != nil
}

// MustChangeFiles reports whether a run of the subtask has failed if it changes no file. That is so for code, and for a
// direct request to change the documentation. A workflow's documentation step may find nothing to update, the
// items under a parent may have done all of its work, and a merge with the base may be right as it is.
func (r *Rules) MustChangeFiles(m *Mission, s *Subtask) bool {
	if s.Type != agent.Documentation {
		return s.ChangesCode() && !m.isParent(s) && s.FollowUp != FollowUpBase
	}
	return m.isDirect(s) && r.kindOf(s) == intent.Docs && !r.NotAboutCode(s.request(), s.Assignee)
}

// MayHandBack reports whether a subtask is a direct request that its agent may return to be planned. A mission allows
// that only once.
func (r *Rules) MayHandBack(m *Mission, s *Subtask) bool {
	return m.isDirect(s) && (r.HasPlanner || !r.isOneStep(m, s.Assignee))
}

// isOneStep reports whether a mission is work that the software workflow does not fit: it is not about code, or it
// is a request for a review.
func (r *Rules) isOneStep(m *Mission, addressee string) bool {
	return r.NotAboutCode(m.Name, addressee) || slices.Contains(m.Tags, RequestTag) && intent.Of(m.Name) == intent.Review
}

// HandBack cancels a direct request that turned out to be large. It is replaced by a planning subtask or, with no
// planner, by the workflow's steps.
func (pe PlanEditor) HandBack(sub SubtaskID, why string) error {
	s := pe.m.Subtask(sub)
	why = cmp.Or(Clean(document.Shorten(why, maxFailure)), pe.Localize("no reason was given"))
	if !pe.MayHandBack(pe.m, s) {
		return pe.blockTask(sub, pe.Localize("It needs a plan: %s", why), "")
	}
	brief := s.request() + "\n\n" + pe.Localize("It is too much for one step: %s", why)
	pe.moveAs(Escalate, s, Cancelled, Step{Actor: pe.Actor, Summary: "hand back, to be planned", Reason: why})
	steps := []Subtask{pe.planningSubtask("plan", PlanWhole, brief)}
	reason := "It was handed back, so it is planned first."
	if !pe.HasPlanner {
		var source string
		steps, source = pe.Outline(pe.m)
		reason = "From " + source + ", as it was handed back."
	}
	var ids []string
	for _, step := range steps {
		if pe.m.Subtask(step.ID) != nil {
			step.ID = pe.freeID(string(step.ID))
		}
		if step.Plans == "" {
			step.Note = Clean(brief)
		}
		pe.m.Subtasks = append(pe.m.Subtasks, step)
		ids = append(ids, string(step.ID))
	}
	pe.replaceDependency(sub, ids)
	pe.recordPlan(pe.m.Subtasks[len(pe.m.Subtasks)-len(steps):], pe.Coordinator(), reason)
	return nil
}

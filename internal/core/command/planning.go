package command

import (
	"cmp"
	"context"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	plans "control-mision/internal/rules/plan"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// PlanOptions returns what a plan for a mission is checked against.
func PlanOptions(ctx context.Context, s *state.View, m *mission.Mission, what mission.Planning) plans.CheckOptions {
	return plans.CheckOptions{Rules: s.Planning(), Mission: m, Adjusting: what == mission.PlanAdjustment,
		Protected: func(file string) bool {
			if s.Config.Protected.Match(file) || file == config.Path {
				return true
			}
			if !workspace.Contains(file) {
				return false
			}
			// A repository that is code alone may have its own agents/ or hooks/. One that cannot be read is judged when the step runs.
			code, err := coderepo.Open(s, m)
			if err != nil {
				return false
			}
			defer code.Close()
			_, tip, err := code.Base(ctx, false)
			return err == nil && len(code.Forbidden(tip, []gitrepo.Difference{{Path: file}})) > 0
		}}
}

// A PlanView is a plan as every front end shows it. Its JSON is a valid plan.
type PlanView struct {
	Mission mission.ID `json:"mission,omitempty"`
	// Source says where a proposed plan comes from.
	Source string `json:"source,omitempty"`
	// Current is the id of an active plan's current step.
	Current mission.SubtaskID `json:"current,omitempty"`
	*plans.Plan
	// Outline is set for a template or a checklist, which may say more than a plan's JSON can.
	Outline []mission.Subtask `json:"-"`
}

// ViewPlan gives a mission's subtasks as a plan.
func ViewPlan(m *mission.Mission) PlanView {
	view := PlanView{Mission: m.ID, Plan: plans.Active(m)}
	if current := m.CurrentStep(); current != nil {
		view.Current = current.ID
	}
	return view
}

// ActivePlan returns the mission with an id. With none, it is the only one under way, or else the actor's last from "do".
func ActivePlan(s *state.View, caller state.Caller, id string) (*mission.Mission, error) {
	if id != "" {
		it, err := s.ReadableMission(id)
		if err != nil {
			return nil, err
		}
		return s.Canonical(it.Current), nil
	}
	active := s.InOrder(func(it *state.Item) bool { return it.Current.Active() })
	if len(active) == 1 {
		return s.Canonical(active[0].Current), nil
	}
	if last := lastRequest(s, s.ActorName(caller)); last != nil && last.Active() {
		return s.Canonical(last), nil
	}
	return nil, mission.Refuse(`name one; "mision list" shows them`, "there are %d missions under way", len(active))
}

// ApplyPlan validates a plan's JSON, and makes it a mission's open subtasks in one commit.
func ApplyPlan(ctx context.Context, c *state.Store, caller state.Caller, id string, data []byte) (*Result, error) {
	p, err := plans.Parse(data)
	if err != nil {
		return nil, err
	}

	return AdoptPlan(ctx, c, caller, PlanView{Mission: mission.ID(id), Plan: p}, Draft{})
}

// AdoptPlan is ApplyPlan for a proposal. One that has no mission gets a new one from the draft, which awaits approval.
func AdoptPlan(ctx context.Context, c *state.Store, caller state.Caller, view PlanView, d Draft) (*Result, error) {
	install := func(mc *Call) error {
		s := mc.View
		r, err := view.Check(PlanOptions(ctx, s, mc.Mission(), mission.PlanWhole))
		if err != nil {
			return err
		}
		if view.Outline != nil {
			r.Steps = view.Outline
		}
		return mc.Plan().Install(r, "From "+cmp.Or(view.Source, "a plan given by "+mc.Actor)+".")
	}
	if view.Mission == "" && d.Name != "" {
		d.fill = install
		return Do(ctx, c, Request{Verb: DoCreate, Caller: caller, Draft: d})
	}
	return Do(ctx, c, Request{Caller: caller, Target: string(view.Mission), Rule: install})
}

// AdvancePlan is the rule that completes a mission's current step, with the request's text as its recap.
func AdvancePlan(c *Call) (err error) {
	c.Subtask, err = c.AdvancePlan(c.Request.Text)
	return err
}

// AbandonPlan is the rule that cancels a mission's open steps, with the request's text as the reason.
func AbandonPlan(c *Call) error { return c.AbandonPlan(c.Request.Text) }

// AdjustPlan commits a correction. Changes are the steps that a model gave for it; with none,
// it becomes a note on the open steps that it names, or else on the current one.
func AdjustPlan(
	ctx context.Context, c *state.Store, caller state.Caller, id mission.ID, text string, changes *plans.Plan,
) (*Result, error) {
	adjust := func(mc *Call) error {
		s := mc.View
		m := mc.Mission()
		named, err := CorrectedSteps(m, text)
		if err != nil {
			return err
		}
		if changes == nil {
			return mc.Plan().AddNote(named, text)
		}
		r, err := changes.Check(PlanOptions(ctx, s, m, mission.PlanAdjustment))
		if err != nil {
			return err
		}
		return mc.Plan().Adjust(r, named[0], text)
	}
	return Do(ctx, c, Request{Caller: caller, Target: string(id), Rule: adjust})
}

// CorrectedSteps lists the steps that a correction is about: at least one.
func CorrectedSteps(m *mission.Mission, text string) (named []mission.SubtaskID, err error) {
	words := func(text string) string { return " " + strings.Join(document.Words(text), " ") + " " }
	if mission.Clean(text) == "" {
		return nil, mission.Refuse("say what should change", "an adjustment needs a text")
	}
	if m.CurrentStep() == nil {
		return nil, mission.Refuse(i18n.Textf("plan it: mision plan %s --apply", m.ID),
			"%s has no open step to adjust", m.ID)
	}
	said := words(text)
	for _, s := range m.Steps() {
		// An id such as "a" or "2" is also an ordinary word.
		id := words(string(s.ID))
		if s.State.Open() && (len(s.ID) > 2 && strings.Contains(said, id) || strings.Contains(said, " step"+id) ||
			strings.Contains(said, " paso"+id)) {
			named = append(named, s.ID)
		}
	}
	if named == nil {
		named = append(named, m.CurrentStep().ID)
	}
	return named, nil
}

// HandOver is the rule that gives a topic of a subtask, which is the request's text, to an expert of the boss who has it.
func HandOver(expert string) Rule {
	return func(c *Call) error {
		sub, err := state.FindSubtask(c.Mission(), c.Subtask)
		if err != nil {
			return err
		}
		c.Subtask, err = c.Plan().HandOver(sub.ID, expert, c.Request.Text)
		return err
	}
}

// ApplyPlanResult acts on a run that gives a plan, or asks for a change to one. It reports false for any other.
func ApplyPlanResult(
	ctx context.Context,
	r *coderepo.RunRecord,
	s *state.View,
	mc *mission.Machine,
) (acted bool, err error) {
	m, id := mc.Mission(), r.Task.Subtask
	what := m.Subtask(id).Plans
	switch {
	case what != "" && r.Status == coderepo.Done:
		_, revision, err := plans.Read(r.Text, PlanOptions(ctx, s, m, what))
		if err != nil {
			return true, mc.Plan().RejectAnswer(id, s.Localize("%s. The answer was: %s",
				plans.Explain(err), document.Shorten(r.Text, 600)), string(r.Work))
		}
		return true, mc.Plan().Accept(id, revision, string(r.Work))
	case what != "" && (r.Status == coderepo.Failed || r.Status == coderepo.Rejected):
		return true, mc.Plan().RejectAnswer(id, r.Text, "")
	case what != "" || r.Status != coderepo.Blocked || r.Obstacle:
		return false, nil
	}
	if why, found := plans.NeedsPlan(r.Text); found {
		return true, mc.Plan().HandBack(id, why)
	}
	if why, found := plans.Infeasible(r.Text); found {
		return true, mc.Plan().MarkInfeasible(id, why)
	}
	for _, h := range plans.HandOvers(r.Text) {
		if _, err := mc.Plan().HandOver(id, h.Expert, h.Topic); err != nil && !acted {
			return true, mc.FailTask(id, plans.Explain(err).In(s.Config.Language))
		}
		acted = true
	}
	return acted, nil
}

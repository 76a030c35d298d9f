package consult

import (
	"cmp"
	"context"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/plan"
	"control-mision/internal/service/localrun"
)

// Propose plans a mission or an objective, and commits only what the model spent. The draft is for an objective.
func (c Consultant) Propose(
	ctx context.Context, target, scope string,
) (view command.PlanView, draft command.Draft, err error) {
	s, err := c.Host.Store.Read(ctx)
	if err != nil {
		return view, draft, err
	}
	rules := s.Planning()
	request := s.Localize("Make the analysis and the plan of this mission: ")
	scope = mission.Clean(scope)
	if scope != "" {
		scope = "\n\n" + s.Localize("Scope: %s", scope)
	}
	var m *mission.Mission
	// One word is an id, so that a mistyped one is not planned as an objective.
	if len(strings.Fields(target)) < 2 {
		m, err = command.ActivePlan(s, state.Caller{}, strings.TrimSpace(target))
		if err != nil {
			return view, draft, err
		}
		request += m.Name + scope
	} else {
		draft = command.Objective(target + scope)
		m = &mission.Mission{Name: draft.Name, Description: document.FirstParagraph(draft.Body), Body: draft.Body}
		request += draft.Body
	}
	view.Mission = m.ID
	var because string
	if rules.WantsPlan(m) {
		var unusable i18n.Text
		view.Plan, unusable, err = c.askPlan(ctx, s, m, mission.PlanWhole, request)
		if err != nil || view.Plan != nil {
			view.Source = "the plan of " + s.Coordinator()
			return view, draft, err
		}
		because = ", as the model's plan was still unusable after one repair: " + unusable.String()
	}
	subtasks, source := m.Steps(), "the mission's own subtasks"
	if len(subtasks) == 0 {
		subtasks, source = rules.Outline(m)
		view.Outline = subtasks
	}
	view.Plan, view.Source = plan.Of(subtasks, m.Risks), source+because
	return view, draft, nil
}

// askPlan asks the coordinator, and once more for a repair. With no plan, it says what was wrong with the last answer.
func (c Consultant) askPlan(
	ctx context.Context, s *state.View, m *mission.Mission, what mission.Planning, request string,
) (p *plan.Plan, unusable i18n.Text, err error) {
	in := command.PlanOptions(ctx, s, m, what)
	turns := []Turn{{"mision", request + "\n\n" + plan.Instructions(in.Rules, m, what)}}
	for range 2 {
		answer, err := c.ask(ctx, s.Coordinator(), m.ID, turns, "", localrun.PlanFormat(in))
		if err != nil {
			return nil, "", err
		}
		p, _, err = plan.Read(answer, in)
		if err == nil {
			return p, "", nil
		}
		unusable = plan.Explain(err)
		turns = append(turns, Turn{s.Coordinator(), document.Shorten(answer, 8000)},
			Turn{"mision", plan.RepairRequest(in.Rules, unusable)})
	}
	return nil, unusable, nil
}

// Adjust applies a person's correction to the steps that it affects, as the coordinator's model sees them if there is one.
func (c Consultant) Adjust(ctx context.Context, caller state.Caller, id, text string) (*command.Result, error) {
	s, err := c.Host.Store.Read(ctx)
	if err != nil {
		return nil, err
	}
	m, err := command.ActivePlan(s, caller, id)
	if err != nil {
		return nil, err
	}
	if _, err := command.CorrectedSteps(m, text); err != nil {
		return nil, err
	}
	var changes *plan.Plan
	if s.Planning().HasPlanner && len(m.Steps()) > 0 {
		var unusable i18n.Text
		request := s.Localize("Make the analysis of this correction, and adjust the plan: %s", mission.Clean(text))
		changes, unusable, err = c.askPlan(ctx, s, m, mission.PlanAdjustment, request)
		if err != nil {
			return nil, err
		} else if changes == nil {
			return nil, mission.Refuse("say it another way, or edit the subtasks in the mission's file",
				"the plan is unchanged, as the model's answer was still unusable after one repair: %s", unusable)
		}
	}
	return command.AdjustPlan(ctx, c.Host.Store, caller, m.ID, text, changes)
}

// Do is Control.Handle, and has a model answer a lookup that the workspace's own lists do not.
func (c Consultant) Do(
	ctx context.Context, caller state.Caller, request string, opts command.HandleOptions,
) (*command.Handled, error) {
	h, err := command.Handle(ctx, c.Host.Store, caller, request, opts)
	if err != nil || opts.DryRun || h.Mode != plan.Lookup || h.Found() {
		return h, err
	}
	s, err := c.Host.Store.Read(ctx)
	if err == nil && s.Planning().HasPlanner {
		h.Answer, err = c.Converse(ctx, cmp.Or(h.Agent, s.Coordinator()), "", []Turn{{s.ActorName(caller), request}})
	}
	return h, err
}

package control

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	plans "control-mision/internal/rules/plan"
	"control-mision/internal/rules/project"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// planning returns the rules, knowing whether a partner would take a planning subtask, and whether there is code.
// It is a copy, as the catalog's are shared.
func planning(rules mission.Rules, partners []*partner.Partner, ws *gitrepo.Repo) *mission.Rules {
	rules.HasCode = sync.OnceValue(func() bool {
		c := rules.Config
		besideCode := ws.GitDir() != ws.CommonDir() // as "init --branch" leaves it
		return len(c.Repos)+len(c.Checks) > 0 || !c.Setup.IsZero() || besideCode ||
			project.HasCode(os.DirFS(ws.Root), workspace.Dirs)
	})
	able := planners(partners)
	rules.HasPlanner = len(able) > 0 && partner.Choose(able,
		partner.Need{Work: agent.Coordination, Text: mission.PlanningKeywords, Zone: partner.Open}).Partner != nil
	return &rules
}

func planners(partners []*partner.Partner) (able []*partner.Partner) {
	for _, p := range partners {
		if p.Enabled && (p.Kind.CommandLine() || p.Kind.Server() || slices.ContainsFunc(p.Expertise, func(word string) bool {
			return document.Fold(word) == "plan"
		})) {
			able = append(able, p)
		}
	}
	return able
}

// Planning is the rules with their Planner and HasCode set.
func (s *Survey) Planning() *mission.Rules { return planning(s.Rules, s.Partners, s.ws.Repo) }

// PlanSetting is what a plan for a mission is judged against.
func (s *Survey) PlanSetting(ctx context.Context, m *mission.Mission, what mission.Planning) plans.CheckOptions {
	return plans.CheckOptions{Rules: s.Planning(), Mission: m, Adjusting: what == mission.PlanAdjustment,
		Protected: func(file string) bool {
			if s.Config.Protected.Match(file) || file == config.Path {
				return true
			}
			if !inWorkspace(file) {
				return false
			}
			// A repository that is code alone may have its own agents/ or hooks/. One that cannot be read is judged when the step runs.
			code, err := s.Code(m)
			if err != nil {
				return false
			}
			defer code.Close()
			_, tip, err := code.Base(ctx, false)
			return err == nil && len(code.Forbidden(tip, []gitrepo.Difference{{Path: file}})) > 0
		}}
}

// A PlanView is a plan as every door shows it. Its JSON is a valid plan.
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
func (c *Control) ActivePlan(s *Survey, caller Caller, id string) (*mission.Mission, error) {
	if id != "" {
		it, err := s.readable(id)
		if err != nil {
			return nil, err
		}
		return s.Canonical(it.Current), nil
	}
	active := s.inOrder(func(it *Item) bool { return it.Current.Active() })
	if len(active) == 1 {
		return s.Canonical(active[0].Current), nil
	}
	if last := s.lastRequest(s.ActorName(caller)); last != nil && last.Active() {
		return s.Canonical(last), nil
	}
	return nil, mission.Refuse(`name one; "mision list" shows them`, "there are %s under way",
		mission.Plural(len(active), "mission"))
}

// ApplyPlan validates a plan's JSON, and makes it a mission's open subtasks in one commit.
func (c *Control) ApplyPlan(ctx context.Context, caller Caller, id string, data []byte) (*Receipt, error) {
	p, err := plans.Parse(data)
	if err != nil {
		return nil, err
	}

	return c.AdoptPlan(ctx, caller, PlanView{Mission: mission.ID(id), Plan: p}, Draft{})
}

// AdoptPlan is ApplyPlan for a proposal. One that has no mission gets a new one from the draft, which awaits approval.
func (c *Control) AdoptPlan(ctx context.Context, caller Caller, view PlanView, d Draft) (*Receipt, error) {
	install := func(mc *Call) error {
		s := mc.View
		r, err := view.Check(s.PlanSetting(ctx, mc.Mission(), mission.PlanWhole))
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
		return c.Do(ctx, Errand{Verb: DoCreate, Caller: caller, Draft: d})
	}
	return c.Do(ctx, Errand{Caller: caller, Target: string(view.Mission), Rule: install})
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
func (c *Control) AdjustPlan(
	ctx context.Context, caller Caller, id mission.ID, text string, changes *plans.Plan,
) (*Receipt, error) {
	adjust := func(mc *Call) error {
		s := mc.View
		m := mc.Mission()
		named, err := Corrected(m, text)
		if err != nil {
			return err
		}
		if changes == nil {
			return mc.Plan().AddNote(named, text)
		}
		r, err := changes.Check(s.PlanSetting(ctx, m, mission.PlanAdjustment))
		if err != nil {
			return err
		}
		return mc.Plan().Adjust(r, named[0], text)
	}
	return c.Do(ctx, Errand{Caller: caller, Target: string(id), Rule: adjust})
}

// Corrected lists the steps that a correction is about: at least one.
func Corrected(m *mission.Mission, text string) (named []mission.SubtaskID, err error) {
	words := func(text string) string { return " " + strings.Join(document.Words(text), " ") + " " }
	if mission.Clean(text) == "" {
		return nil, mission.Refuse("say what should change", "an adjustment needs a text")
	}
	if m.CurrentStep() == nil {
		return nil, mission.Refuse(fmt.Sprintf("plan it: mision plan %s --apply", m.ID),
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
		sub, err := findSubtask(c.Mission(), c.Subtask)
		if err != nil {
			return err
		}
		c.Subtask, err = c.Plan().HandOver(sub.ID, expert, c.Request.Text)
		return err
	}
}

// steer acts on a run that gives a plan, or asks for a change to one. It reports false for any other.
func (r *RunRecord) steer(ctx context.Context, s *Survey, mc *mission.Machine) (acted bool, err error) {
	m, id := mc.Mission(), r.Task.Subtask
	switch what := m.Subtask(id).Plans; {
	case what != "" && r.Ending == Proved:
		_, revision, err := plans.Read(r.Text, s.PlanSetting(ctx, m, what))
		if err != nil {
			return true, mc.Plan().RejectAnswer(id, fmt.Sprintf("%s. The answer was: %s",
				plans.Explain(err), document.Shorten(r.Text, 600)), string(r.Work))
		}
		return true, mc.Plan().Accept(id, revision, string(r.Work))
	case what != "" && (r.Ending == Faulted || r.Ending == Rejected):
		return true, mc.Plan().RejectAnswer(id, r.Text, "")
	case what != "" || r.Ending != Stuck || r.Obstacle:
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
			return true, mc.FailTask(id, plans.Explain(err))
		}
		acted = true
	}
	return acted, nil
}

package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/intent"
	"control-mision/internal/rules/mission"
)

// A CheckOptions is what a plan is judged against.
type CheckOptions struct {
	Rules   *mission.Rules
	Mission *mission.Mission
	// Protected reports whether a run may not change a file.
	Protected func(file string) bool
	// Adjusting is set for a plan that holds only what changes.
	Adjusting bool
}

// Check validates a plan, marks the steps that are destructive by rule, and returns it as subtasks. The error is a *mission.Refusal.
func (p *Plan) Check(in CheckOptions) (r mission.Revision, err error) {
	if len(p.Steps) == 0 && (!in.Adjusting || len(p.Remove) == 0) {
		return r, mission.Refuse(shapeHint, "the plan has no steps")
	}
	r.Risks = p.Risks
	needs := map[string][]string{}
	for _, s := range in.Mission.Subtasks {
		needs[string(s.ID)] = nil
		if in.Adjusting && s.State.Open() {
			needs[string(s.ID)] = s.DependsOn
		} else if !in.Adjusting && s.State.Open() && s.Plans == "" {
			delete(needs, string(s.ID)) // the plan replaces it
		}
	}
	for i := range p.Steps {
		step := &p.Steps[i]
		if slices.ContainsFunc(p.Steps[:i], func(other Step) bool { return other.ID == step.ID }) {
			return r, mission.Refuse("give each step its own id", "two steps have the id %s", document.Quote(step.ID))
		}
		s, old := step.subtask(in.Rules), in.Mission.Subtask(mission.SubtaskID(step.ID))
		if old != nil && (old.Plans != "" || !old.State.Open()) {
			if cmp.Or(old.Description, old.Name) != step.Description {
				return r, mission.Refuse("give the new work another id",
					"the id %s is that of a subtask which is finished or is the planning itself, and is never rewritten",
					document.Quote(step.ID))
			}
			continue
		}
		if err := step.check(i+1, in); err != nil {
			return r, err
		}
		if old == nil {
			step.Destructive = step.Destructive || intent.IsDestructive(step.Name, step.Description, step.Action)
		}
		r.Steps, needs[step.ID] = append(r.Steps, step.subtask(in.Rules)), s.DependsOn
	}
	for _, id := range p.Remove {
		s := in.Mission.Subtask(mission.SubtaskID(id))
		if s == nil || !s.State.Open() || s.Plans != "" || slices.ContainsFunc(p.Steps, func(step Step) bool {
			return step.ID == id
		}) {
			return r, mission.Refuse(`"remove" takes open steps that are not in "steps"`, "the step %s cannot be removed",
				document.Quote(id))
		}
		if in.Adjusting {
			r.Remove = append(r.Remove, s.ID)
		}
	}
	return r, checkOrder(r.Steps, needs)
}

func (s Step) check(n int, in CheckOptions) error {
	_, known := in.Rules.Member(s.Agent)
	_, timed := document.ParseDuration(s.Estimate)
	old := in.Mission.Subtask(mission.SubtaskID(s.ID))
	name := "the step " + document.Quote(s.ID)
	switch {
	case !mission.SubtaskID(s.ID).Valid():
		return mission.Refuse(`use letters, digits, "-", "_" and "."`, "step %d needs an id, and %s cannot be one",
			n, document.Quote(s.ID))
	case strings.Trim(s.Description, "…. ") == "": // a small model copies the dots of the example
		return mission.Refuse("say what is to be done", "%s has no description", name)
	case s.Agent != "" && !known && (old == nil || old.Assignee != s.Agent):
		return mission.Refuse(i18n.Textf("use one of: %s", strings.Join(in.Rules.Members(), ", ")),
			"%s names %s, who is not an agent or one of the people", name, document.Quote(s.Agent))
	case s.Type != "" && in.Rules.Agents.Route(agent.ParseWork(s.Type), "", nil) == nil &&
		(old == nil || old.Type != agent.ParseWork(s.Type)):
		return mission.Refuse(
			i18n.Textf("use one of: %s", strings.Join(in.Rules.Agents.WorksIn(in.Rules.Config.Language), ", ")),
			"%s has the type %s, which no agent handles",
			name,
			document.Quote(s.Type),
		)
	case s.Estimate != "" && !timed:
		return mission.Refuse("write it as 30m, 2h or 3d", "%s has the estimate %s, which is not a length of time",
			name, document.Quote(s.Estimate))
	}
	for _, file := range s.Files {
		if top, _, _ := strings.Cut(file, "/"); path.IsAbs(file) || top == ".." || top == "~" || strings.HasSuffix(top, ":") {
			return mission.Refuse("write paths from the repository's root", "%s touches %s, which is outside the repository",
				name, document.Quote(file))
		} else if strings.EqualFold(top, ".git") || in.Protected(file) {
			return mission.Refuse("leave that file out of the plan", "%s touches %s, which is protected",
				name, document.Quote(file))
		}
	}
	return nil
}

// checkOrder finds unknown dependencies and cycles. Those on other missions are judged with the mission.
func checkOrder(steps []mission.Subtask, needs map[string][]string) error {
	sound := map[string]bool{}
	var visit func(id string, trail []string) error
	visit = func(id string, trail []string) error {
		if i := slices.Index(trail, id); i >= 0 {
			return mission.Refuse("remove one of these dependencies", "the plan has a dependency cycle: %s",
				strings.Join(append(trail[i:], id), " → "))
		}
		for i := 0; !sound[id] && i < len(needs[id]); i++ {
			if err := visit(needs[id][i], append(trail, id)); err != nil {
				return err
			}
		}
		sound[id] = true
		return nil
	}
	for _, s := range steps {
		for _, entry := range s.DependsOn {
			if _, known := needs[entry]; !known && !strings.Contains(entry, "/") {
				return mission.Refuse("name the id of another step", "the step %q depends on %s, which is not in the plan",
					s.ID, document.Quote(entry))
			}
		}
		if err := visit(string(s.ID), nil); err != nil {
			return err
		}
	}
	return nil
}

// Read parses and checks a model's answer, which may not depend on other missions.
func Read(answer string, in CheckOptions) (*Plan, mission.Revision, error) {
	p, err := Parse([]byte(answer))
	if err != nil {
		return nil, mission.Revision{}, err
	}
	for _, s := range p.Steps {
		for _, entry := range s.DependsOn {
			if old := in.Mission.Subtask(mission.SubtaskID(s.ID)); strings.Contains(entry, "/") &&
				(old == nil || !slices.Contains(old.DependsOn, entry)) {
				return nil, mission.Revision{}, mission.Refuse("name the id of another step",
					"the step %s depends on %s, which is not in the plan", document.Quote(s.ID), document.Quote(entry))
			}
		}
	}
	r, err := p.Check(in)
	return p, r, err
}

// Explain writes a refusal with its remedy, for a model to act on.
func Explain(err error) i18n.Text {
	if refusal, ok := err.(*mission.Refusal); ok { //nolint:errorlint // this package never wraps one
		return i18n.Textf("%s (%s)", refusal.Message, refusal.Hint)
	}
	return i18n.Of(err)
}

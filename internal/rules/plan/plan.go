// Package plan holds the rules of planning: which requests need a plan, what a plan says, and when it is valid.
// It does no input or output.
package plan

import (
	"cmp"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
)

// A Plan is the steps of a mission, in the form that models and programs exchange.
type Plan struct {
	Steps []Step `json:"steps"`
	// Remove names the steps that an adjustment drops.
	Remove []string `json:"remove,omitempty"`
	Risks  []string `json:"risks"`
	// Files and Tables are the sum of the steps'. What a plan says in them is not read.
	Files  []string `json:"files_touched"`
	Tables []string `json:"tables_touched"`
}

// A Step becomes a subtask.
type Step struct {
	ID          string   `json:"id"`
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description"`
	Action      string   `json:"agent_action"`
	Files       []string `json:"files_touched"`
	Tables      []string `json:"tables_touched"`
	DependsOn   []string `json:"depends_on"`
	Agent       string   `json:"agent,omitempty"`
	Type        string   `json:"type,omitempty"`
	Estimate    string   `json:"estimate,omitempty"`
	Destructive bool     `json:"destructive,omitempty"`

	// State, Current and Recap describe an active plan, and are never read.
	State   mission.State `json:"state,omitempty"`
	Current bool          `json:"current,omitempty"`
	Recap   string        `json:"recap,omitempty"`
}

const (
	maxName  = 80
	maxRecap = 240
)

// Of writes subtasks as a plan.
func Of(subtasks []mission.Subtask, risks []string) *Plan {
	p := &Plan{Steps: []Step{}, Risks: risks}
	for _, s := range subtasks {
		step := Step{
			ID: string(s.ID), Description: cmp.Or(s.Description, s.Name), Action: s.Action, Files: s.Files, Tables: s.Tables,
			DependsOn: s.DependsOn,
			Agent:     s.Assignee, Type: string(s.Type), Estimate: s.Estimate, Destructive: s.Destructive,
		}
		if s.Name != document.Shorten(step.Description, maxName) {
			step.Name = s.Name
		}
		p.Steps = append(p.Steps, step)
	}
	return p.sum()
}

// Active is a mission's plan as it stands, with the current step marked.
func Active(m *mission.Mission) *Plan {
	p, current := Of(m.Subtasks, m.Risks), m.CurrentStep()
	for i, s := range m.Subtasks {
		p.Steps[i].State = s.State
		p.Steps[i].Current = current != nil && current.ID == s.ID
		p.Steps[i].Recap = document.Shorten(s.Result, maxRecap)
	}
	return p
}

// sum fills in the totals, and makes every list print as one.
func (p *Plan) sum() *Plan {
	p.Risks, p.Files, p.Tables = append([]string{}, p.Risks...), []string{}, []string{}
	for i := range p.Steps {
		s := &p.Steps[i]
		s.Files = append([]string{}, s.Files...)
		s.Tables = append([]string{}, s.Tables...)
		s.DependsOn = append([]string{}, s.DependsOn...)
		p.Files, p.Tables = append(p.Files, s.Files...), append(p.Tables, s.Tables...)
	}
	slices.Sort(p.Files)
	slices.Sort(p.Tables)
	p.Files, p.Tables = slices.Compact(p.Files), slices.Compact(p.Tables)
	return p
}

func (s Step) subtask(rules *mission.Rules) mission.Subtask {
	assignee, _ := rules.Member(s.Agent)
	return mission.Subtask{
		ID: mission.SubtaskID(s.ID), Status: mission.Status{State: mission.Pending},
		Name:        cmp.Or(s.Name, document.Shorten(s.Description, maxName)),
		Description: s.Description, Action: s.Action, Files: s.Files, Tables: s.Tables, DependsOn: s.DependsOn,
		Assignee: assignee, Type: agent.ParseWork(s.Type), Estimate: s.Estimate, Destructive: s.Destructive,
	}
}

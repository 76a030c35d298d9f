package mission

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
)

// DefaultWorkflow is the workflow of a mission that names none.
const DefaultWorkflow = "estandar"

// A Workflow is a reusable list of subtasks, with settings for the missions that use it.
type Workflow struct {
	Name    string
	Aliases []string
	// Priority, if set, replaces the default one.
	Priority     Priority
	AutoApproval bool
	Phases       []Subtask
}

// Rules holds the parts of a workspace that the rules depend on: its config, its agents and its workflows.
type Rules struct {
	Config    *config.Config
	Agents    agent.Team
	Workflows []*Workflow
	// HasPlanner is set if some enabled partner would take a planning subtask.
	HasPlanner bool
	// HasCode reports whether the workspace's missions are about a code repository. Nil means that they are not.
	HasCode func() bool
	// User gives the name and the email of git's user. It may be nil. It differs between clones, so nothing that is
	// written may depend on it.
	User func() (name, email string)
}

// Workflow finds a workflow by name or alias, in any case. No name means the default.
func (r *Rules) Workflow(name string) *Workflow {
	name = cmp.Or(name, DefaultWorkflow)
	if i := slices.IndexFunc(r.Workflows, func(t *Workflow) bool { return t.Name == name }); i >= 0 {
		return r.Workflows[i]
	}
	// The workflows that mision itself names, such as the default, have other names in an English workspace.
	spellings := []string{document.Squash(name), document.Squash(i18n.Terms(name).In(i18n.English))}
	same := func(word string) bool { return slices.Contains(spellings, document.Squash(word)) }
	for _, t := range r.Workflows {
		if same(t.Name) || same("flujo-"+t.Name) || same("workflow-"+t.Name) || slices.ContainsFunc(t.Aliases, same) {
			return t
		}
	}
	return nil
}

// WorkflowNames lists the workflows.
func (r *Rules) WorkflowNames() (names []string) {
	for _, t := range r.Workflows {
		names = append(names, t.Name)
	}
	return names
}

// Coordinator is the agent in whose name the rules act.
func (r *Rules) Coordinator() string {
	name, _ := r.Member(r.Config.Coordinator)
	return name
}

// Localize renders a message in the workspace's language, which is that of its files and prompts.
func (r *Rules) Localize(id string, args ...any) string {
	return r.Config.Language.Sprintf(id, args...)
}

// IsAgent reports whether a name is an agent's. Any other name is taken for a person's.
func (r *Rules) IsAgent(name string) bool { return name != "" && r.Agents.Named(name) != nil }

// Member gives the canonical name of an agent or a person. Any other name stays as it is.
func (r *Rules) Member(name string) (canonical string, known bool) {
	if a := r.Agents.Named(name); a != nil {
		return a.Name, true
	}
	if person, ok := r.Config.Person(name); ok && name != "" {
		return person.Name, true
	}
	return name, false
}

// MemberOrUser is Member, but also knows git's user while they are not among the people: by their name, their first
// name or their email.
func (r *Rules) MemberOrUser(name string) (canonical string, known bool) {
	canonical, known = r.Member(name)
	typed := document.Squash(name)
	if known || typed == "" || r.User == nil {
		return canonical, known
	}
	user, email := r.User()
	user = document.OneLine(user)
	_, listedByName := r.Config.Person(user)
	_, listedByEmail := r.Config.Person(email)
	firstName, _, _ := strings.Cut(user, " ")
	isTyped := func(word string) bool { return document.Squash(word) == typed }
	if listedByName || listedByEmail || !slices.ContainsFunc([]string{user, firstName, email}, isTyped) {
		return name, false
	}
	return user, true
}

// Members lists the agents and the people.
func (r *Rules) Members() []string {
	names := r.Agents.Names()
	for _, person := range r.Config.People {
		names = append(names, person.Name)
	}
	return names
}

// Canonical returns a copy of the mission for JSON output, with the canonical names of its workflow, owner and
// assignees.
func (r *Rules) Canonical(m *Mission) *Mission {
	m = m.Clone()
	if m.Subtasks == nil {
		m.Subtasks = []Subtask{}
	}
	if t := r.Workflow(m.Workflow); t != nil && m.Workflow != "" {
		m.Workflow = t.Name
	}
	m.Owner, _ = r.Member(m.Owner)
	for i := range m.Subtasks {
		m.Subtasks[i].Assignee, _ = r.Member(m.Subtasks[i].Assignee)
	}
	return m
}

// IsCanonical reports whether Canonical would return an equal mission, so that a caller can skip the copy.
func (r *Rules) IsCanonical(m *Mission) bool {
	same := func(name string) bool {
		if name == "" {
			return true
		}
		canonical, _ := r.Member(name)
		return canonical == name
	}
	for i := range m.Subtasks {
		if !same(m.Subtasks[i].Assignee) {
			return false
		}
	}
	if m.Workflow != "" {
		if t := r.Workflow(m.Workflow); t != nil && t.Name != m.Workflow {
			return false
		}
	}
	return m.Subtasks != nil && same(m.Owner)
}

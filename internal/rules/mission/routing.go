package mission

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/intent"
)

// workOfKind is the type of subtask for each kind of request that has one.
var workOfKind = map[intent.Kind]agent.Work{
	intent.Code:      agent.Code,
	intent.Interface: agent.Interface,
	intent.Design:    agent.Architecture,
	intent.Docs:      agent.Documentation,
	intent.Review:    agent.Review,
}

// request returns the text that says what kind of work a subtask is: its name or, if that is the start of its
// description, the description.
func (s *Subtask) request() string {
	if strings.HasPrefix(s.Description, strings.TrimSuffix(s.Name, "…")) {
		return s.Description
	}
	return s.Name
}

// kindOf classifies a subtask that has no type. In a workspace with no code, a change counts as code only if it
// mentions code, and the agents' keywords decide the rest.
func (r *Rules) kindOf(s *Subtask) intent.Kind {
	kind := intent.Of(s.request())
	if kind == intent.Other || kind == intent.Code && intent.MentionsCode(s.request()) || r.HasCode != nil && r.HasCode() {
		return kind
	}
	return intent.Unknown
}

// Route chooses the agent and the type for a subtask, keeping those that it has. The agent is nil if none fits.
func (r *Rules) Route(s *Subtask, load agent.Load, team ...string) (*agent.Agent, agent.Work) {
	chosen := r.Agents.Named(s.Assignee)
	if s.Type != "" {
		return cmp.Or(chosen, r.Agents.Route(s.Type, "", load, team...)), s.Type
	}
	kind := r.kindOf(s)
	if chosen == nil {
		chosen = r.agentFor(s, kind, load, team)
	}
	if chosen == nil || len(chosen.Handles) == 0 {
		return chosen, agent.Coordination
	}
	usual, wanted := chosen.Handles[0], workOfKind[kind]
	handled := r.Agents.Handling(wanted) != nil
	switch {
	case slices.Contains(chosen.Handles, wanted):
		return chosen, wanted
	// The agent's usual type may not fit: code must change a file, and a review may not.
	case usual.ChangesCode() && kind == intent.Other:
		return chosen, agent.Coordination
	case usual.ChangesCode() && (kind == intent.Review || kind == intent.Design) && handled,
		(usual == agent.Review || usual == agent.Coordination) && wanted.ChangesCode() && handled,
		usual == agent.Review && kind == intent.Docs && handled:
		return chosen, wanted
	}
	return chosen, usual
}

// agentFor chooses among the agents of a subtask's kind or, if that is unknown, among all by their keywords.
func (r *Rules) agentFor(s *Subtask, kind intent.Kind, load agent.Load, team []string) *agent.Agent {
	text := s.Name + " " + s.Description
	byKeyword := r.Agents.Route("", text, load, team...)
	if isForExpert(byKeyword, s.request()) {
		return byKeyword
	}
	if kind == intent.Other {
		writers := slices.DeleteFunc(slices.Clone(r.Agents.Roster), func(a *agent.Agent) bool {
			return len(a.Handles) > 0 && (a.Handles[0].ChangesCode() || a.Handles[0] == agent.Review)
		})
		return writers.Route("", text, load, team...)
	}
	candidates := r.Agents.Handling(workOfKind[kind])
	if candidates == nil && kind == intent.Interface {
		kind = intent.Code
		candidates = r.Agents.Handling(agent.Code)
	}
	return cmp.Or(candidates.Route("", text, load, team...), candidates.Route(workOfKind[kind], "", load, team...),
		byKeyword)
}

// isForExpert reports whether a request is for an agent whose field is not software, such as an office assistant.
func isForExpert(a *agent.Agent, request string) bool {
	return a != nil && !a.HandlesBuiltInWork() && !intent.MentionsCode(request)
}

// NotAboutCode reports whether a request is work that the software workflow does not fit. addressee is the agent that
// it names, if any.
func (r *Rules) NotAboutCode(request, addressee string) bool {
	who := cmp.Or(r.Agents.Named(addressee), r.Agents.Route("", request, nil))
	return intent.NotAboutCode(request) ||
		isForExpert(who, request) && (addressee != "" || intent.Of(request) != intent.Code)
}

// An Assigner gives the subtasks of one mission their types and assignees.
type Assigner struct {
	*Rules
	m *Mission
	// load is called only if needed, since it reads every mission.
	load func() agent.Load
	// team has the agents with subtasks in the mission. It is nil until it is needed.
	team []string
}

// NewAssigner returns an assigner, which may serve for many subtasks.
func (r *Rules) NewAssigner(m *Mission, load func() agent.Load) *Assigner {
	return &Assigner{Rules: r, m: m, load: load}
}

// AssignDefaults gives an open subtask the type and the assignee that it lacks, and reports whether it got an assignee.
func (a *Assigner) AssignDefaults(s *Subtask) bool {
	if !s.State.Open() || s.Assignee != "" && s.Type != "" {
		return false
	}
	if a.IsAgent(s.Assignee) {
		_, s.Type = a.Route(s, nil)
		return false
	}
	if a.team == nil {
		a.team = a.teamOf(a.m)
	}
	var chosen *agent.Agent
	chosen, s.Type = a.Route(s, a.load(), a.team...)
	if s.Assignee != "" {
		return false
	}
	s.Assignee = a.Coordinator()
	if chosen != nil {
		s.Assignee = chosen.Name
	}
	a.load()[s.Assignee]++
	a.team = a.joined(a.team, s.Assignee)
	return true
}

// teamOf lists the agents who have subtasks in a mission. The list is never nil.
func (r *Rules) teamOf(m *Mission) []string {
	team := []string{}
	for i := range m.Subtasks {
		team = r.joined(team, m.Subtasks[i].Assignee)
	}
	return team
}

// joined adds a name to a team, if it is an agent's that is not there yet.
func (r *Rules) joined(team []string, name string) []string {
	if a := r.Agents.Named(name); a != nil && !slices.Contains(team, a.Name) {
		return append(team, a.Name)
	}
	return team
}

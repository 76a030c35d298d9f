package agent

import (
	"slices"

	"control-mision/internal/base/document"
)

// A Team is all the agents of a workspace, indexed by their names.
type Team struct {
	Roster
	byName map[string]*Agent
	// byWord has each agent under its system name and its display name, both squashed.
	byWord map[string]Roster
}

// NewTeam indexes some agents, whose names must not change afterwards.
func NewTeam(agents Roster) Team {
	t := Team{agents, make(map[string]*Agent, len(agents)), make(map[string]Roster, len(agents))}
	for _, a := range agents {
		t.byName[a.Name] = a
		for _, word := range slices.Compact([]string{document.Squash(a.Name), document.Squash(a.DisplayName)}) {
			if word != "" {
				t.byWord[word] = append(t.byWord[word], a)
			}
		}
	}
	return t
}

// Named finds an agent by its system name, then by its display name, in any
// case. It never guesses, so files can be read with it.
func (t Team) Named(name string) *Agent {
	if a := t.byName[name]; a != nil {
		return a
	}
	word := document.Squash(name)
	called := t.byWord[word]
	if len(called) == 1 {
		return called[0]
	}
	if i := slices.IndexFunc(called, func(a *Agent) bool { return document.Squash(a.Name) == word }); i >= 0 {
		return called[i]
	}
	return nil
}

// NameOwner returns an agent, other than one, that has a name as its system or its display name.
func (t Team) NameOwner(name string, except *Agent) *Agent {
	for _, a := range t.byWord[document.Squash(name)] {
		if a != except {
			return a
		}
	}
	return nil
}

// Experts lists those to whom a boss delegates. A name that is no agent's is left out.
func (t Team) Experts(boss *Agent) (experts Roster) {
	listed := map[*Agent]bool{boss: true}
	for _, name := range boss.Orchestrates.Experts {
		if a := t.Named(name); a != nil && !listed[a] {
			listed[a] = true
			experts = append(experts, a)
		}
	}
	return experts
}

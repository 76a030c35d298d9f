package agent

import "slices"

// Relations has what the other agents of a roster say of each one. It takes one pass over the roster to find them all.
type Relations struct {
	// Bosses has those who delegate to an agent.
	Bosses map[*Agent]Roster
	// Synergies has those that an agent declares, and then those that others declare with it, by system name.
	Synergies map[*Agent][]Synergy
}

// Relations leaves out any name that is no agent's.
func (t Team) Relations() Relations {
	found := Relations{Bosses: map[*Agent]Roster{}, Synergies: map[*Agent][]Synergy{}}
	linked := map[[2]*Agent]bool{}
	link := func(a, other *Agent, why string) {
		if a != nil && other != nil && a != other && !linked[[2]*Agent{a, other}] {
			linked[[2]*Agent{a, other}] = true
			found.Synergies[a] = append(found.Synergies[a], Synergy{other.Name, why})
		}
	}
	for _, a := range t.Roster {
		for _, expert := range t.Experts(a) {
			found.Bosses[expert] = append(found.Bosses[expert], a)
		}
		for _, s := range a.Synergies {
			link(a, t.Named(s.With), s.Why)
		}
	}
	for _, a := range t.Roster {
		for _, s := range a.Synergies {
			link(t.Named(s.With), a, s.Why)
		}
	}
	return found
}

// rapport counts an agent's synergies within a team.
func (r Relations) rapport(a *Agent, team []string) (n int) {
	for _, s := range r.Synergies[a] {
		if slices.Contains(team, s.With) {
			n++
		}
	}
	return n
}

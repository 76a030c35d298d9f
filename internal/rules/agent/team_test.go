package agent_test

import (
	"testing"

	"control-mision/internal/rules/agent"
)

func TestASystemNameComesBeforeADisplayNameAndASharedOneFindsNobody(t *testing.T) {
	var roster agent.Roster
	for _, names := range [][2]string{{"a", "Luz"}, {"b", "Señora"}, {"c", "senora"}, {"d", "Mr. D"}, {"luz", ""}} {
		a := &agent.Agent{DisplayName: names[1]}
		a.Name = names[0]
		roster = append(roster, a)
	}
	team := agent.NewTeam(roster)
	for name, want := range map[string]*agent.Agent{"LUZ": roster[4], "mr d": roster[3], "Señora": nil, "": nil, "e": nil} {
		if got := team.Named(name); got != want {
			t.Errorf("%q finds %v, want %v", name, got, want)
		}
	}
	if got := team.NameOwner("Señora", roster[1]); got != roster[2] {
		t.Errorf("the other owner of the name is %v", got)
	}
}

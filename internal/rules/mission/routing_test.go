package mission_test

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

func softwareTeam(hasCode bool) *mission.Rules {
	rules := &mission.Rules{Config: config.Default(), HasCode: func() bool { return hasCode }}
	for _, profile := range []string{
		"bulma arquitectura design", "claudia documentacion readme", "erwin coordinacion plan", "hiro ui button",
		"office oficina invoice", "rocket codigo api", "sherlock revision test", "tux codigo kernel",
	} {
		words := strings.Fields(profile)
		a := &agent.Agent{Handles: []agent.Work{agent.Work(words[1])}, Keywords: words[2:]}
		a.Name = words[0]
		rules.Agents = agent.NewTeam(append(rules.Agents.Roster, a))
	}
	rules.Workflows = []*mission.Workflow{{
		Name:   mission.DefaultWorkflow,
		Phases: []mission.Subtask{{ID: "design", Type: agent.Architecture}, {ID: "build", Type: agent.Code}},
	}}
	return rules
}

func TestWhoGetsASubtaskAndAsWhat(t *testing.T) {
	for _, c := range []struct {
		request, assignee string
		hasCode           bool
		want              string
	}{
		{"Add a test for Parse", "", true, "rocket codigo"},
		{"Remove the second argument", "", true, "rocket codigo"},
		{"Update the year", "", true, "rocket codigo"},
		{"Update the kernel headers", "", true, "tux codigo"},
		{"Fix the invoice total", "", true, "rocket codigo"},
		{"Fix the typo in the README", "", true, "claudia documentacion"},
		{"File the invoice", "", true, "office oficina"},
		{"Research which API to use", "", true, "erwin coordinacion"},
		{"Research which API to use", "rocket", true, "rocket coordinacion"},
		{"Review the parser", "rocket", true, "rocket revision"},
		{"Add a test for Parse", "sherlock", true, "sherlock codigo"},
		{"Update the year", "claudia", true, "claudia documentacion"},
		{"Update the year", "", false, "erwin coordinacion"},
		{"Add a test for Parse", "", false, "rocket codigo"},
	} {
		s := mission.Subtask{Name: c.request, Assignee: c.assignee, Status: mission.Status{State: mission.Pending}}
		noLoad := func() agent.Load { return agent.Load{} }
		softwareTeam(c.hasCode).NewAssigner(&mission.Mission{}, noLoad).AssignDefaults(&s)
		if got := fmt.Sprint(s.Assignee, " ", s.Type); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestOnlySoftwareGetsTheSoftwareWorkflow(t *testing.T) {
	for _, c := range []struct {
		m     mission.Mission
		steps int
	}{
		{mission.Mission{Name: "Migrate the login to OIDC"}, 2},
		{mission.Mission{Name: "Export each invoice as PDF"}, 2},
		{mission.Mission{Name: "Research the competition"}, 1},
		{mission.Mission{Name: "Check that the parser handles unicode", Tags: []string{mission.RequestTag}}, 1},
		{mission.Mission{Name: "Last quarter's invoices"}, 1},
		{mission.Mission{Name: "Research the competition", Workflow: mission.DefaultWorkflow}, 2},
	} {
		if steps, source := softwareTeam(true).Outline(&c.m); len(steps) != c.steps {
			t.Errorf("%q gets %d steps, from %s", c.m.Name, len(steps), source)
		}
	}
}

func TestWhichSubtasksMustChangeAFile(t *testing.T) {
	for _, c := range []struct {
		request string
		tags    []string
		want    bool
	}{
		{"Update the README", []string{mission.RequestTag}, true},
		{"Update the README", nil, false},
		{"Translate the letter", []string{mission.RequestTag}, false},
	} {
		m := &mission.Mission{
			Tags: c.tags, Subtasks: []mission.Subtask{{ID: mission.DirectStep, Name: c.request, Type: agent.Documentation}},
		}
		if softwareTeam(true).MustChangeFiles(m, &m.Subtasks[0]) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

package mission_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/estimate"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/skill"
)

func withArchitect(team agent.Team) agent.Team {
	architect := &agent.Agent{Skill: skill.Skill{Name: "bulma"}, Handles: []agent.Work{agent.Architecture}}
	return agent.NewTeam(append(agent.Roster{architect}, team.Roster...))
}

func TestWhatTheCoordinatorDoesAboutClaimsAndBlocks(t *testing.T) {
	const claim, failed = "en_progreso, iniciada_en: @, iniciada_por: ", held + ", tipo_bloqueo: fallo"
	for _, c := range []struct{ name, text, want string }{
		{"an agent's claim times out", running + subs(claim+"rocket"), "a/retry>pendiente"},
		{"a person's does not", running + subs(claim+"ana"), ""},
		{"nor does a typed one", running + subs("en_progreso, iniciada_en: @"), ""},
		{"nor one that a person resumed by hand", running + subs(claim+"rocket, bloqueada_en: @"), "edit"},
		{"spent retries reassign", running + subs(claim+"rocket, fallos: 2"), "a/block>bloqueada a/decide>pendiente"},
		{"with nobody left it stays blocked", running + subs(claim+"rocket, fallos: 2, relevados: groot"),
			"a/block>bloqueada block>bloqueada"},
		{"reassignments are capped", stuck + subs(failed+", relevados: [x, y]"), ""},
		{"a person's failure is not reassigned", stuck + subs(failed+", iniciada_por: ana"), ""},
		{"an external block is left alone", stuck + subs(held), ""},
		{"a typed architectural one is recorded first", running + subs("bloqueada, tipo_bloqueo: architecture"),
			"edit a/decide>pendiente"},
		{"the architect does not consult herself", stuck + subs(held+", tipo_bloqueo: arquitectura, iniciada_por: bulma"),
			""},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := file(t, c.text).Mission
			env := testEnv(m)
			env.Agents = withArchitect(env.Agents)
			if got := describe(mission.Advance(m, m, env)); got != c.want {
				t.Fatalf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyAPersonRenewsTheRetries(t *testing.T) {
	for actor, want := range map[string]int{"ana": 0, "erwin": 3} {
		m := file(t, stuck+subs(held+", fallos: 3, intento: 3")).Mission
		env := testEnv(m)
		env.Actor = actor
		mc := mission.NewMachine(m, env)
		testbed.Must(t, mc.UnblockTask("a", ""))
		if s := mc.Mission().Subtasks[0]; s.Failures != want || s.Attempt != 3 {
			t.Errorf("after %s: %+v", actor, s)
		}
	}
}

func TestBackoffDoublesUpToALimit(t *testing.T) {
	r := testRules()
	if got := fmt.Sprint(r.Backoff(1), r.Backoff(2), r.Backoff(5), r.Backoff(6),
		r.Backoff(1000)); got != "30s 1m0s 8m0s 15m0s 15m0s" {
		t.Fatal(got)
	}
}

func TestRemainingIsTheLongestChainOrQueue(t *testing.T) {
	const chain = "subtareas: [{id: a, estimacion: 9h, estado: completada}, {id: b, estimacion: 2h, estado: en_progreso, iniciada_en: 2027-01-10T11:30:00Z}, " +
		"{id: c, estimacion: 1h, depende_de: [a, b]}, {id: d, estimacion: 2h}]"
	for text, want := range map[string]time.Duration{
		chain: 150 * time.Minute, subs("pendiente, estimacion: 1h", "pendiente, estimacion: 2h"): 3 * time.Hour,
	} {
		if got := estimate.Remaining(file(t, text).Mission, noon); got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
}

func TestSchedulesAsPeopleTypeThem(t *testing.T) {
	// Noon is on Sunday the 10th.
	for typed, want := range map[string]string{
		`"0 9 * * 1"`: "11 09:00", "0 9 * * MON # weekly": "11 09:00", "*/20 * * * *": "10 12:20", "@daily": "11 00:00",
		"Semanal":    "17 00:00",
		"0 18 * * 7": "10 18:00", "0 18 * * 6-7": "10 18:00",
		"0 9 * *": "", "61 * * * *": "", "0 0 30 2 *": "", "@every 1h": "", "TZ=x": "", "los lunes": "",
	} {
		f, problems := mission.Parse("m", []byte("---\nnombre: M\nrepetir: "+typed+"\n---\n"), document.Calendar{})
		if f == nil &&
			(want != "" || problems.Errors()[0].Line != 3 || !strings.Contains(problems.Errors()[0].Message.String(), "cron")) {
			t.Errorf("%s: %v", typed, problems)
		} else if f != nil && testRules().NextPeriod(f.Mission, noon).Format("02 15:04") != want {
			t.Errorf("%s is next at %s", typed, testRules().NextPeriod(f.Mission, noon))
		}
	}
}

func TestCatchingUpIsBounded(t *testing.T) {
	m := file(t, "repetir: '* * * * *'; creada_en: 1990-01-01").Mission
	if periods, dropped := testRules().Periods(m, noon); len(periods) != mission.MaxCatchUp || !dropped ||
		!periods[mission.MaxCatchUp-1].Equal(noon) {
		t.Fatal(periods, dropped)
	}
}

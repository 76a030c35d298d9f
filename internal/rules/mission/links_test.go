package mission_test

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/rules/mission"
)

func TestWikilinksNameMissionsSubtasksAndPeople(t *testing.T) {
	for typed, want := range map[string]string{
		`"[[web]]"`:                            "[web]",
		`[[web]]`:                              "[web]",
		`["[[web|The site]]", app]`:            "[web app]",
		`[[web]], [[app]]`:                     "[web app]",
		`"[[proyectos/acme/web/mision.md|W]]"`: "[web]",
		`"[[web/mision#api]]"`:                 "[web/api]",
		`web, app`:                             "[web app]",
	} {
		if got := fmt.Sprint(file(t, "depende_de: "+typed).DependsOn); got != want {
			t.Errorf("%s gives %s, want %s", typed, got, want)
		}
	}
	m := file(t, `responsable: [[bob]]; subtareas:; - Diseño;`+
		` - {id: b, asignada_a: "[[People/Eva|E]]", depende_de: ["[[diseño]]", "[[#c]]", "[[web#api]]", "[[web]]"]}; - c`)
	if got := fmt.Sprint(
		m.Owner,
		" ",
		m.Subtasks[1].Assignee,
		m.Subtasks[1].DependsOn,
	); got != "bob Eva[diseno c web/api web/]" {
		t.Error(got)
	}
}

func TestALinkFindsAMissionByItsNameOrInAnotherCase(t *testing.T) {
	other := &mission.Mission{ID: "web", Name: "The new site", Status: mission.Status{State: mission.InProgress}}
	for _, text := range []string{
		`estado: en_progreso; depende_de: "[[Web]]"; subtareas: [a]`,
		`estado: en_progreso; depende_de: "[[The new site]]"; subtareas: [a]`,
		`estado: en_progreso; ---; - [ ] a (depends on [[Web]])`,
	} {
		m := file(t, text).Mission
		env := testEnv(m, other)
		if findings := mission.Check(nil, m, env.Rules, env.Board); findings != nil {
			t.Errorf("%s: %v", text, findings)
		}
		m = mission.Advance(nil, m, env)[0].After
		waits := env.Board.Obstacles(m, &m.Subtasks[0])
		if len(waits) != 1 || !strings.HasPrefix(waits[0].Reason.String(), "it waits for web") {
			t.Errorf("%s waits for %v", text, waits)
		}
	}
}

func TestWhatIsWrongWithAnItemIsToldAtItsLine(t *testing.T) {
	for body, want := range map[string]string{
		"- [ ] a\n- [ ] b (depends on T9)":                                `:6:1: warning: "T9" is not an item`,
		"- [ ] a (depends on [[gone]])":                                   `:5:1: warning: unknown dependency "[[gone]]"`,
		"- [ ] a 📅 2027-02-31":                                            ":5:1: warning: the item has no deadline",
		"- [ ] T1 a (depends on T2)\n- [ ] T2 b (depends on T1)":          `:5:1: error: "T1 a" and "T2 b" depend on each other`,
		strings.Repeat("- [ ] a\n", mission.MaxSubtasks+1):                ":2005:1: error: the checklist has more than 2000 items",
		strings.Repeat("# Phase 1\n"+strings.Repeat("- [ ] a\n", 900), 2): ":6:1: error: the order of the checklist",
	} {
		f := parse(t, "---\nnombre: M\nestado: en_progreso\n---\n"+body)
		env := testEnv(f.Mission)
		if got := f.Locate(mission.Check(nil, f.Mission, env.Rules, env.Board)); len(got) != 1 ||
			!strings.HasPrefix(got[0].String(), want) {
			t.Errorf("%.60q gives %v, want %s", body, got, want)
		}
	}
}

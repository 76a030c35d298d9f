package mission_test

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/rules/mission"
)

func TestAMistypedBoxKeepsItsSubtask(t *testing.T) {
	for _, typed := range []string{"-[ ] Book venue", "[ ] Book venue", "- [] Book venue", "• [ ] Book the venue"} {
		m := file(t, "estado: en_progreso; ---; - [ ] T1 Plan; - [ ] Book venue; - [ ] Pay (depends on Book venue)").Mission
		m = mission.Advance(nil, m, testEnv(m))[0].After.Clone()
		m.Subtasks[1].Assignee = "eva"
		clean := m.Body
		for _, body := range []string{strings.Replace(clean, "- [ ] Book venue", typed, 1), clean} {
			m = m.Clone()
			m.Body = body
			for _, step := range mission.Advance(m, m, testEnv(m)) {
				m = step.After
			}
			if len(m.Subtasks) != 3 || m.Subtasks[1].Assignee != "eva" || m.Subtasks[0].Description != "" {
				t.Fatalf("%q gives %+v", body, m.Subtasks)
			}
		}
		if got := fmt.Sprint(m.Subtasks[2].DependsOn); got != "[book-venue]" {
			t.Errorf("after %q, the last item waits for %s", typed, got)
		}
	}
}

func TestSlipsInAListAreToldBeforeApproval(t *testing.T) {
	const nearly, unread = ":4:1: warning: this line is nearly an item", ":4:1: warning: the item has no deadline: "
	for body, want := range map[string]string{
		"-[ ] a":                     nearly,
		"-[x] a":                     nearly,
		"1.[ ] a":                    nearly,
		"[ ] a\r\n":                  nearly,
		"- [ ] a due: Friday":        unread + `"Friday"`,
		"- [ ] a (due Jan 5)":        unread + `"Jan 5"`,
		"- [ ] a, vence el viernes":  unread + `"viernes"`,
		"- [ ] a @smaa\n  - [ ] b":   `:4:1: warning: "smaa" is not an agent`,
		"- [ ] a due: 2027-01-15":    "",
		"- [ ] a (due to rain)":      "",
		"- [ ] Parse `due: x`":       "",
		"[]string\n[x](a)\n[1] Book": "",
		"```\n-[ ] a\n```":           "",
	} {
		f := parse(t, "---\nnombre: M\n---\n"+body)
		env := testEnv(f.Mission)
		got := f.Locate(mission.Check(nil, f.Mission, env.Rules, env.Board))
		if len(got) != min(len(want), 1) || want != "" && !strings.HasPrefix(got[0].String(), want) {
			t.Errorf("%q gives %v, want %q", body, got, want)
		}
	}
}

func TestANameThatTwoMissionsHaveIsAmbiguous(t *testing.T) {
	m := file(t, "estado: en_progreso; ---; - [ ] a (depends on [[Tasks: Room booking]])").Mission
	env := testEnv(m, &mission.Mission{ID: "rooms", Name: "Tasks: Room booking"},
		&mission.Mission{ID: "copy", Name: "Tasks: Room booking"})
	const want = "is ambiguous: it fits copy, rooms"
	if got := fmt.Sprint(mission.Check(nil, m, env.Rules, env.Board)); !strings.Contains(got, want) {
		t.Errorf("the check gives %s", got)
	}
	m = mission.Advance(nil, m, env)[0].After
	if got := fmt.Sprint(env.Board.Obstacles(m, &m.Subtasks[0])); !strings.Contains(got, want) {
		t.Errorf("it waits for %s", got)
	}
}

func TestANumberedSectionIsNoTitle(t *testing.T) {
	if f := parse(t, "## 1. Metadata Model\n- [ ] 1.1 a\n"); f.Name != string(f.ID) {
		t.Errorf("%s is named %q", f.ID, f.Name)
	}
	for _, heading := range []string{"# 1. Metadata Model", "## Metadata Model"} {
		if f := parse(t, heading+"\n"); f.Name != strings.TrimLeft(heading, "# ") {
			t.Errorf("%q names it %q", heading, f.Name)
		}
	}
}

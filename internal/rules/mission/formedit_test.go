package mission_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func machineOf(m *mission.Mission) *mission.Machine { return mission.NewMachine(m, testEnv(m)) }

func TestAnEditKeepsWhatOthersHaveChanged(t *testing.T) {
	const shown = "\nUno.\n\nDos.\n\nTres.\n"
	for name, c := range map[string]struct{ now, typed, want string }{
		"nobody else":       {shown, "\nUno.\n\n2.\n\nTres.", "\nUno.\n\n2.\n\nTres.\n"},
		"another line":      {"\n1.\n\nDos.\n\nTres.\n", "\nUno.\n\nDos.\n\n3.\n", "\n1.\n\nDos.\n\n3.\n"},
		"both at the end":   {shown + "Suyo.\n", shown + "Mío.\n", shown + "Suyo.\nMío.\n"},
		"a file with CRLF":  {"\r\nUno.\r\n\r\nDos.\r\n\r\nTres.\r\n", "\nUno.\n", "\r\nUno.\r\n"},
		"the text left be":  {"Otro.\n", shown, "Otro.\n"},
		"the same line":     {"\nUno.\n\nSuyo.\n\nTres.\n", "\nUno.\n\nMío.\n\nTres.\n", "clash"},
		"the text, removed": {shown, " ", ""},
	} {
		mc := machineOf(parse(t, "---\nnombre: M\nprioridad: alta\n---\n"+c.now).Mission)
		err := mc.Edit("", []mission.FieldEdit{
			{Field: "nombre", Shown: "M", Typed: "Mía"},
			{Field: "prioridad", Shown: "media", Typed: "media"},
			{Field: mission.BodyField, Shown: shown, Typed: c.typed},
		})
		m := mc.Mission()
		if clash, ok := errors.AsType[mission.ClashError](err); ok {
			if c.want != "clash" || clash.Clashes[0].Theirs != c.now || len(mc.Steps()) > 0 {
				t.Errorf("%s: got %+v", name, clash.Clashes)
			}
		} else if err != nil || m.Body != c.want || m.Name != "Mía" || m.Priority != "alta" {
			t.Errorf("%s: got %q, %q and %q: %v", name, m.Name, m.Priority, m.Body, err)
		}
	}
}

func TestAClashOffersTheTextWithTheOthersUndisputedLines(t *testing.T) {
	mc := machineOf(parse(t, "---\nnombre: M\n---\nSuyo.\n\n- [x] Uno\n").Mission)
	err := mc.Edit("", []mission.FieldEdit{
		{Field: mission.BodyField, Shown: "Antes.\n\n- [ ] Uno\n", Typed: "Mío.\n\n- [ ] Uno\n"},
	})
	if clash, ok := errors.AsType[mission.ClashError](err); !ok || clash.Clashes[0].Merged != "Mío.\n\n- [x] Uno\n" {
		t.Errorf("got %+v", clash.Clashes)
	}
}

func tick(m *mission.Mission, n int, ticked bool) (*mission.Machine, error) {
	mc, ids := machineOf(m), mission.BoxIDs(m.Body)
	err := mc.Tick(ids[slices.Sorted(maps.Keys(ids))[n]], ticked)
	mc.Follow(m)
	return mc, err
}

func TestATickMovesItsSubtaskAndNothingElse(t *testing.T) {
	const list = "; ---; - [ ] Uno; - [ ] Dos"
	planned := machineOf(file(t, "estado: en_progreso"+list).Mission)
	planned.Follow(nil)
	const unrecorded = "subtareas: [{id: uno, nombre: Uno, tipo: codigo, asignada_a: rocket}, " +
		"{id: dos, nombre: Dos, tipo: codigo, asignada_a: rocket}]"
	for _, m := range []*mission.Mission{planned.Mission(), file(t, running+unrecorded+list).Mission} {
		mc, err := tick(m, 0, true)
		testbed.Must(t, err)
		steps := mc.Steps()
		i := slices.IndexFunc(steps, func(s mission.Step) bool { return s.To == mission.Completed })
		if i < 0 || steps[i].Subtask != "uno" || steps[i].Actor != "ana" || steps[i].ByEditor {
			t.Fatalf("got %s", describe(steps))
		}
		mc, err = tick(mc.Mission(), 0, false)
		if after := mc.Mission(); err != nil || after.Body != m.Body || after.Subtask("uno").State != mission.Pending {
			t.Errorf("clearing it gave %s: %v", describe(mc.Steps()), err)
		}
	}

	taken := planned.Mission().Clone()
	taken.Subtasks[0].State, taken.Subtasks[0].StartedBy = mission.InProgress, "rocket"
	if _, err := tick(taken, 0, true); err == nil || !strings.Contains(err.Error(), "rocket") {
		t.Errorf("a tick on someone else's attempt gave %v", err)
	}
	unapproved := planned.Mission().Clone()
	unapproved.Status = mission.Status{State: mission.Pending}
	if _, err := tick(unapproved, 0, true); err == nil {
		t.Error("a tick approved a mission")
	}
}

func TestResumingLeavesASubtasksOwnBlock(t *testing.T) {
	m := file(t, stuck+"bloqueo: pausa; "+subs(held, "pendiente")).Mission
	mc := machineOf(m)
	testbed.Must(t, mc.Resume())
	mc.Follow(m)
	if after := mc.Mission(); after.Block != "" || after.Subtask("a").Block != "x" {
		t.Errorf("got %s", describe(mc.Steps()))
	}
}

func TestATargetsVersionIgnoresOtherSubtasks(t *testing.T) {
	before := file(t, running+subs("pendiente", "pendiente")).Mission
	after := file(t, running+subs("pendiente", done)).Mission
	for sub, same := range map[mission.SubtaskID]bool{"": true, "a": true, "b": false} {
		if (before.VersionOf(sub) == after.VersionOf(sub)) != same {
			t.Errorf("the version of %q: want the same to be %v", sub, same)
		}
	}
}

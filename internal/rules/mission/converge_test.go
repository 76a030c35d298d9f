package mission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestConverge(t *testing.T) {
	const started = "en_progreso, iniciada_en: 2027-01-02, iniciada_por: "
	for _, c := range []struct{ name, base, ours, theirs, want, clashes string }{
		{
			"different fields", filled, "prioridad: alta; creada_por: ana; creada_en: @", filled + "etiquetas: x",
			"prioridad: alta|etiquetas: [x]", "",
		},
		{"one list", "etiquetas: [a, b]", "etiquetas: [a, b, c]", "etiquetas: [b, d]", "etiquetas: [b, c, d]", ""},
		{"one value", "# x", "prioridad: alta", "prioridad: baja", "prioridad: alta", "prioridad"},
		{"both add", "subtareas: [a]", "subtareas: [a, b]", "subtareas: [a, c]", "subtareas: [a, b, {id: c,", ""},
		{
			"both add under one id", "# x", "subtareas: [{id: n, nombre: Uno}]", "subtareas: [{id: n, nombre: Dos}]",
			"nombre: Uno|id: n-2|nombre: Dos", "",
		},
		{
			"one reorders", "subtareas: [a, b, c]", "subtareas: [a, b, c, d]", "subtareas: [c, a, b]",
			"subtareas: [c, a, b, d]", "",
		},
		{
			"the same step at two times", running + subs("pendiente"), running + subs(done),
			running + subs("completada, completada_en: 2027-02-02, resultado: ok"), "completada_en: 2027-01-01", "",
		},
		{
			"two results", running + subs("pendiente"), running + subs(done),
			running + subs("completada, completada_en: @, resultado: other"), "resultado: ok", "a/resultado",
		},
		{
			"work that went further", running + subs("pendiente"), running + subs(started+"ana"), running + subs(done),
			"estado: completada", "",
		},
		{
			"two claims", running + subs("pendiente"), running + subs(started+"ana"), running + subs(started+"eva"),
			"iniciada_por: ana", "a/iniciada_por",
		},
		{
			"cancelled and completed", running + subs("pendiente"), running + subs("cancelada, cancelada_en: @"),
			running + subs(done), "estado: completada", "a/estado",
		},
		{
			"removed and worked on", running + subs("pendiente", "pendiente"), running + subs("pendiente"),
			running + subs("pendiente", done), "id: b", "b/removal",
		},
		{
			"one block ends as another begins", stuck + subs(held, "pendiente"), running + subs("pendiente", "pendiente"),
			stuck + subs(held, held), "\nestado: bloqueada", "",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			merged, clashes, err := Converge(file(t, c.base), file(t, c.ours), file(t, c.theirs))
			if err != nil || strings.Trim(fmt.Sprint(clashes), "[]") != c.clashes {
				t.Fatal(clashes, err)
			}
			for want := range strings.SplitSeq(c.want, "|") {
				if !strings.Contains(string(merged.Data), want) {
					t.Errorf("no %q in:\n%s", want, merged.Data)
				}
			}
		})
	}
}

func TestAnyTwoHistoriesConverge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLife(t)
		for range rapid.IntRange(0, 5).Draw(t, "shared") {
			l.act()
		}
		base, other := l.file, &life{t, l.file, l.now.AddDate(0, 0, 1)}
		for _, side := range []*life{l, other} {
			for range rapid.IntRange(0, 5).Draw(t, "apart") {
				side.act()
			}
		}
		ours, theirs := l.file, other.file
		fail := func(why string) {
			t.Fatalf("%s\nbase:\n%s\nours:\n%s\ntheirs:\n%s\nmerged:\n%s", why, base.Data, ours.Data, theirs.Data, l.file.Data)
		}
		merged, clashes, err := Converge(base, ours, theirs)
		if err != nil {
			fail(err.Error())
		}
		l.file = merged
		if merged.NeedsPreviousVersion() && len(merged.Subtasks) > 0 {
			fail("the result is ambiguous")
		}
		// What one side alone did to a subtask is in the result, and a completion is never lost.
		for _, pair := range [][2]*File{{ours, theirs}, {theirs, ours}} {
			for _, s := range pair[0].Subtasks {
				old, across, got := base.Subtask(s.ID), pair[1].Subtask(s.ID), merged.Subtask(s.ID)
				alone := old != nil && across != nil && subtaskKeys.distance(old, across) == 0
				if got == nil || alone && subtaskKeys.distance(got, &s) > 0 ||
					s.State == Completed && (old == nil || old.State != Completed) && got.State != Completed {
					fail("lost: " + string(s.ID))
				}
				if alone && slices.ContainsFunc(clashes, func(c Clash) bool { return c.Subtask == s.ID }) {
					fail("a false clash: " + string(s.ID))
				}
			}
		}
		if same, clashes, _ := Converge(base, ours, ours); len(clashes) > 0 || string(same.Data) != string(ours.Data) {
			fail("a side does not merge with itself")
		}
		l.write(Advance(merged.Mission, merged.Mission, l.env()))
		l.checkInvariants()
	})
}

func TestAMissionThatBothCreatedHasAllThatEitherWrote(t *testing.T) {
	ours := parse(t, "---\n# our comment\nnombre: M\nclient: ours\n---\nShared.\nOur line.\n")
	theirs := parse(t, "---\nnombre: M\n# their comment\nteam: theirs\n---\nShared.\nTheir line.\n")
	merged, clashes, err := Converge(nil, ours, theirs)
	if err != nil || len(clashes) > 0 {
		t.Fatal(err, clashes)
	}
	if lost := append(Dropped(nil, ours, merged), Dropped(nil, theirs, merged)...); len(lost) > 0 {
		t.Fatalf("%v are not in:\n%s", lost, merged.Data)
	}
	if merged.Body != "Shared.\nOur line.\nTheir line.\n" {
		t.Fatalf("the body is %q", merged.Body)
	}
}

func TestACommentThatOneCloneMovedIsKept(t *testing.T) {
	base := parse(t, "---\n# ask legal\nnombre: M\nprioridad: alta\n---\n")
	ours := parse(t, "---\n# ask legal\nnombre: M\nprioridad: alta\netiquetas: web\n---\n")
	theirs := parse(t, "---\nnombre: M\nprioridad: alta\n# ask legal\n---\n")
	merged, _, err := Converge(base, ours, theirs)
	if err != nil {
		t.Fatal(err)
	}
	if lost := Dropped(nil, ours, merged); len(lost) > 0 {
		t.Fatalf("%v are not in:\n%s", lost, merged.Data)
	}
}

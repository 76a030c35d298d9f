package missionmerge

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

func TestClones(t *testing.T) {
	const started = "en_progreso, iniciada_en: 2027-01-02, iniciada_por: "
	for _, c := range []struct{ name, base, ours, theirs, want, conflicts string }{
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
			merged, conflicts, err := Clones(file(t, c.base), file(t, c.ours), file(t, c.theirs))
			if err != nil || strings.Trim(fmt.Sprint(conflicts), "[]") != c.conflicts {
				t.Fatal(conflicts, err)
			}
			for want := range strings.SplitSeq(c.want, "|") {
				if !strings.Contains(string(merged.Data), want) {
					t.Errorf("no %q in:\n%s", want, merged.Data)
				}
			}
		})
	}
}

func TestAMissionThatBothCreatedHasAllThatEitherWrote(t *testing.T) {
	ours := parse(t, "---\n# our comment\nnombre: M\nclient: ours\n---\nShared.\nOur line.\n")
	theirs := parse(t, "---\nnombre: M\n# their comment\nteam: theirs\n---\nShared.\nTheir line.\n")
	merged, conflicts, err := Clones(nil, ours, theirs)
	if err != nil || len(conflicts) > 0 {
		t.Fatal(err, conflicts)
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
	merged, _, err := Clones(base, ours, theirs)
	if err != nil {
		t.Fatal(err)
	}
	if lost := Dropped(nil, ours, merged); len(lost) > 0 {
		t.Fatalf("%v are not in:\n%s", lost, merged.Data)
	}
}

// Pieces of frontmatter for file.
const (
	filled  = "prioridad: media; creada_por: ana; creada_en: @; "
	running = filled + "estado: en_progreso; iniciada_en: @; "
	stuck   = filled + "estado: bloqueada; iniciada_en: @; bloqueada_en: @; "
	done    = "completada, completada_en: @, resultado: ok"
	held    = "bloqueada, bloqueada_en: @, bloqueo: x"
)

// file reads frontmatter in which "; " ends a line, and "@" stands for a time in the past.
func file(t *testing.T, text string) *mission.File {
	t.Helper()
	text = strings.NewReplacer("; ", "\n", "@", "2027-01-01T00:00:00Z").Replace(text)
	return parse(t, "---\nnombre: M\n"+text+"\n---\n")
}

func parse(t *testing.T, text string) *mission.File {
	t.Helper()
	f, problems := mission.Parse("m", []byte(text), document.Calendar{})
	if f == nil {
		t.Fatalf("%v in:\n%s", problems, text)
	}
	return f
}

// subs writes subtasks a, b, c… from each one's state and further keys.
func subs(states ...string) string {
	var items []string
	for i, state := range states {
		items = append(items, fmt.Sprintf("{id: %c, tipo: codigo, asignada_a: rocket, estado: %s}", 'a'+i, state))
	}
	return "subtareas: [" + strings.Join(items, ", ") + "]"
}

func TestClonesAtDifferentPeriodsMergeWithNoConflict(t *testing.T) {
	at := func(day string) *mission.File {
		return file(t, filled+"estado: pendiente; repetir: diario; repetida_en: 2027-01-"+day+"T00:00:00Z")
	}
	for _, days := range [][2]string{{"03", "05"}, {"05", "03"}} {
		if _, conflicts, err := Clones(at("02"), at(days[0]), at(days[1])); err != nil || len(conflicts) > 0 {
			t.Fatal(conflicts, err)
		}
	}
}

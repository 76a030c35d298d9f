package workflow

import (
	"strings"
	"testing"

	"control-mision/internal/rules/mission"
)

func TestAWorkflowIsData(t *testing.T) {
	w, problems := Parse(Name("docs/Flujo-Señal.md"),
		[]byte(
			"---\nPriority: high\naprobación: automática\nphases:\n  - Investigar: a fondo\n  - {name: Contar, estimate: 2 días, depends_on: investigar-a-fondo}\n---\n",
		))
	if w == nil {
		t.Fatal(problems)
	}
	if w.Name != "senal" || w.Priority != mission.High || !w.AutoApproval || len(w.Phases) != 2 ||
		w.Phases[0].Name != "Investigar: a fondo" {
		t.Fatalf("got %+v", w)
	}
}

func TestAWorkflowThatCannotWorkIsRefused(t *testing.T) {
	for phases, want := range map[string]string{
		"nombre: x":                           `"fases" is missing`,
		"fases:\n- {id: a, depende_de: z}":    "3:11: error: unknown dependency",
		"fases:\n- {id: a, depende_de: a}":    "cycle",
		"fases:\n- {id: a}\n- {id: a}":        "4:4: error: duplicate",
		"fases:\n- {id: a, estimacion: poco}": "not a length of time",
	} {
		if w, problems := Parse("x", []byte("---\n"+phases+"\n---\n")); w != nil ||
			!strings.Contains(problems[0].String(), want) {
			t.Errorf("%q gave %v", phases, problems)
		}
	}
}

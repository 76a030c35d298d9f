package control

import (
	"strings"
	"testing"

	"control-mision/internal/store/workspace"
)

func TestReportsAsPartnersWriteThem(t *testing.T) {
	for text, want := range map[string]Ending{
		"Texto.":                                                             Proved,
		"Informe\n---\nTexto.\n":                                             Proved,
		"Resultado: bien\nEstado: hecho\nTexto.":                             Proved,
		"---\nstatus: failed\n---\nTexto.":                                   Faulted,
		"status: failed\nTexto.":                                             Faulted,
		"---\nsuccess: false\n---\nTexto.":                                   Faulted,
		"---\ntokens_in: 5\n---\nEstado: fallida\nTexto.":                    Faulted,
		"## Status\n\nFailed: no access\nTexto.":                             Faulted,
		"Texto.\n{\"outcome\":\"blocked\"}":                                  Stuck,
		"Texto." + strings.Repeat("\n-", 20) + "\n| Verdict | rejected |":    Rejected,
		"Texto." + strings.Repeat("\n-", 20) + "\nEstado: del arte\n-\n-\n-": Proved,
		"\ufeff---\r\nStatus: Blocked\r\n---\r\nTexto.":                      Stuck,
		"# Informe\n\n---\nestado: bloqueada\n---\nTexto.":                   Stuck,
		"```md\n---\nestado: rechazada\n---\nTexto.\n```":                    Rejected,
		"estado: bloqueada\n\nTexto.":                                        Stuck,
		"# Informe\r\n**Estado:** Bloqueada.\r\nTexto.":                      Stuck,
	} {
		d, problems := readReport("r.md", workspace.Source{Data: []byte(text)})
		if len(problems) > 0 || d.record.Ending != want || !strings.Contains(d.record.Text, "Texto.") {
			t.Errorf("%q: got %q, %q and %v", text, d.record.Ending, d.record.Text, problems)
		}
	}
	for text, want := range map[string]string{
		"Resultado: bien\nEstado: del arte\nTexto.": "not an outcome",
		"Status: done, except for the tests":        "not an outcome",
		"Texto.\n{\"outcome\":\"partial\"}":         "not an outcome",
		"---\nestado: a medias\n---\nTexto.":        "not an outcome", "---\nestado: bloqueada\nTexto.": "not closed",
		"---\nestado: bloqueada\n---\n": "no text",
	} {
		if _, problems := readReport("r.md", workspace.Source{Data: []byte(text)}); len(problems) != 1 ||
			!strings.Contains(problems[0].Message, want) {
			t.Errorf("%q: got %v", text, problems)
		}
	}
}

func TestAMisspeltStatusIsNotPassedOver(t *testing.T) {
	_, problems := readReport("r.md", workspace.Source{Data: []byte("---\nstauts: failed\n---\nTexto.")})
	if !problems.Failed() {
		t.Errorf("got %v", problems)
	}
}

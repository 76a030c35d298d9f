package runs

import (
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/store/workspace"
)

func TestReportsAsPartnersWriteThem(t *testing.T) {
	for text, want := range map[string]coderepo.RunStatus{
		"Texto.":                                                             coderepo.Done,
		"Informe\n---\nTexto.\n":                                             coderepo.Done,
		"Resultado: bien\nEstado: hecho\nTexto.":                             coderepo.Done,
		"---\nstatus: failed\n---\nTexto.":                                   coderepo.Failed,
		"status: failed\nTexto.":                                             coderepo.Failed,
		"---\nsuccess: false\n---\nTexto.":                                   coderepo.Failed,
		"---\ntokens_in: 5\n---\nEstado: fallida\nTexto.":                    coderepo.Failed,
		"## Status\n\nFailed: no access\nTexto.":                             coderepo.Failed,
		"Texto.\n{\"outcome\":\"blocked\"}":                                  coderepo.Blocked,
		"Texto." + strings.Repeat("\n-", 20) + "\n| Verdict | rejected |":    coderepo.Rejected,
		"Texto." + strings.Repeat("\n-", 20) + "\nEstado: del arte\n-\n-\n-": coderepo.Done,
		"\ufeff---\r\nStatus: Blocked\r\n---\r\nTexto.":                      coderepo.Blocked,
		"# Informe\n\n---\nestado: bloqueada\n---\nTexto.":                   coderepo.Blocked,
		"```md\n---\nestado: rechazada\n---\nTexto.\n```":                    coderepo.Rejected,
		"estado: bloqueada\n\nTexto.":                                        coderepo.Blocked,
		"# Informe\r\n**Estado:** Bloqueada.\r\nTexto.":                      coderepo.Blocked,
	} {
		d, problems := readReport("r.md", workspace.Source{Data: []byte(text)})
		if len(problems) > 0 || d.Record.Status != want || !strings.Contains(d.Record.Text, "Texto.") {
			t.Errorf("%q: got %q, %q and %v", text, d.Record.Status, d.Record.Text, problems)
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
			!strings.Contains(problems[0].Message.String(), want) {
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

package spanish

import (
	"fmt"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	templates "control-mision"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/review"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestWhatUsersTypedStays(t *testing.T) {
	for english, want := range map[string]string{
		"m/a: it is blocked: try again\n{1} $1":                  "m/a: está bloqueada: try again\n{1} $1",
		`m.md:3:12: error: deadline: "try again" is not a date`:  `m.md:3:12: error: deadline: "try again" no es una fecha`,
		"m/b is not ready: it waits for m/a, which is pendiente": "m/b no está lista: espera a m/a, que está pendiente",
		"git: something that the book lacks":                     "git: something that the book lacks",
	} {
		if got := Translate(english); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A message that is reworded in the code would silently go back to English.
func TestEveryPhraseIsStillInTheCode(t *testing.T) {
	files, err := filepath.Glob("../../*/*/*.go")
	testbed.Must(t, err)
	var literals strings.Builder
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		source, err := os.ReadFile(file)
		testbed.Must(t, err)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if text, err := strconv.Unquote(text); kind == token.STRING && err == nil {
				literals.WriteString(text + "\n")
			}
		}
	}
	for _, p := range phrases() {
		// The code joins some messages at their punctuation.
		for _, text := range regexp.MustCompile(gap.String()+"|[:,;] ").Split(p.english, -1) {
			if !strings.Contains(literals.String(), strings.Trim(text, " :")) {
				t.Errorf("no message has %q, of %q", text, p.english)
			}
		}
		for _, mark := range filler.FindAllString(p.spanish, -1) {
			if int(mark[1]-'0') > len(p.gaps) {
				t.Errorf("%q has no gap %s", p.english, mark)
			}
		}
	}
}

var english = regexp.MustCompile(
	`\b(the|is|it|its|and|with|not|of|to|or|cannot|needs|expected|unknown|invalid|duplicate|try|see|write|put)\b`)

func TestOrdinaryTroubleIsAllInSpanish(t *testing.T) {
	d := testbed.NewDir(t)
	_, err := setup.Init(t.Context(), setup.Setup{Dir: d.Root, Templates: templates.Files})
	testbed.Must(t, err)
	c, err := state.Open(d.Root)
	testbed.Must(t, err)
	defer c.Close()
	said := map[string]bool{}
	hear := func(texts ...string) {
		for _, text := range texts {
			said[text] = true
		}
	}
	do := func(request command.Request) {
		if _, err := command.Do(t.Context(), c, request); err != nil {
			_, hint := fault.Explain(err)
			hear(err.Error(), hint)
		}
	}
	for i, keys := range []string{
		"prioridad: rarísima", "prioridad: alto\nprioridad: baja", "deadline: mañana", "deadline: 03/04/2027",
		"deadline: 2027-02-30", "flujo: rapid", "repetir: a veces",
		"prioriad: alta", "descripcion: Fix: login", "descripcion: \"sin cerrar", "etiquetas: [a", "sin dos puntos\nx: y",
		"  flujo: rapido\n x: y", "presupuesto: mucho", "estado: bloqueada",
		"depende_de: nada", "subtareas: [{id: a}, {id: a}]", "subtareas: [{id: a, estimacion: poco}]",
		"subtareas: [{id: a, depende_de: a}]", "subtareas: [{id: a, depende_de: z}]",
		"subtareas: [{id: a, asignada_a: roket, tipo: magia}]", "estado: completada\nsubtareas: [a]", "<<<<<<< HEAD",
	} {
		d.Write(fmt.Sprintf("control-mision/proyectos/x%d/mision.md", i), "---\nnombre: X\n"+keys+"\n---\n")
	}
	for file, text := range map[string]string{
		"vacia/mision.md": "", "abierta/mision.md": "---\nnombre: X\n", "suelta/mision.md": "nombre: X\n",
		"anonima/mision.md": "---\nflujo: rapido\n---\n", "y.md": "---\nnombre: X\n---\n",
		"m/mision.md": "---\nnombre: M\ndeadline: 2020-01-01\nsubtareas: [{id: a, tipo: codigo}, {id: b, depende_de: a}, {id: c, destructiva: true}]\n---\n",
	} {
		d.Write("control-mision/proyectos/"+file, text)
	}
	verdict, err := review.Validate(t.Context(), c, review.Validation{})
	testbed.Must(t, err)
	for _, problem := range verdict.Diagnostics {
		hear(problem.String(), problem.Hint)
	}
	for _, step := range []string{
		"start m/a", "block m", "unblock m", "reopen m", "approve m", "approve m", "approve m/a", "approve nada",
		"approve x0", "approve x", "start m/z", "start m", "start m/b", "start m/c",
		"confirm m/a", "reopen m/a", "unblock m/a", "assign m/a", "done m/a", "start m/a", "start m/a", "block m/a Falta",
		"done m/a Sí", "block m Pausa", "start m/c",
		"cancel m", "cancel m", "start m/a", "reply nada Sí", "send m", "create",
	} {
		words := append(strings.Fields(step), "", "")
		do(command.Request{Verb: command.Verb(words[0]), Target: words[1], Text: words[2]})
		c.Now = func() time.Time { return time.Now().Add(48 * time.Hour) }
		status, err := status.Read(t.Context(), c)
		testbed.Must(t, err)
		for _, alert := range status.Alerts {
			hear(alert.Message, alert.Hint)
		}
		c.Now = time.Now
	}
	t.Logf("%d texts", len(said))
	if len(said) < 100 {
		t.Error("too few of the mistakes were refused")
	}
	for text := range said {
		if got := Translate(text); english.MatchString(got) || got == text && text != "" {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

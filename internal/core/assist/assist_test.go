package assist_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"control-mision/internal/core/assist"
	"control-mision/internal/core/control"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const (
	newFile    = "control-mision/proyectos/nueva/mision.md"
	apiFile    = "control-mision/proyectos/clientes/api/mision.md"
	configFile = "control-mision/config.yaml"
	agentFile  = "agents/nuevo/SKILL.md"
	flowFile   = "control-mision/docs/workflow/flujo-nuevo.md"
	// caret marks the cursor in a text.
	caret = "‸"
)

// A fixture has the approved mission "api", whose subtask "rutas" waits for "diseno", and a person called Ana María.
type fixture struct{ *coretest.Workspace }

func newFixture(t *testing.T, language string) fixture {
	t.Parallel()
	b := coretest.New(t)
	b.Write(configFile, "format: 1\nlanguage: "+language+"\npeople: [Ana María]\nchecks:\n  lint: {run: [make, lint]}\n")
	b.Write(apiFile, `---
nombre: API pública
etiquetas: [backend]
estado: en_progreso
iniciada_en: 2020-01-01T08:00:00Z
subtareas:
  - id: diseno
    nombre: Diseño
    asignada_a: bulma
  - id: rutas
    depende_de: [diseno]
    asignada_a: rocket
---
`)
	b.Commit("Add a mission")
	return fixture{b}
}

func (f fixture) view() *state.View {
	view, err := f.Store.ReadScope(f.T.Context(), state.Scope{Library: true, AnyConfig: true})
	testbed.Must(f.T, err)
	return view
}

// open returns a buffer, its text without the caret, and the caret's offset.
func (f fixture) open(file, marked string) (*assist.Buffer, string, int) {
	f.T.Helper()
	before, after, _ := strings.Cut(marked, caret)
	buffer, err := assist.Open(f.T.Context(), f.view(), file, before+after)
	testbed.Must(f.T, err)
	return buffer, before + after, len(before)
}

func front(keys string) string { return "---\n" + keys + "\n---\n" }

// problems describes each as its code and the text that it spans.
func (f fixture) problems(file, text string) string {
	f.T.Helper()
	buffer, _, _ := f.open(file, text)
	var found []string
	for _, p := range buffer.Problems() {
		found = append(found, fmt.Sprintf("%s«%s»", p.Code, text[p.Span.Start:p.Span.End]))
	}
	return strings.Join(found, " ")
}

func TestProblemsAreThoseOfASave(t *testing.T) {
	f := newFixture(t, "es")
	api := f.Read(apiFile)
	for _, c := range []struct{ file, text, want string }{
		{apiFile, api, ""},
		{newFile, front("nombre: 🚀 Ñu\nprioridad: enorme # sí"), "invalid-value«enorme»"},
		{newFile, front("nombre: N\r\nprioirdad: alta\r"), "unknown-key«prioirdad»"},
		{newFile, front("nombre: N\ndepende_de: [api, apy]"), "unknown-dependency«apy»"},
		{newFile, front("nombre: N\nsubtareas:\n- id: a\n  depende_de:\n  - api/rutas\n  - b"), "unknown-dependency«b»"},
		{newFile, front("nombre: N\nsubtareas:\n- {nombre: é🚀, asignada_a: roket}"), "unknown-assignee«roket»"},
		{apiFile, strings.Replace(api, "en_progreso", "pendiente", 1), "illegal-transition«estado: pendiente»"},
		{apiFile, strings.Replace(api, "nombre: Diseño", "depende_de: rutas", 1), "cycle«depende_de: rutas»"},
		{"control-mision/proyectos/api/mision.md", front("nombre: Otra"), "duplicate-id«---»"},
		{configFile, "format: 1\ntimeouts:\n  poll: nunca\n", "invalid-value«nunca»"},
		{configFile, "format: 1\ncoordinator: nadie\n", "unknown-coordinator«nadie»"},
		{agentFile, front("name: nuevo\ndescription: D\nversion: 1.0.0\ntype: agent\nskills: [nada]"), "unknown-skill«nada»"},
		{"skills/nueva/SKILL.md", front("name: nueva"), "missing-key«name: nueva»"},
		{flowFile, front("fases:\n- {id: a, depende_de: z}"), "unknown-dependency«z»"},
		{"control-mision/partners/nuevo/partner.yaml", "kind: claudia\n", "invalid-value«claudia»"},
	} {
		if got := f.problems(c.file, c.text); got != c.want {
			t.Errorf("%s\n%s\ngot  %s\nwant %s", c.file, c.text, got, c.want)
		}
		buffer, _, _ := f.open(c.file, c.text)
		f.Write(c.file, c.text)
		saved := f.view().Diagnose()
		for _, d := range buffer.Diagnostics {
			if !slices.Contains(saved, d) {
				t.Errorf("the save does not give %v, but %v", d, saved)
			}
		}
		f.Git("checkout", ".")
		f.Git("clean", "-fdq")
	}
}

// Taken as it is, this buffer would send the mission back to pendiente. The daemon would merge it.
func TestABufferThatMissedATransitionHasNoError(t *testing.T) {
	f := newFixture(t, "es")
	const typed = "---\nnombre: N\nestado: pendiente\nsubtareas: [a]\n---\n"
	f.Write(newFile, typed)
	f.Commit("Add another")
	f.Write(newFile, strings.Replace(typed, "pendiente", "en_progreso\niniciada_en: 2020-01-01T08:00:00Z", 1))
	f.Commit("Approve it")
	if got := f.problems(newFile, typed+"More text.\n"); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestABufferLeavesTheViewAsItWas(t *testing.T) {
	f := newFixture(t, "es")
	view := f.view()
	for _, file := range []string{newFile, apiFile, configFile} {
		_, err := assist.Open(t.Context(), view, file, front("nombre: N"))
		testbed.Must(t, err)
	}
	buffer, err := assist.Open(t.Context(), view, "control-mision/proyectos/x/mision.md",
		front("nombre: X\ndepende_de: nueva\nsubtareas: [{id: a, depende_de: api/rutas}]"))
	testbed.Must(t, err)
	if len(buffer.Diagnostics) != 1 || !strings.Contains(buffer.Diagnostics[0].String(), `"nueva"`) {
		t.Errorf("got %v", buffer.Diagnostics)
	}
}

func TestCompletion(t *testing.T) {
	f := newFixture(t, "es")
	for _, c := range []struct{ file, text, want string }{
		{newFile, front("nombre: N\npri‸"), "prioridad: "},
		{newFile, "---\nnombre: N\nrespo‸", "responsable: "},
		{newFile, front("name: N\nprio‸"), "priority: "},
		{newFile, front("nombre: N\npri‸oridad: alta"), "prioridad"},
		{newFile, front("nombre: N\nprioridad: alta\nprio‸"), ""},
		{newFile, front("nombre: N\ncreada‸"), ""},
		{newFile, front("nombre: N\nestado: ‸"), "pendiente|en_progreso|bloqueada|completada|cancelada"},
		{newFile, front("name: N\nstatus: in_‸"), "in_progress"},
		{newFile, front("nombre: N\nprioridad:al‸"), " alta"},
		{newFile, front("nombre: N\nresponsable: \"@mar‸\""), "Ana María"},
		{newFile, front("nombre: N\nflujo: rap‸"), "rapido"},
		{newFile, front("nombre: N\ntags: [a, ba‸]"), "backend"},
		{newFile, front("nombre: N\ndepende_de:\n  - ap‸"), "api"},
		{newFile, front("nombre: N\nsubtareas:\n  - id: a\n    asig‸"), "asignada_a: "},
		{newFile, front("nombre: N\nsubtareas:\n- id: a\n  asignada_a: x\n- id: b\n  asig‸"), "asignada_a: "},
		{newFile, front("nombre: N\nsubtareas:\n- asignada_a: x\n  asig‸"), ""},
		{newFile, front("nombre: N\nsubtareas:\n- id: uno\n- id: b\n  depende_de: [b, un‸"), "uno"},
		{newFile, front("nombre: N\nsubtareas:\n- id: paso1\n- id: paso2\n  depende_de: pas‸"), "paso1"},
		{newFile, front("nombre: N\nsubtareas:\n- id: b\n  depende_de: ap‸"), "api/"},
		{newFile, front("nombre: N\nsubtareas:\n- id: b\n  depende_de: [api/‸]"), "api/diseno|api/rutas"},
		{newFile, front("nombre: N\nsubtareas: [{nombre: ñ🚀, tipo: cod‸}]"), "codigo"},
		{newFile, front("nombre: N\nsubtareas:\n- {id: a, depende_de: [x, y], verif‸}"), "verificar: "},
		{newFile, front("nombre: N\nsubtareas:\n- {id: a, verificar: ‸}"), "lint"},
		{newFile, front("nombre: N\ndescripcion: |\n  pri‸"), ""},
		{newFile, front("nombre: N\n# pri‸"), ""},
		{newFile, front("nombre: N") + "pri‸", ""},
		{newFile, front("nombre: N") + "- [ ] Algo @roc‸", "rocket"},
		{newFile, front("nombre: N") + "Tras [[api#ru‸]]", "api#rutas"},
		{newFile, front("nombre: N") + "correo@roc‸", ""},
		{configFile, "format: 1\ntimez‸", "timezone: "},
		{configFile, "format: 1\nbudget:\n  window: we‸", "week"},
		{configFile, "format: 1\nrepos:\n  web:\n    checks:\n      lint:\n        timeo‸", "timeout: "},
		{configFile, "format: 1\ncoordinator: bul‸", "bulma"},
		{agentFile, front("type: ex‸"), "expert"},
		{agentFile, front("runtime:\n  max‸"), "max_turns: "},
		{"skills/nueva/SKILL.md", front("lic‸"), "license: "},
		{flowFile, front("fases:\n  - asignada_a: hir‸"), "hiro"},
		{"control-mision/partners/nuevo/partner.yaml", "kind: oll‸", "ollama"},
	} {
		buffer, _, at := f.open(c.file, c.text)
		var got []string
		for _, item := range buffer.Complete(at).Items {
			got = append(got, item.Text)
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s\ngot %q, want %q", c.text, got, c.want)
		}
	}
}

func TestExplanationsAreInTheWorkspacesLanguage(t *testing.T) {
	for language, wants := range map[string][]string{
		"en": {"api/rutas: rutas (pending)\n- it waits for api/diseno, which is pending", "How urgent it is.", "is not a known"},
		"es": {"api/rutas: rutas (pendiente)\n- espera a api/diseno", "Lo urgente que es.", "no es un valor"},
	} {
		t.Run(language, func(t *testing.T) {
			f := newFixture(t, language)
			waits, about, problem := wants[0], wants[1], wants[2]
			for _, c := range []struct{ file, text, want string }{
				{apiFile, strings.Replace(f.Read(apiFile), "  - id: rutas", "‸  - id: rutas", 1), waits},
				{apiFile, strings.Replace(f.Read(apiFile), "[diseno]", "[dis‸eno]", 1), "api/diseno: Diseño ("},
				{newFile, front("nombre: N\nsubtareas: [{id: a, depende_de: api/ru‸tas}]"), waits},
				{newFile, front("nombre: N\nsubtareas: [{id: a}, {id: b‸}]"), "nueva/b: "},
				{newFile, front("nombre: N\nprio‸ridad: alta"), about},
				{newFile, front("nombre: N") + "Tras [[api#ru‸tas]]", waits},
			} {
				buffer, _, at := f.open(c.file, c.text)
				if got := buffer.Explain(at); !strings.Contains(got, c.want) {
					t.Errorf("%s\ngot %q, want %q", c.text, got, c.want)
				}
			}
			buffer, _, at := f.open(newFile, front("nombre: N\nprioridad: x")+"Te‸xto")
			if got := buffer.Problems()[0].Text; !strings.Contains(got, problem) || buffer.Explain(at) != "" {
				t.Errorf("got %q, and in the text %q", got, buffer.Explain(at))
			}
		})
	}
}

func TestDefinitions(t *testing.T) {
	f := newFixture(t, "es")
	for keys, want := range map[string]assist.Definition{
		"depende_de: [a‸pi]":                                        {Path: apiFile, Line: 1},
		"subtareas:\n- {id: a, depende_de: api/r‸utas}":             {Path: apiFile, Line: 10},
		"subtareas:\n- Él 🚀\n- nombre: Otra\n  depende_de: [él‸ 🚀]": {Path: newFile, Line: 4},
		"subtareas:\n- {id: a, asignada_a: Roc‸ket}":                {Path: "agents/rocket/SKILL.md", Line: 1},
		"flujo: rapi‸do":                                            {Path: "control-mision/docs/workflow/flujo-rapido.md", Line: 1},
		"depende_de: \"[[API pú‸blica]]\"":                          {Path: apiFile, Line: 1},
		"depende_de: na‸da":                                         {},
		"prioridad: al‸ta":                                          {},
	} {
		buffer, _, at := f.open(newFile, front("nombre: N\n"+keys))
		if got, found := buffer.Definition(at); found != (want.Path != "") || found && got != want {
			t.Errorf("%s\ngot %v, want %v", keys, got, want)
		}
	}
}

// actions maps the title of each action at the caret to the text that it leaves.
func (f fixture) actions(file, marked string) map[string]string {
	buffer, text, at := f.open(file, marked)
	results := map[string]string{}
	for _, action := range buffer.Actions(assist.Span{Start: at, End: at}) {
		results[action.Title] = text[:action.Span.Start] + action.Text + text[action.Span.End:]
	}
	return results
}

func TestQuickFixes(t *testing.T) {
	f := newFixture(t, "en")
	api := f.Read(apiFile)
	for _, c := range []struct{ file, text, title, want string }{
		{newFile, front("name: N\n‸priorty: high"), `Change to "priority"`, front("name: N\npriority: high")},
		{newFile, front("name: N\n‸priority: hihg"), `Change to "high"`, front("name: N\npriority: high")},
		{newFile, front("nombre: N\nprioridad: ‸x"), `Change to "baja"`, front("nombre: N\nprioridad: baja")},
		{newFile, front("name: N\n‸depends_on: [apy]"), `Change to "api"`, front("name: N\ndepends_on: [api]")},
		{newFile, front("name: N\ntasks: [‸{id: 🚀, agent: roket}]"), "", ""},
		{newFile, front("name: N\ntasks: [‸{name: 🚀, agent: roket}]"), `Change to "rocket"`,
			front("name: N\ntasks: [{name: 🚀, agent: rocket}]")},
		{newFile, front("‸name: A: b"), "Write it as strict YAML", front(`name: "A: b"`)},
		{apiFile, strings.Replace(api, "en_progreso", "‸pendiente", 1), `Change to "en_progreso"`, api},
		{"skills/nueva/SKILL.md", front("‸name: nueva"), `Add "description"`, front("description: \nname: nueva")},
		{configFile, "format: 1\n‸coordinator: erwim", `Cambiar a "erwin"`, "format: 1\ncoordinator: erwin"},
	} {
		if got := f.actions(c.file, c.text); got[c.title] != c.want || c.title == "" && len(got) > 0 {
			t.Errorf("%s\ngot %q", c.text, got)
		}
	}
}

func TestStepsAreOfferedWhereTheRulesAllowThem(t *testing.T) {
	f := newFixture(t, "en")
	api := f.Read(apiFile)
	if got := f.actions(apiFile, strings.Replace(api, "id: rutas", "id: ‸rutas", 1)); len(got) > 0 {
		t.Errorf("a subtask that waits has the actions %q", got)
	}
	ready := f.actions(apiFile, strings.Replace(api, "nombre: Diseño", "nombre: ‸Diseño", 1))
	for title, state := range map[string]string{"Start": "en_progreso", "Complete": "completada"} {
		want := strings.Replace(api, "id: diseno\n", "id: diseno\n    estado: "+state+"\n", 1)
		if got := ready[title+" the subtask diseno"]; got != want || len(ready) != 2 {
			t.Errorf("%s: got %q", title, ready)
		}
	}
	if got := f.actions(newFile, front("name: N\ndraft: true‸")); len(got) > 0 {
		t.Errorf("a draft has the actions %q", got)
	}
	approved := f.actions(newFile, "---\r\nname: N # mine\r\n---\r\nText‸")["Approve the mission"]
	if approved != "---\r\nname: N # mine\r\nstatus: in_progress\r\n---\r\nText" {
		t.Errorf("got %q", approved)
	}
}

func TestAnItemOfTheChecklistStandsForItsSubtask(t *testing.T) {
	f := newFixture(t, "en")
	f.Write(newFile, front("name: N\nstatus: in_progress")+"- [ ] Uno\n- [ ] Dos (depends on [[api]])\n")
	_, err := control.Reconcile(t.Context(), f.Store, nil)
	testbed.Must(t, err)
	text := f.Read(newFile)
	buffer, _, at := f.open(newFile, strings.Replace(text, "] Dos", "] ‸Dos", 1))
	if got := buffer.Explain(at); !strings.Contains(got, "nueva/dos: Dos (") || !strings.Contains(got, "waits for api") {
		t.Errorf("got %q", got)
	}
	f.Write(newFile, f.actions(newFile, strings.Replace(text, "] Uno", "] ‸Uno", 1))["Complete the subtask uno"])
	_, err = control.Reconcile(t.Context(), f.Store, nil)
	testbed.Must(t, err)
	if !strings.Contains(f.Read(newFile), "- [x] Uno") {
		t.Errorf("after the save, the file is:\n%s", f.Read(newFile))
	}
}

// The text is put together from pieces of YAML and markdown, as it is while someone types.
func TestEveryAnswerLiesWithinAnyText(t *testing.T) {
	f := newFixture(t, "es")
	view := f.view()
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"---\n",
		"---",
		"\n",
		"\r\n",
		"  ",
		"\t",
		"- ",
		"-",
		":",
		": ",
		",",
		"[",
		"]",
		"{",
		"}",
		`"`,
		"'",
		" #",
		"@",
		"[[",
		"]]",
		"nombre: N\n",
		"subtareas:\n",
		"estado",
		"depende_de",
		"id",
		"api",
		"/",
		"é",
		"🚀",
		"\ufeff",
		"- [ ] a",
		"# T\n",
		"|",
	}), 0, 14)
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SampledFrom([]string{newFile, apiFile, configFile, agentFile}).Draw(t, "file")
		start := rapid.SampledFrom([]string{"", "---\n", "---\nnombre: N\nsubtareas:\n- "}).Draw(t, "start")
		end := rapid.SampledFrom([]string{"", "\n---\n"}).Draw(t, "end")
		text := start + strings.Join(pieces.Draw(t, "pieces"), "") + end
		buffer, err := assist.Open(t.Context(), view, file, text)
		if err != nil {
			t.Fatal(err)
		}
		var spans []assist.Span
		for _, p := range buffer.Problems() {
			spans = append(spans, p.Span)
		}
		for at := range text + "." {
			buffer.Explain(at)
			buffer.Definition(at)
			spans = append(spans, buffer.Complete(at).Word)
			for _, action := range buffer.Actions(assist.Span{Start: at, End: at}) {
				spans = append(spans, action.Span)
			}
		}
		for _, s := range spans {
			if s.Start < 0 || s.End < s.Start || s.End > len(text) || !utf8.ValidString(text[s.Start:s.End]) {
				t.Fatalf("%q has the span %v", text, s)
			}
		}
	})
}

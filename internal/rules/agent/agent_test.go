package agent_test

import (
	"errors"
	"io/fs"
	"path"
	"reflect"
	"strings"
	"testing"

	templates "control-mision"
	"control-mision/internal/base/i18n"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/teampack"
)

// team is the shipped agents with the bach pack.
func team(t *testing.T) (r agent.Roster) {
	for _, files := range []fs.FS{teampack.Files("bach", i18n.Spanish), templates.Files} {
		testbed.Must(t, fs.WalkDir(files, "agents", func(file string, _ fs.DirEntry, err error) error {
			if err != nil || path.Base(file) != "SKILL.md" {
				return err
			}
			data, err := fs.ReadFile(files, file)
			a, problems := agent.Parse(path.Base(path.Dir(file)), data)
			if len(problems) > 0 {
				t.Fatalf("%s: %v", file, problems)
			}
			r = append(r, a)
			return err
		}))
	}
	return r
}

func profile(name, keys string) string {
	return "---\nname: " + name + "\nversion: 1\ntype: agent\ndescription: x\n" + keys + "---\nBody\n"
}

func parse(t *testing.T, name, keys string) *agent.Agent {
	a, problems := agent.Parse(name, []byte(profile(name, keys)))
	if a == nil {
		t.Fatal(problems)
	}
	return a
}

func outcome(m agent.Match, err error) string {
	if _, tie := errors.AsType[*agent.AmbiguousError](err); tie {
		return "tie"
	} else if m.Agent == nil {
		return ""
	}
	return m.Name
}

func TestResolve(t *testing.T) {
	r := team(t)
	for typed, want := range map[string]agent.MatchKind{
		"agente-fiscal": agent.BySystemName, "Agente Fiscal": agent.BySystemName, "THÉODOR": agent.ByDisplayName,
		"theo": agent.BySubstring, "fiscal": agent.BySubstring, "teodor": agent.ByDistance, "thoedor": agent.ByDistance,
	} {
		for _, find := range []func(string) (agent.Match, error){r.Resolve, r.ResolveStrict} {
			m, err := find(typed)
			if loose := want == agent.BySubstring || want == agent.ByDistance; outcome(m, err) != "agente-fiscal" ||
				m.Step != want || (m.Notice() != "") != loose {
				t.Errorf("%q: %q by %s, notice %q", typed, outcome(m, err), m.Step, m.Notice())
			}
		}
	}
	for typed, want := range map[string]string{
		"asistente": "tie", "huro": "tie", "bluma": "bulma", "zzzzzz": "", "": "", "-": "", strings.Repeat("a", 1<<20): "",
	} {
		if got := outcome(r.Resolve(typed)); got != want {
			t.Errorf("%.20q: %q, want %q", typed, got, want)
		}
	}
}

func TestPeopleAreNotTakenForAgents(t *testing.T) {
	r := team(t)
	for _, name := range strings.Fields(
		"ana maria marta elena paula claudio edwin carla sofia sophia gustavo antonio teo ben eva luis rosa irene ines rick frank diego") {
		if got := outcome(r.ResolveStrict(name)); got != "" {
			t.Errorf("%s is taken for %s", name, got)
		}
	}
}

func TestAddressee(t *testing.T) {
	r := team(t)
	for sentence, want := range map[string]string{
		"pregúntale a Theodor por el IVA":               "agente-fiscal",
		"pregúntale a teodor lo que dijo Clara":         "agente-fiscal",
		"Clara, ¿qué opina Theodor?":                    "asistente-oficina",
		"lo de Felix míralo tú, @theo":                  "agente-fiscal",
		"ask Mr. TikTak about the offer":                "tactica",
		"¿Puede Sherlock mirar esto?":                   "sherlock",
		"la respuesta no está clara ni estamos seguros": "",
		"dile a Ana que venga":                          "",
		"esto es de Bulma y de Hiro":                    "tie",
		"pregunta":                                      "",
	} {
		if got := outcome(r.Addressee(sentence)); got != want {
			t.Errorf("%q: %q, want %q", sentence, got, want)
		}
	}
}

func TestThePackTakesNoShippedWork(t *testing.T) {
	r := team(t)
	for work, name := range map[agent.Work]string{
		"arquitectura": "bulma", "codigo": "rocket", "ui": "hiro", "revision": "sherlock", "documentacion": "claudia",
		"coordinacion": "erwin",
	} {
		busy := agent.Load{name: 50}
		if got := r.Route(work, "", busy, r.Names()...); got.Name != name {
			t.Errorf("%s goes to %s", work, got.Name)
		}
		for _, keyword := range agent.NewTeam(r).Named(name).Keywords {
			if got := r.Route("", "la "+keyword+" de las facturas", busy); got.Name != name {
				t.Errorf("%q goes to %s", keyword, got.Name)
			}
		}
	}
	if got := r.Route("", "Calcular el IVA", nil); got.Name != "agente-fiscal" {
		t.Errorf("taxes go to %s", got.Name)
	}
}

func TestSynergiesBreakTies(t *testing.T) {
	r := agent.Roster{parse(t, "a", "handles: x\n"), parse(t, "b", "handles: x\n"), parse(t, "c", "synergies: [b]\n")}
	for _, c := range []struct {
		load agent.Load
		team []string
		want string
	}{{nil, nil, "a"}, {nil, []string{"c"}, "b"}, {agent.Load{"b": 1}, []string{"c"}, "a"}} {
		if got := r.Route("x", "", c.load, c.team...); got.Name != c.want {
			t.Errorf("%v: %s", c, got.Name)
		}
	}
}

func TestRuntimeAndExperts(t *testing.T) {
	for _, keys := range []string{
		"runtime: {partner: local, model: qwen3, max_turns: 9, tools: [Read, Bash]}\norchestrates: {experts: [b, c]}\n",
		"runtime:\n  Partner: local\n  modelo: qwen3\n  maxTurns: 9\n  tools: Read, Bash\norchestrates: b, c\n",
	} {
		a := parse(t, "a", keys)
		if !reflect.DeepEqual(a.Runtime,
			agent.Runtime{Partner: "local", Model: "qwen3", MaxTurns: 9, Tools: []string{"Read", "Bash"}}) ||
			!reflect.DeepEqual(a.Orchestrates.Experts, []string{"b", "c"}) {
			t.Errorf("%q: %+v, %+v", keys, a.Runtime, a.Orchestrates)
		}
	}
}

func TestRenameChangesOneLine(t *testing.T) {
	for before, after := range map[string]string{
		"":                                     "persona: {display_name: Nuevo}\n",
		"persona: seria\n":                     "persona: {id: seria, display_name: Nuevo}\n",
		"persona:\n  character: x\n":           "persona:\n  display_name: Nuevo\n  character: x\n",
		"persona:\n  display_name: V  # old\n": "persona:\n  display_name: Nuevo  # old\n",
	} {
		for _, end := range []string{"\n", "\r\n"} {
			file := func(keys string) string { return strings.ReplaceAll(profile("a", keys), "\n", end) }
			if got, err := agent.Rename([]byte(file(before)), "Nuevo"); err != nil || string(got) != file(after) {
				t.Errorf("%q: %q, %v", before, got, err)
			}
		}
	}
}

func TestMigrateKeepsTheText(t *testing.T) {
	const role = "MI PAPEL\r\n\r\nAyudas con la declaración: paso a paso.\r\n---\r\nname: otro\r\n"
	for _, present := range [][]byte{nil, []byte(profile("a", ""))} {
		data, err := agent.Migrate("a", agent.Expert, present, role)
		testbed.Must(t, err)
		a, problems := agent.Parse("a", data)
		if len(problems) > 0 || !strings.HasSuffix(a.Body, strings.ReplaceAll(role, "\r", "")) ||
			!strings.HasPrefix(string(data), string(present)) {
			t.Fatalf("%v:\n%s", problems, data)
		}
		if present == nil && a.Description != "Ayudas con la declaración: paso a paso." {
			t.Errorf("description %q", a.Description)
		}
	}
}

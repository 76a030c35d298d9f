package mission_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/skill"
	"control-mision/internal/store/codec"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

var noon = time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)

func testRules() *mission.Rules {
	member := func(name string, work agent.Work, keywords ...string) *agent.Agent {
		return &agent.Agent{Skill: skill.Skill{Name: name}, Handles: []agent.Work{work}, Keywords: keywords}
	}
	return &mission.Rules{
		Config: config.Default(),
		Agents: agent.NewTeam(agent.Roster{member("erwin", "coordinacion"), member("groot", "codigo"),
			member("rocket", "codigo", "script"), member("sherlock", "revision", "revisar")}),
		Workflows: []*mission.Workflow{
			{
				Name: "estandar", Phases: []mission.Subtask{{ID: "hacer", Name: "Hacer", Type: "codigo"},
					{ID: "revisar", Name: "Revisar", Type: "revision", DependsOn: []string{"hacer"}}},
			},
			{
				Name: "emergencia", Priority: mission.Critical, AutoApproval: true,
				Phases: []mission.Subtask{{ID: "tarea", Name: "tarea"}},
			},
		},
	}
}

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// file reads frontmatter in which ";" ends a line, and "@" stands for a time in the past. A body follows "---".
func file(t fataler, text string) *mission.File {
	t.Helper()
	if text == "" {
		return &mission.File{}
	}
	text = strings.NewReplacer("; ", "\n", "@", "2027-01-01T00:00:00Z").Replace(text)
	if !strings.Contains(text, "\n---") {
		text += "\n---"
	}
	return parse(t, "---\nnombre: M\n"+text+"\n")
}

func parse(t fataler, text string) *mission.File {
	t.Helper()
	f, problems := mission.Parse("m", []byte(text), document.Calendar{})
	if f == nil {
		t.Fatalf("%v in:\n%s", problems, text)
	}
	return f
}

func testEnv(missions ...*mission.Mission) mission.Env {
	env := mission.Env{Rules: testRules(), Board: mission.NewBoard(), Now: noon, Actor: "ana"}
	for _, m := range missions {
		env.Board.Put(m.ID, m)
	}
	return env
}

func describe(steps []mission.Step) string {
	var words []string
	for _, s := range steps {
		words = append(words, strings.Trim(fmt.Sprintf("%s/%s>%s", s.Subtask, s.Event, s.To), "/>"))
	}
	return strings.Join(words, " ")
}

const (
	filled  = "prioridad: media; creada_por: ana; creada_en: @; "
	running = filled + "estado: en_progreso; iniciada_en: @; "
	stuck   = filled + "estado: bloqueada; iniciada_en: @; bloqueada_en: @; "
)

// subs writes subtasks a, b, c… from each one's state and further keys.
func subs(states ...string) string {
	var items []string
	for i, state := range states {
		items = append(items, fmt.Sprintf("{id: %c, tipo: codigo, asignada_a: rocket, estado: %s}", 'a'+i, state))
	}
	return "subtareas: [" + strings.Join(items, ", ") + "]"
}

const done, held = "completada, completada_en: @, resultado: ok", "bloqueada, bloqueada_en: @, bloqueo: x"

func TestWhatFollowsAnEdit(t *testing.T) {
	for _, c := range []struct{ name, prev, cur, want string }{
		{"a name alone is filled in", "", "# nothing else", "edit"},
		{"a draft is left alone", "", "borrador: true", ""},
		{"approval decomposes", filled + "estado: pendiente", filled + "estado: en_progreso", "decompose"},
		{"born approved", "", "estado: en_progreso", "decompose"},
		{"approval assigns the subtasks that are there", "subtareas: [Uno]",
			"estado: en_progreso; subtareas: [Uno]", "uno/assign"},
		{"an emergency approves itself", "", "flujo: emergencia", "approve>en_progreso decompose"},
		{"starting a subtask approves", filled + subs("pendiente"), filled + subs("en_progreso"), "approve>en_progreso"},
		{"one save takes several steps", filled + subs("pendiente"), filled + subs("completada"),
			"approve>en_progreso complete>completada"},
		{"decomposition is once an approval", running + subs("pendiente"), running + "# none", ""},
		{"a reverted decomposition stays reverted", running + subs("pendiente"), filled + "estado: en_progreso", "edit"},
		{"a blocked subtask blocks", running + subs("pendiente"), running + subs("bloqueada"), "block>bloqueada"},
		{"a reason blocks", running + subs("pendiente"), running + "bloqueo: x; " + subs("pendiente"), "block>bloqueada"},
		{"typing bloqueada adds a reason", running + subs("pendiente"),
			filled + "estado: bloqueada; iniciada_en: @; " + subs("pendiente"), "edit"},
		{"the last block goes", stuck + subs(held), stuck + subs("pendiente"), "unblock>en_progreso"},
		{"another block stays", stuck + subs(held, held), stuck + subs("pendiente", held), ""},
		{"typing en_progreso clears every block", stuck + "bloqueo: y; " + subs(held, held+", iniciada_en: @"),
			running + "bloqueada_en: @; bloqueo: y; " + subs(held, held+", iniciada_en: @"),
			"a/unblock>pendiente b/unblock>en_progreso"},
		{"from blocked to completed", stuck + subs(held), stuck + subs("completada"), "complete>completada"},
		{"a pause outlasts the subtasks", stuck + "bloqueo: y; " + subs("pendiente"),
			stuck + "bloqueo: y; " + subs(done), ""},
		{"cancelled subtasks do not count", running + subs(done, "pendiente"), running + subs(done, "cancelada"),
			"complete>completada"},
		{"all cancelled cancels", running + subs("pendiente"), running + subs("cancelada"), "cancel>cancelada"},
		{"cancelling takes the open subtasks", running + subs(done, held), filled + "estado: cancelada; " + subs(done, held),
			"b/cancel>cancelada"},
		{"adding reopens", filled + "estado: completada; " + subs(done),
			filled + "estado: completada; " + subs(done, "pendiente"), "reopen>en_progreso"},
		{"reopening brings back those that went along", filled + "estado: cancelada; iniciada_en: @; " + subs("cancelada",
			"cancelada, cancelada_en: @"),
			running + subs("cancelada", "cancelada, cancelada_en: @"), "a/reopen>pendiente"},
		{"a subtask does not revive a cancelled mission", filled + "estado: cancelada; " + subs("cancelada"),
			filled + "estado: cancelada; " + subs("pendiente"), "a/cancel>cancelada"},
	} {
		t.Run(c.name, func(t *testing.T) {
			prev, cur := file(t, c.prev).Mission, file(t, c.cur).Mission
			env := testEnv(cur)
			if refusal := errorIn(mission.Check(prev, cur, env.Rules, env.Board)); refusal != "" {
				t.Fatal(refusal)
			}
			steps := mission.Advance(prev, cur, env)
			if got := describe(steps); got != c.want {
				t.Fatalf("got %q, want %q", got, c.want)
			}
			if len(steps) > 0 {
				last := steps[len(steps)-1].After
				if again := mission.Advance(last, last, env); len(again) > 0 {
					t.Fatalf("a second pass gives %s", describe(again))
				}
			}
		})
	}
}

func errorIn(findings []mission.Finding) string {
	if i := slices.IndexFunc(findings, func(f mission.Finding) bool { return f.Severity == document.Error }); i >= 0 {
		return string(findings[i].Code) + ": " + findings[i].Message.String()
	}
	return ""
}

func TestWhatAnEditMayNotDo(t *testing.T) {
	other := file(t, "depende_de: m; "+subs("pendiente")).Mission
	other.ID = "other"
	for _, c := range []struct{ name, prev, cur, want string }{
		{"complete with open subtasks", running + subs("pendiente"), "estado: completada; " + subs("pendiente"),
			"error illegal-transition"},
		{"be born so", "", "estado: completada; " + subs("pendiente"), "error illegal-transition"},
		{"go back", running + subs("en_progreso"), "estado: pendiente; " + subs("en_progreso"), "error illegal-transition"},
		{"block before approval", "estado: pendiente", "estado: bloqueada", "error illegal-transition"},
		{"depend on nothing", "", subs("pendiente, depende_de: zz"), "error unknown-dependency"},
		{"depend on itself", "", subs("pendiente, depende_de: a"), "error cycle"},
		{"close a cycle", subs("pendiente", "pendiente, depende_de: a"),
			subs("pendiente, depende_de: b", "pendiente, depende_de: a"), "error cycle"},
		{"close a cycle through another mission", subs("pendiente"), subs("pendiente, depende_de: other/a"), "error cycle"},
		{"name no workflow", "", "flujo: rapidísimo", "error unknown-workflow"},
		{"keep a dependency that went", "depende_de: gone", "depende_de: gone; prioridad: alta",
			"warning unknown-dependency"},
		{"keep a cycle that a merge made", "depende_de: other", "depende_de: other; prioridad: alta", "warning cycle"},
		{"complete with no result", running + subs("pendiente"), running + subs("completada"), "warning no-result"},
		{"complete too early", running + subs("pendiente", "pendiente, depende_de: a"),
			running + subs("pendiente", done+", depende_de: a"), "warning ahead-of-dependencies"},
		{"assign to a stranger", "", "subtareas: [{id: a, asignada_a: roket}]", "warning unknown-assignee"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cur := file(t, c.cur).Mission
			env := testEnv(cur, other)
			findings := mission.Check(file(t, c.prev).Mission, cur, env.Rules, env.Board)
			if len(findings) != 1 || fmt.Sprint(findings[0].Severity, " ", findings[0].Code) != c.want ||
				findings[0].Hint == "" {
				t.Fatalf("got %v, want %s", findings, c.want)
			}
		})
	}
}

func TestTypingHoldsBackDefaultsAndCompletion(t *testing.T) {
	prev, cur := file(t, running+subs(done, "pendiente")).Mission, file(t, running+subs(done)).Mission
	env := testEnv(cur)
	env.Typing, env.Reshaping = true, true
	if steps := append(mission.Advance(prev, cur, env),
		mission.Advance(nil, file(t, "subtareas: [Uno]").Mission, env)...); len(steps) > 0 {
		t.Fatalf("while typing: %s", describe(steps))
	}
	if got := describe(mission.Advance(cur, cur, testEnv(cur))); got != "complete>completada" {
		t.Fatalf("once quiet: %s", got)
	}
}

func TestDecompositionPrefersTheChecklistAndSharesTheLoad(t *testing.T) {
	m := file(
		t,
		"estado: en_progreso; ---; - [ ] Revisar el script; - [x] Ya está; - [ ] Un script; - [ ] Pensar; - [ ] Pensar",
	).Mission
	var got []string
	for _, s := range mission.Advance(nil, m, testEnv(m))[0].After.Subtasks {
		got = append(got, fmt.Sprint(s.ID, ":", s.State, ":", s.Assignee))
	}
	want := []string{
		"revisar-el-script:pendiente:sherlock", "ya-esta:completada:", "un-script:pendiente:rocket",
		"pensar:pendiente:erwin", "pensar-2:pendiente:erwin",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v", got)
	}
	m = file(t, "subtareas: [{id: a, tipo: code}, {id: b, tipo: Código}]").Mission
	if s := mission.Advance(nil, m, testEnv(m))[0].After.Subtasks; s[0].Assignee != "groot" || s[1].Assignee != "rocket" {
		t.Fatalf("two who handle a type got %s and %s", s[0].Assignee, s[1].Assignee)
	}
}

func TestReadiness(t *testing.T) {
	other := file(t, running+subs(done, "cancelada", "pendiente")).Mission
	other.ID = "other"
	for text, want := range map[string]bool{
		running + subs("pendiente"):                                         true,
		filled + subs("pendiente"):                                          false,
		stuck + subs("pendiente", held):                                     true,
		stuck + "bloqueo: x; " + subs("pendiente"):                          false,
		running + subs("pendiente, depende_de: b", "cancelada"):             true,
		running + subs("pendiente, depende_de: b", "en_progreso"):           false,
		running + subs("pendiente, depende_de: other/a"):                    true,
		running + subs("pendiente, depende_de: other/b"):                    false,
		running + "depende_de: other; " + subs("pendiente"):                 false,
		running + subs("pendiente, destructiva: sí"):                        false,
		running + subs("pendiente, destructiva: true, confirmada_por: ana"): true,
	} {
		m := file(t, text).Mission
		board := testEnv(m, other).Board
		if got := board.Ready(m, &m.Subtasks[0]); got != want || got != (len(board.Obstacles(m, &m.Subtasks[0])) == 0) {
			t.Errorf("%s: ready is %v, with %v", text, got, board.Obstacles(m, &m.Subtasks[0]))
		}
	}
}

func TestEditsKeepTheVocabularyAndEveryOtherByte(t *testing.T) {
	f := parse(
		t,
		"---\r\nTitle: 'Login' # mine\r\nStatus: Pending\r\nclient: acme\r\nsubtasks:\r\n- Write a script # soon\r\n- id: 010\r\n  name: Two\r\n...\r\nBody\r\n",
	)
	mc := mission.NewMachine(f.Mission, testEnv(f.Mission))
	testbed.Must(t, mc.Approve())
	mc.Follow(f.Mission)
	f, err := f.With(mc.Mission())
	testbed.Must(t, err)
	for _, want := range []string{
		"---\r\nTitle: 'Login' # mine\r\npriority: medium\r\n",
		"Status: in_progress\r\nstarted_at: 2027-01-10T12:00:00Z\r\nclient: acme\r\n",
		"# soon", "name: Write a script", "type: code\r\n  assignee: rocket\r\n", "- id: 010\r\n  status: pending\r\n",
		"  name: Two\r\n...\r\nBody\r\n",
	} {
		if !strings.Contains(string(f.Data), want) {
			t.Errorf("no %q in:\n%s", want, f.Data)
		}
	}
}

func TestTheLimitOnSubtasks(t *testing.T) {
	list := func(n int) []byte {
		return []byte("---\nnombre: M\nsubtareas:\n" + strings.Repeat("  - x\n", n) + "---\n")
	}
	if f, problems := mission.Parse("m", list(mission.MaxSubtasks), document.Calendar{}); f == nil ||
		f.Subtasks[mission.MaxSubtasks-1].ID != "x-2000" {
		t.Fatal(problems)
	}
	if f, problems := mission.Parse("m", list(mission.MaxSubtasks+1), document.Calendar{}); f != nil ||
		problems[0].Code != "limit" {
		t.Fatal(problems)
	}
}

// Every exported field is set here, so a key that is missing from the table fails.
func TestEveryFieldSurvivesTheFileAndTheCache(t *testing.T) {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeOf(mission.Mission{}.Implicit):
		case v.Type() == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(noon.In(time.FixedZone("", -5*3600))))
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case v.Kind() == reflect.String:
			v.SetString("2h")
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		default:
			v.SetInt(3)
		}
	}
	m := &mission.Mission{}
	fill(reflect.ValueOf(m).Elem())
	m.Priority, m.State, m.Subtasks[0].State, m.Subtasks[0].BlockKind, m.Repeat = mission.High, mission.Blocked,
		mission.Cancelled, mission.OwnFailure,
		"0 9 * * 1"
	m.Subtasks[0].FollowUp = mission.FollowUpBase
	m.Body, m.LinkedFiles = "[It](2h)", []string{"2h"}
	f, err := mission.NewFile(m, config.Default())
	testbed.Must(t, err)
	cached := codec.Encode(f.Mission).Decode()
	if !reflect.DeepEqual(m, f.Mission) || !reflect.DeepEqual(m, cached) {
		t.Fatalf("wrote %+v\nread  %+v\ncache %+v", m, f.Mission, cached)
	}
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	const published = "../../../control-mision/mision.schema.json"
	want, err := mission.Schema()
	testbed.Must(t, err)
	if os.Getenv("MISION_TEST_UPDATE") != "" {
		testbed.Must(t, os.WriteFile(published, want, 0o644))
	}
	if got, _ := os.ReadFile(published); string(got) != string(want) {
		t.Fatal("it is out of date: run this test with MISION_TEST_UPDATE=1")
	}
}

func FuzzAnyValidFileCanBeAdvanced(f *testing.F) {
	f.Add("---\nnombre: a: b\nestado: en_progreso\n---\n- [ ] x\n")
	f.Add("---\n{name: x, status: doing, subtasks: [a, {id: b, status: done}]}\n...\n")
	f.Add("---\nnombre: x\nbase: &b {tipo: ui}\nsubtareas:\n- <<: *b\n  id: 1.10\n- '[x] y'\n---")
	f.Fuzz(func(t *testing.T, text string) {
		file, _ := mission.Parse("m", []byte(text), document.Calendar{})
		if file == nil {
			return
		}
		env := testEnv(file.Mission)
		if errorIn(mission.Check(nil, file.Mission, env.Rules, env.Board)) != "" {
			return
		}
		for _, step := range mission.Advance(nil, file.Mission, env) {
			next, err := file.With(step.After)
			if err != nil {
				return // a refusal loses nothing
			}
			file = next
			if distance(file.Mission, step.After) > 0 {
				t.Fatalf("wrote %+v, read %+v", step.After, file.Mission)
			}
		}
		if again := mission.Advance(file.Mission, file.Mission, env); len(again) > 0 {
			t.Fatalf("a second pass gives %s:\n%s", describe(again), file.Data)
		}
	})
}

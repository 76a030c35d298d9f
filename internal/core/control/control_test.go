package control_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	templates "control-mision"
	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const file = "control-mision/proyectos/m/mision.md"

// A bench is a workspace whose clock the test moves.
type bench struct {
	*testbed.Dir
	c         *state.Store
	now       time.Time
	debouncer *reconcile.Debouncer
}

func newBench(t testing.TB) *bench {
	t.Helper()
	d := testbed.NewDir(t)
	_, err := setup.Init(t.Context(), setup.Setup{Dir: d.Root, Templates: templates.Files})
	testbed.Must(t, err)
	return benchAt(d)
}

func benchAt(d *testbed.Dir) *bench {
	d.T.Helper()
	c, err := state.Open(d.Root)
	testbed.Must(d.T, err)
	d.T.Cleanup(c.Close)
	// The clock is behind the files' times, which makes every save as recent as it can be.
	b := &bench{Dir: d, c: c, now: time.Date(2020, 1, 1, 9, 0, 0, 0, time.UTC)}
	c.Now = func() time.Time { return b.now }
	return b
}

// reconcile moves the clock a second, makes one pass, and checks the subjects of the missions' commits.
func (b *bench) reconcile(want ...string) *reconcile.Report {
	b.T.Helper()
	b.now = b.now.Add(time.Second)
	report, err := control.Reconcile(b.T.Context(), b.c, b.debouncer)
	testbed.Must(b.T, err)
	var got []string
	for _, made := range report.Commits {
		got = append(got, made.Subject())
	}
	if !slices.Equal(got, want) || len(report.Failures) > 0 {
		b.T.Fatalf("committed %q\nwant      %q\n%v %v", got, want, report.Diagnostics, report.Failures)
	}
	return report
}

func (b *bench) approved() {
	b.T.Helper()
	b.Write(file, "---\nnombre: M\nestado: en_progreso\nsubtareas: [a, b, c]\n---\nText.\n")
	b.reconcile("m: create", "m: assign 3 subtasks")
}

func (b *bench) task(ref string, act func(*mission.Machine, mission.SubtaskID) error) {
	b.T.Helper()
	b.now = b.now.Add(time.Second)
	_, err := command.Do(
		b.T.Context(),
		b.c,
		command.Request{Caller: state.As("rocket"), Target: ref, Rule: onSubtask(act)},
	)
	testbed.Must(b.T, err)
}

func finish(mc *mission.Machine, sub mission.SubtaskID) error { return mc.CompleteTask(sub, "ok") }

func (b *bench) show(id string) state.Detail {
	b.T.Helper()
	s, err := b.c.Read(b.T.Context())
	testbed.Must(b.T, err)
	detail, err := s.Show(id)
	testbed.Must(b.T, err)
	return detail
}

func (b *bench) states() string {
	m := b.show("m")
	states := []string{string(m.State)}
	for _, s := range m.Subtasks {
		states = append(states, string(s.State))
	}
	return strings.Join(states, " ")
}

func setState(t testing.TB, content, id string, from, to mission.State) string {
	t.Helper()
	return testbed.Replace(t, content, "id: "+id+", estado: "+string(from), "id: "+id+", estado: "+string(to))
}

func TestAutosavesWaitAndStatesDoNot(t *testing.T) {
	b := newBench(t)
	b.debouncer = reconcile.NewDebouncer()
	b.Write(file, "---\nnombre: M\n---\n")
	if report := b.reconcile("m: create"); report.Again != b.now.Add(5*time.Second) {
		t.Fatalf("it asks to be woken at %v", report.Again)
	}
	for _, name := range []string{"Mi", "Mig", "Migr", "Migra", "Migrar", "Migrar el"} {
		b.Write(file, "---\nnombre: "+name+"\n---\n")
		b.reconcile()
	}
	b.Write(file, "---\nnombre: Migrar el\nprioridad: al\n---\n")
	if report := b.reconcile(); !report.Diagnostics.Failed() {
		t.Fatal("validation waited")
	}
	b.Edit(file, "al\n", "alta\n")
	b.reconcile()
	b.now = b.now.Add(4 * time.Second)
	b.reconcile("m: edit nombre, prioridad", "m: fill in the defaults")
	b.Edit(file, "estado: pendiente", "estado: en_progreso")
	b.reconcile("m: pendiente → en_progreso", "m: decompose into 6 subtasks")
	b.now = b.now.Add(time.Minute)
	if report := b.reconcile(); !report.Again.IsZero() {
		t.Fatal("an idle workspace asks to be woken")
	}
}

func TestCompletionWaitsWhileTheListChanges(t *testing.T) {
	b := newBench(t)
	b.Write(file,
		"---\nnombre: M\nestado: en_progreso\nsubtareas:\n- {id: a, estado: pendiente}\n- {id: b, estado: pendiente}\n---\n")
	b.reconcile("m: create", "m: assign 2 subtasks")
	b.debouncer = reconcile.NewDebouncer()
	content := setState(t, b.Read(file), "a", mission.Pending, mission.Completed)
	// The second subtask is cut, to be pasted elsewhere.
	content, _, _ = strings.Cut(content, "- {id: b")
	b.Write(file, content+"---\n")
	b.reconcile("m/a: pendiente → completada", "m: record the times")
	b.reconcile()
	b.now = b.now.Add(5 * time.Second)
	b.reconcile("m: en_progreso → completada")
}

func TestADeletionWaitsForTheEditor(t *testing.T) {
	b := newBench(t)
	b.approved()
	b.debouncer = reconcile.NewDebouncer()
	content := b.Read(file)
	testbed.Must(t, os.Remove(b.Path(file)))
	b.reconcile()
	b.Write(file, content)
	b.now = b.now.Add(time.Minute)
	b.reconcile()
	testbed.Must(t, os.Remove(b.Path(file)))
	b.reconcile()
	b.now = b.now.Add(5 * time.Second)
	b.reconcile("m: delete")
}

func TestABufferSavedAgainAndAgainWhileOthersWork(t *testing.T) {
	b := newBench(t)
	b.approved()
	buffer := b.Read(file)
	save := func(content string, want ...string) {
		t.Helper()
		buffer = content
		b.Write(file, buffer)
		if report := b.reconcile(want...); len(report.Notices) != 1 || !strings.Contains(report.Notices[0],
			"To go back on purpose") {
			t.Fatalf("the notices are %q", report.Notices)
		}
		if status := b.Git("status", "--porcelain"); status != "" {
			t.Fatal(status)
		}
	}
	b.task("m/a", finish)
	save(buffer)
	save(testbed.Replace(t, buffer, "media", "alta")+"More.\n", "m: edit prioridad, body")
	b.task("m/b", (*mission.Machine).StartTask)
	save(setState(t, buffer, "c", mission.Pending, mission.Blocked), "m/c: pendiente → bloqueada",
		"m: en_progreso → bloqueada")
	_, err := command.Do(t.Context(), b.c,
		command.Request{Verb: command.DoSet, Target: "m", Values: []command.KeyValue{{Key: "prioridad", Value: "critica"}}})
	testbed.Must(t, err)
	// Undoing an earlier change makes the buffer look older than it is.
	save(setState(t, buffer, "c", mission.Blocked, mission.Pending), "m/c: bloqueada → pendiente",
		"m: bloqueada → en_progreso")
	b.task("m/b", finish)
	save(setState(t, buffer, "b", mission.Pending, mission.InProgress))
	if m := b.show("m"); b.states() != "en_progreso completada completada pendiente" || m.Priority != mission.Critical ||
		m.Body != "Text.\nMore.\n" {
		t.Fatal(b.Read(file))
	}
}

func TestUndoingOnesOwnLastSaveIsAChange(t *testing.T) {
	b := newBench(t)
	b.approved()
	before := b.Read(file)
	b.Write(file, setState(t, before, "a", mission.Pending, mission.Blocked))
	b.reconcile("m/a: pendiente → bloqueada", "m: en_progreso → bloqueada")
	b.Write(file, before)
	b.reconcile("m/a: bloqueada → pendiente", "m: bloqueada → en_progreso")
}

func TestGoingBackOnPurpose(t *testing.T) {
	b := newBench(t)
	b.approved()
	b.task("m/a", finish)
	b.Write(file, setState(t, b.Read(file), "a", mission.Completed, mission.Pending))
	b.reconcile("m/a: completada → pendiente", "m: record the times")
	b.task("m/b", (*mission.Machine).StartTask)
	b.Git("revert", "--no-edit", "HEAD")
	b.reconcile()
	if b.states() != "en_progreso pendiente pendiente pendiente" {
		t.Fatal(b.states())
	}
}

func TestACommitMadeElsewhereIsJudgedByTheVersionBeforeIt(t *testing.T) {
	for _, forget := range []bool{false, true} {
		b := newBench(t)
		b.approved()
		b.Write(file, setState(t, b.Read(file), "a", mission.Pending, mission.Blocked))
		b.Commit("block a")
		b.reconcile("m: en_progreso → bloqueada")
		// The same two states as before, and now they mean the opposite.
		b.Edit(file, "\nestado: bloqueada", "\nestado: en_progreso")
		b.Commit("go on")
		b.Edit(file, "Text.", "Text, mended.")
		b.Commit("typo")
		if forget {
			testbed.Must(t, os.RemoveAll(b.Path(".git/mision")))
		}
		b.reconcile("m/a: bloqueada → pendiente")
		b.Edit(file, "\nestado: en_progreso", "\nestado: completada")
		b.Commit("too soon")
		report := b.reconcile("m: completada → en_progreso")
		if d := report.Diagnostics; len(d) != 1 || d.Failed() || d[0].Code != mission.CodeIllegal {
			t.Fatal(d)
		}
		b.reconcile()
	}
}

func TestRevertingADecompositionSticks(t *testing.T) {
	b := newBench(t)
	b.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n")
	b.reconcile("m: create", "m: decompose into 6 subtasks")
	b.Git("revert", "--no-edit", "HEAD")
	b.reconcile("m: record the times")
	b.reconcile()
	benchAt(b.Dir).reconcile()
}

func TestOneFileThatCannotBeCommittedStopsNoOther(t *testing.T) {
	b := newBench(t)
	b.Write(".git/hooks/commit-msg", "#!/bin/sh\n! grep -q '^Mission: b$' \"$1\"\n")
	for _, id := range []string{"a", "b", "c"} {
		b.Write("control-mision/proyectos/"+id+"/mision.md", "---\nnombre: M\nborrador: true\n---\n")
	}
	report, err := control.Reconcile(t.Context(), b.c, nil)
	testbed.Must(t, err)
	if len(report.Commits) != 2 || len(report.Failures) != 1 ||
		b.Git("status", "--porcelain") != "?? control-mision/proyectos/b/" {
		t.Fatalf("%+v", report)
	}
}

// onSubtask makes a rule of a machine's method.
func onSubtask(act func(*mission.Machine, mission.SubtaskID) error) command.Rule {
	return func(c *command.Call) error { return act(c.Machine, c.Subtask) }
}

package control_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func setState(t testing.TB, content, id string, from, to mission.State) string {
	t.Helper()
	return testbed.Replace(t, content, "id: "+id+", estado: "+string(from), "id: "+id+", estado: "+string(to))
}

func TestAutosavesWaitAndStatesDoNot(t *testing.T) {
	b := coretest.New(t)
	b.Debouncer = reconcile.NewDebouncer()
	b.Write(file, "---\nnombre: M\n---\n")
	if report := b.Reconcile("m: create"); report.Again != b.Now.Add(5*time.Second) {
		t.Fatalf("it asks to be woken at %v", report.Again)
	}
	for _, name := range []string{"Mi", "Mig", "Migr", "Migra", "Migrar", "Migrar el"} {
		b.Write(file, "---\nnombre: "+name+"\n---\n")
		b.Reconcile()
	}
	b.Write(file, "---\nnombre: Migrar el\nprioridad: al\n---\n")
	if report := b.Reconcile(); !report.Diagnostics.Failed() {
		t.Fatal("validation waited")
	}
	b.Edit(file, "al\n", "alta\n")
	b.Reconcile()
	b.Now = b.Now.Add(4 * time.Second)
	b.Reconcile("m: edit nombre, prioridad", "m: fill in the defaults")
	b.Edit(file, "estado: pendiente", "estado: en_progreso")
	b.Reconcile("m: pendiente → en_progreso", "m: decompose into 6 subtasks")
	b.Now = b.Now.Add(time.Minute)
	if report := b.Reconcile(); !report.Again.IsZero() {
		t.Fatal("an idle workspace asks to be woken")
	}
}

func TestCompletionWaitsWhileTheListChanges(t *testing.T) {
	b := coretest.New(t)
	b.Write(file,
		"---\nnombre: M\nestado: en_progreso\nsubtareas:\n- {id: a, estado: pendiente}\n- {id: b, estado: pendiente}\n---\n")
	b.Reconcile("m: create", "m: assign 2 subtasks")
	b.Debouncer = reconcile.NewDebouncer()
	content := setState(t, b.Read(file), "a", mission.Pending, mission.Completed)
	// The second subtask is cut, to be pasted elsewhere.
	content, _, _ = strings.Cut(content, "- {id: b")
	b.Write(file, content+"---\n")
	b.Reconcile("m/a: pendiente → completada", "m: record the times")
	b.Reconcile()
	b.Now = b.Now.Add(5 * time.Second)
	b.Reconcile("m: en_progreso → completada")
}

func TestADeletionWaitsForTheEditor(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	b.Debouncer = reconcile.NewDebouncer()
	content := b.Read(file)
	testbed.Must(t, os.Remove(b.Path(file)))
	b.Reconcile()
	b.Write(file, content)
	b.Now = b.Now.Add(time.Minute)
	b.Reconcile()
	testbed.Must(t, os.Remove(b.Path(file)))
	b.Reconcile()
	b.Now = b.Now.Add(5 * time.Second)
	b.Reconcile("m: delete")
}

func TestABufferSavedAgainAndAgainWhileOthersWork(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	buffer := b.Read(file)
	save := func(content string, want ...string) {
		t.Helper()
		buffer = content
		b.Write(file, buffer)
		if report := b.Reconcile(want...); len(report.Notices) != 1 || !strings.Contains(report.Notices[0],
			"To go back on purpose") {
			t.Fatalf("the notices are %q", report.Notices)
		}
		if status := b.Git("status", "--porcelain"); status != "" {
			t.Fatal(status)
		}
	}
	b.Task("m/a", coretest.Finish)
	save(buffer)
	save(testbed.Replace(t, buffer, "media", "alta")+"More.\n", "m: edit prioridad, body")
	b.Task("m/b", (*mission.Machine).StartTask)
	save(setState(t, buffer, "c", mission.Pending, mission.Blocked), "m/c: pendiente → bloqueada",
		"m: en_progreso → bloqueada")
	_, err := command.Do(t.Context(), b.Store,
		command.Request{Verb: command.DoSet, Target: "m", Values: []command.KeyValue{{Key: "prioridad", Value: "critica"}}})
	testbed.Must(t, err)
	// Undoing an earlier change makes the buffer look older than it is.
	save(setState(t, buffer, "c", mission.Blocked, mission.Pending), "m/c: bloqueada → pendiente",
		"m: bloqueada → en_progreso")
	b.Task("m/b", coretest.Finish)
	save(setState(t, buffer, "b", mission.Pending, mission.InProgress))
	if m := b.Show("m"); b.States() != "en_progreso completada completada pendiente" || m.Priority != mission.Critical ||
		m.Body != "Text.\nMore.\n" {
		t.Fatal(b.Read(file))
	}
}

func TestUndoingOnesOwnLastSaveIsAChange(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	before := b.Read(file)
	b.Write(file, setState(t, before, "a", mission.Pending, mission.Blocked))
	b.Reconcile("m/a: pendiente → bloqueada", "m: en_progreso → bloqueada")
	b.Write(file, before)
	b.Reconcile("m/a: bloqueada → pendiente", "m: bloqueada → en_progreso")
}

func TestGoingBackOnPurpose(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	b.Task("m/a", coretest.Finish)
	b.Write(file, setState(t, b.Read(file), "a", mission.Completed, mission.Pending))
	b.Reconcile("m/a: completada → pendiente", "m: record the times")
	b.Task("m/b", (*mission.Machine).StartTask)
	b.Git("revert", "--no-edit", "HEAD")
	b.Reconcile()
	if b.States() != "en_progreso pendiente pendiente pendiente" {
		t.Fatal(b.States())
	}
}

func TestACommitMadeElsewhereIsJudgedByTheVersionBeforeIt(t *testing.T) {
	for _, forget := range []bool{false, true} {
		b := coretest.New(t)
		b.Approved()
		b.Write(file, setState(t, b.Read(file), "a", mission.Pending, mission.Blocked))
		b.Commit("block a")
		b.Reconcile("m: en_progreso → bloqueada")
		// The same two states as before, and now they mean the opposite.
		b.Edit(file, "\nestado: bloqueada", "\nestado: en_progreso")
		b.Commit("go on")
		b.Edit(file, "Text.", "Text, mended.")
		b.Commit("typo")
		if forget {
			testbed.Must(t, os.RemoveAll(b.Path(".git/mision")))
		}
		b.Reconcile("m/a: bloqueada → pendiente")
		b.Edit(file, "\nestado: en_progreso", "\nestado: completada")
		b.Commit("too soon")
		report := b.Reconcile("m: completada → en_progreso")
		if d := report.Diagnostics; len(d) != 1 || d.Failed() || d[0].Code != mission.CodeIllegal {
			t.Fatal(d)
		}
		b.Reconcile()
	}
}

func TestRevertingADecompositionSticks(t *testing.T) {
	b := coretest.New(t)
	b.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n")
	b.Reconcile("m: create", "m: decompose into 6 subtasks")
	b.Git("revert", "--no-edit", "HEAD")
	b.Reconcile("m: record the times")
	b.Reconcile()
	coretest.Open(b.Dir).Reconcile()
}

func TestOneFileThatCannotBeCommittedStopsNoOther(t *testing.T) {
	b := coretest.New(t)
	b.Write(".git/hooks/commit-msg", "#!/bin/sh\n! grep -q '^Mission: b$' \"$1\"\n")
	for _, id := range []string{"a", "b", "c"} {
		b.Write("control-mision/proyectos/"+id+"/mision.md", "---\nnombre: M\nborrador: true\n---\n")
	}
	report, err := control.Reconcile(t.Context(), b.Store, nil)
	testbed.Must(t, err)
	if len(report.Commits) != 2 || len(report.Failures) != 1 ||
		b.Git("status", "--porcelain") != "?? control-mision/proyectos/b/" {
		t.Fatalf("%+v", report)
	}
}

const file = coretest.File

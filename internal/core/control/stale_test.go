package control_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// save writes the mission as an editor would, makes a pass, and returns what the person is told.
func save(b *coretest.Workspace, content string) string {
	b.T.Helper()
	b.Write(file, content)
	report, err := control.Reconcile(b.T.Context(), b.Store, b.Debouncer)
	testbed.Must(b.T, err)
	if len(report.Failures) > 0 || report.Diagnostics.Failed() {
		b.T.Fatal(report.Failures, report.Diagnostics)
	}
	return strings.Join(report.Notices, "\n")
}

// holds requires each text in the mission's file once, or not at all if it starts with "!".
func holds(b *coretest.Workspace, texts ...string) {
	b.T.Helper()
	content := b.Read(file)
	for _, text := range texts {
		text, absent := strings.CutPrefix(text, "!")
		if n := strings.Count(content, text); absent && n != 0 || !absent && n != 1 {
			b.T.Fatalf("%q is there %d times:\n%s", text, n, content)
		}
	}
}

func set(b *coretest.Workspace, target, key, value string) {
	b.T.Helper()
	_, err := command.Do(b.T.Context(), b.Store,
		command.Request{Verb: command.DoSet, Target: target, Values: []command.KeyValue{{Key: key, Value: value}}})
	testbed.Must(b.T, err)
}

// A missedChange happens while an editor has the file open. The other clone has the same git user.
type missedChange struct {
	make   func(here, other *coretest.Workspace)
	leaves string
}

func pulledEdit(old, replacement string) func(here, other *coretest.Workspace) {
	return func(here, other *coretest.Workspace) {
		other.Edit(file, old, replacement)
		other.Sync()
		here.Sync()
	}
}

var missedChanges = map[string]missedChange{
	"a pulled paragraph": {pulledEdit("Text.\n", "Text.\n\nA paragraph by Bea.\n"), "A paragraph by Bea."},
	"a pulled sentence":  {pulledEdit("Text.", "Text. Soon."), "Text. Soon."},
	"a pulled comment":   {pulledEdit("nombre: M\n", "nombre: M\n# ask legal\n"), "# ask legal"},
	"a pulled key":       {pulledEdit("nombre: M\n", "nombre: M\ncliente: acme\n"), "cliente: acme"},
	"a merge": {func(here, other *coretest.Workspace) {
		set(here, "m", "etiquetas", "web")
		pulledEdit("Text.\n", "Text.\n\nA paragraph by Bea.\n")(here, other)
	}, "A paragraph by Bea."},
	"a rebase": {func(here, other *coretest.Workspace) {
		other.Edit(file, "nombre: M\n", "nombre: M\n# ask legal\n")
		other.Sync()
		here.Git("pull", "--quiet", "--rebase", "origin", "main")
	}, "# ask legal"},
	"a word that the save has too": {pulledEdit("Text.\n", "Paragraph\nText.\n"), "Paragraph\n"},
	"a commit by another author": {func(here, _ *coretest.Workspace) {
		here.Write(file, here.Read(file)+"\nA paragraph by Bea.\n")
		here.Git("commit", "--all", "--message", "Add", "--author", "Bea <bea@example.com>")
	}, "A paragraph by Bea."},
	"set": {func(here, _ *coretest.Workspace) { set(here, "m", "prioridad", "alta") }, "prioridad: alta"},
	"add": {func(here, _ *coretest.Workspace) {
		_, err := command.Do(here.T.Context(), here.Store,
			command.Request{Verb: command.DoAdd, Target: "m", Subtasks: []mission.Subtask{{Name: "Load test"}}})
		testbed.Must(here.T, err)
	}, "Load test"},
	"assign": {func(here, _ *coretest.Workspace) {
		here.Task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.AssignTask(sub, "eva") })
	}, "asignada_a: eva"},
	"a block and its answer": {func(here, _ *coretest.Workspace) {
		here.Task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.BlockTask(sub, "Which key?") })
		here.Task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.UnblockTask(sub, "The old one") })
	}, "The old one"},
}

var restoreCommand = regexp.MustCompile(`git (checkout [0-9a-f]+ -- \S+)$`)

func TestAStaleSaveKeepsWhatItMissedAndADeletionDoesNot(t *testing.T) {
	for name, change := range missedChanges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := coretest.Clones(t, 2)
			b := all[0]
			buffer := b.Read(file)
			if name == "a rebase" {
				buffer += "\nSaved before.\n"
				save(b, buffer)
			}
			change.make(b, all[1])

			for _, line := range []string{"A paragraph by Ana.", "And one more."} {
				buffer += "\n" + line + "\n"
				if told := save(b, buffer); !strings.Contains(told, "had not reloaded") || strings.Contains(told, "removed") {
					t.Fatalf("the notice is %q", told)
				}
				holds(b, change.leaves, line)
			}

			// Reloading and taking it out by hand gives the very bytes of the buffer.
			command := restoreCommand.FindStringSubmatch(save(b, buffer))
			holds(b, "!"+change.leaves, "And one more.")
			if command == nil {
				t.Fatal("no command restores what was removed")
			}
			b.Git(strings.Fields(command[1])...)
			if told := save(b, b.Read(file)); told != "" {
				t.Fatalf("the notice is %q", told)
			}
			holds(b, change.leaves, "And one more.")
		})
	}
}

func TestEditsOfWhatOthersWroteAreTakenAsTheyAre(t *testing.T) {
	const theirs = "We should migrate the datbase first."
	for name, edit := range map[string]struct {
		// after is a change that the editor has seen too.
		after       func(*coretest.Workspace)
		replacement string
		told        bool
	}{
		"a typo mended":               {nil, "We should migrate the database first.", false},
		"a line continued":            {nil, theirs + " Then the rest.", false},
		"a deletion":                  {nil, "", true},
		"a rewrite after a command":   {func(b *coretest.Workspace) { set(b, "m", "prioridad", "alta") }, "No.", true},
		"a rewrite after a new stamp": {func(b *coretest.Workspace) { b.Task("m/a", coretest.Finish) }, "No.", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := coretest.Clones(t, 2)
			b := all[0]
			pulledEdit("Text.\n", "Text.\n"+theirs+"\n")(b, all[1])
			if edit.after != nil {
				edit.after(b)
			}
			typed := testbed.Replace(t, b.Read(file), theirs, edit.replacement)
			told := save(b, typed)
			if b.Read(file) != typed || strings.Contains(told, theirs) != edit.told || strings.Contains(told, "reloaded") {
				t.Fatalf("the notice is %q, and the file:\n%s", told, b.Read(file))
			}
		})
	}
}

func TestTakingBackOnesOwnWordsIsNoStaleSave(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	start := b.Read(file)
	save(b, start+"First thought.\n")
	b.Write(file, start+"First thought.\nSecond thought.\n")
	b.Commit("Think again")
	save(b, start+"Something else.\n")
	holds(b, "Something else.", "!thought")
}

func TestAFinishedSubtaskCanBeDeleted(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	without := b.Read(file)
	_, err := command.Do(t.Context(), b.Store,
		command.Request{Verb: command.DoAdd, Target: "m", Subtasks: []mission.Subtask{{Name: "Extra"}}})
	testbed.Must(t, err)
	b.Task("m/extra", coretest.Finish)
	if told := save(b, without); !strings.Contains(told, "removed the subtask extra") {
		t.Fatalf("the notice is %q", told)
	}
	holds(b, "!Extra")
}

func TestAStaleSaveDoesNotBringBackWhatWasDeleted(t *testing.T) {
	all := coretest.Clones(t, 2)
	b := all[0]
	buffer := b.Read(file)
	pulledEdit("Text.\n", "")(b, all[1])
	save(b, testbed.Replace(t, buffer, "nombre: M\n", "nombre: Mine\n"))
	holds(b, "nombre: Mine", "!Text.")
}

func TestWordsThatAStaleSaveOverwritesGoInANote(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	buffer := b.Read(file)
	set(b, "m", "descripcion", "As the client put it")
	b.Task("m/a", coretest.Finish)
	b.Write(file, testbed.Replace(t, buffer, "nombre: M\n", "nombre: M\ndescripcion: My own summary\n"))
	out, err := command.Do(t.Context(), b.Store,
		command.Request{Verb: command.DoSet, Target: "m", Values: []command.KeyValue{{Key: "prioridad", Value: "alta"}}})
	testbed.Must(t, err)
	if len(out.Warnings) != 1 || !strings.Contains(out.Warnings[0].Message.String(), "Both changed descripcion") {
		t.Fatalf("the command warns %v", out.Warnings)
	}
	holds(b, "My own summary", "resultado: ok")
	b.Git("grep", "As the client put it", "HEAD", "--", workspace.ConflictsDir)
}

func TestCheckingOutAnOldVersionIsMeant(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	old, content := b.Git("rev-parse", "HEAD"), b.Read(file)
	b.Task("m/a", coretest.Finish)
	// Staging a stale save does not make it meant.
	b.Write(file, content+"More.\n")
	b.Git("add", file)
	b.Reconcile("m: edit body")
	holds(b, "resultado: ok")

	b.Git("checkout", old, "--", file)
	if report := b.Reconcile("m/a: completada → pendiente"); len(report.Notices) > 0 || b.Read(file) != content {
		t.Fatal(report.Notices, b.Read(file))
	}
}

func TestADeletionIsCommittedBeforeTheNextAutosave(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	before := b.Read(file)
	set(b, "m", "etiquetas", "web")
	b.Debouncer = reconcile.NewDebouncer()
	save(b, before)
	save(b, before+"More.\n")
	holds(b, "!etiquetas", "More.")
}

func TestManyStaleSavesAtOnce(t *testing.T) {
	b := coretest.New(t)
	buffers := map[string]string{}
	for i := range 20 {
		b.Write(fmt.Sprintf("control-mision/proyectos/m%d/mision.md", i), "---\nnombre: M\n---\n")
	}
	pass(b)
	for _, it := range b.View().Items {
		buffers[it.Path] = b.Read(it.Path)
	}
	for path := range buffers {
		b.Write(path, buffers[path]+"Theirs.\n")
	}
	b.Git("commit", "--all", "--message", "Add", "--author", "Bea <bea@example.com>")
	for path := range buffers {
		b.Write(path, buffers[path]+"Mine.\n")
	}
	pass(b)
	if theirs, mine := filesWith(b, "Theirs."), filesWith(b, "Mine."); len(theirs) != 20 || len(mine) != 20 {
		t.Fatalf("%d files have their line, and %d have mine", len(theirs), len(mine))
	}
}

func TestAClaimTellsWhatAPendingSaveRemoved(t *testing.T) {
	t.Parallel()
	b := coretest.Clones(t, 1)[0]
	before := b.Read(file)
	set(b, "m", "etiquetas", "web")
	b.Write(file, before)
	out, err := command.Do(
		t.Context(),
		b.Store,
		command.Request{Verb: command.DoStart, Caller: state.As("rocket"), Target: "m/a"},
	)
	testbed.Must(t, err)
	if len(out.Warnings) != 1 || !restoreCommand.MatchString(out.Warnings[0].Message.String()) {
		t.Fatalf("the command warns %v", out.Warnings)
	}
}

func TestARemovalIsToldWhenTheBuffersStampsHaveSinceBeenCleared(t *testing.T) {
	b := coretest.New(t)
	b.Approved()
	b.Task("m/a", (*mission.Machine).StartTask)
	buffer := b.Read(file)
	b.Task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.ReopenTask(sub, "") })
	save(b, buffer+"From one editor.\n")
	if told := save(b, buffer+"Something else.\n"); !strings.Contains(told, `removed "From one editor."`) {
		t.Fatalf("the notice is %q", told)
	}
}

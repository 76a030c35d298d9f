package control_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// save writes the mission as an editor would, makes a pass, and returns what the person is told.
func (b *bench) save(content string) string {
	b.T.Helper()
	b.Write(file, content)
	report, err := control.Reconcile(b.T.Context(), b.c, b.debouncer)
	testbed.Must(b.T, err)
	if len(report.Failures) > 0 || report.Diagnostics.Failed() {
		b.T.Fatal(report.Failures, report.Diagnostics)
	}
	return strings.Join(report.Notices, "\n")
}

// holds requires each text in the mission's file once, or not at all if it starts with "!".
func (b *bench) holds(texts ...string) {
	b.T.Helper()
	content := b.Read(file)
	for _, text := range texts {
		text, absent := strings.CutPrefix(text, "!")
		if n := strings.Count(content, text); absent && n != 0 || !absent && n != 1 {
			b.T.Fatalf("%q is there %d times:\n%s", text, n, content)
		}
	}
}

func (b *bench) set(target, key, value string) {
	b.T.Helper()
	_, err := command.Do(b.T.Context(), b.c,
		command.Request{Verb: command.DoSet, Target: target, Values: []command.KeyValue{{Key: key, Value: value}}})
	testbed.Must(b.T, err)
}

// A missedChange happens while an editor has the file open. The other clone has the same git user.
type missedChange struct {
	make   func(here, other *bench)
	leaves string
}

func pulledEdit(old, replacement string) func(here, other *bench) {
	return func(here, other *bench) {
		other.Edit(file, old, replacement)
		other.sync()
		here.sync()
	}
}

var missedChanges = map[string]missedChange{
	"a pulled paragraph": {pulledEdit("Text.\n", "Text.\n\nA paragraph by Bea.\n"), "A paragraph by Bea."},
	"a pulled sentence":  {pulledEdit("Text.", "Text. Soon."), "Text. Soon."},
	"a pulled comment":   {pulledEdit("nombre: M\n", "nombre: M\n# ask legal\n"), "# ask legal"},
	"a pulled key":       {pulledEdit("nombre: M\n", "nombre: M\ncliente: acme\n"), "cliente: acme"},
	"a merge": {func(here, other *bench) {
		here.set("m", "etiquetas", "web")
		pulledEdit("Text.\n", "Text.\n\nA paragraph by Bea.\n")(here, other)
	}, "A paragraph by Bea."},
	"a rebase": {func(here, other *bench) {
		other.Edit(file, "nombre: M\n", "nombre: M\n# ask legal\n")
		other.sync()
		here.Git("pull", "--quiet", "--rebase", "origin", "main")
	}, "# ask legal"},
	"a word that the save has too": {pulledEdit("Text.\n", "Paragraph\nText.\n"), "Paragraph\n"},
	"a commit by another author": {func(here, _ *bench) {
		here.Write(file, here.Read(file)+"\nA paragraph by Bea.\n")
		here.Git("commit", "--all", "--message", "Add", "--author", "Bea <bea@example.com>")
	}, "A paragraph by Bea."},
	"set": {func(here, _ *bench) { here.set("m", "prioridad", "alta") }, "prioridad: alta"},
	"add": {func(here, _ *bench) {
		_, err := command.Do(here.T.Context(), here.c,
			command.Request{Verb: command.DoAdd, Target: "m", Subtasks: []mission.Subtask{{Name: "Load test"}}})
		testbed.Must(here.T, err)
	}, "Load test"},
	"assign": {func(here, _ *bench) {
		here.task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.AssignTask(sub, "eva") })
	}, "asignada_a: eva"},
	"a block and its answer": {func(here, _ *bench) {
		here.task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.BlockTask(sub, "Which key?") })
		here.task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.UnblockTask(sub, "The old one") })
	}, "The old one"},
}

var restoreCommand = regexp.MustCompile(`git (checkout [0-9a-f]+ -- \S+)$`)

func TestAStaleSaveKeepsWhatItMissedAndADeletionDoesNot(t *testing.T) {
	for name, change := range missedChanges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := clones(t, 2)
			b := all[0]
			buffer := b.Read(file)
			if name == "a rebase" {
				buffer += "\nSaved before.\n"
				b.save(buffer)
			}
			change.make(b, all[1])

			for _, line := range []string{"A paragraph by Ana.", "And one more."} {
				buffer += "\n" + line + "\n"
				if told := b.save(buffer); !strings.Contains(told, "had not reloaded") || strings.Contains(told, "removed") {
					t.Fatalf("the notice is %q", told)
				}
				b.holds(change.leaves, line)
			}

			// Reloading and taking it out by hand gives the very bytes of the buffer.
			command := restoreCommand.FindStringSubmatch(b.save(buffer))
			b.holds("!"+change.leaves, "And one more.")
			if command == nil {
				t.Fatal("no command restores what was removed")
			}
			b.Git(strings.Fields(command[1])...)
			if told := b.save(b.Read(file)); told != "" {
				t.Fatalf("the notice is %q", told)
			}
			b.holds(change.leaves, "And one more.")
		})
	}
}

func TestEditsOfWhatOthersWroteAreTakenAsTheyAre(t *testing.T) {
	const theirs = "We should migrate the datbase first."
	for name, edit := range map[string]struct {
		// after is a change that the editor has seen too.
		after       func(*bench)
		replacement string
		told        bool
	}{
		"a typo mended":               {nil, "We should migrate the database first.", false},
		"a line continued":            {nil, theirs + " Then the rest.", false},
		"a deletion":                  {nil, "", true},
		"a rewrite after a command":   {func(b *bench) { b.set("m", "prioridad", "alta") }, "No.", true},
		"a rewrite after a new stamp": {func(b *bench) { b.task("m/a", finish) }, "No.", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := clones(t, 2)
			b := all[0]
			pulledEdit("Text.\n", "Text.\n"+theirs+"\n")(b, all[1])
			if edit.after != nil {
				edit.after(b)
			}
			typed := testbed.Replace(t, b.Read(file), theirs, edit.replacement)
			told := b.save(typed)
			if b.Read(file) != typed || strings.Contains(told, theirs) != edit.told || strings.Contains(told, "reloaded") {
				t.Fatalf("the notice is %q, and the file:\n%s", told, b.Read(file))
			}
		})
	}
}

func TestTakingBackOnesOwnWordsIsNoStaleSave(t *testing.T) {
	b := newBench(t)
	b.approved()
	start := b.Read(file)
	b.save(start + "First thought.\n")
	b.Write(file, start+"First thought.\nSecond thought.\n")
	b.Commit("Think again")
	b.save(start + "Something else.\n")
	b.holds("Something else.", "!thought")
}

func TestAFinishedSubtaskCanBeDeleted(t *testing.T) {
	b := newBench(t)
	b.approved()
	without := b.Read(file)
	_, err := command.Do(t.Context(), b.c,
		command.Request{Verb: command.DoAdd, Target: "m", Subtasks: []mission.Subtask{{Name: "Extra"}}})
	testbed.Must(t, err)
	b.task("m/extra", finish)
	if told := b.save(without); !strings.Contains(told, "removed the subtask extra") {
		t.Fatalf("the notice is %q", told)
	}
	b.holds("!Extra")
}

func TestAStaleSaveDoesNotBringBackWhatWasDeleted(t *testing.T) {
	all := clones(t, 2)
	b := all[0]
	buffer := b.Read(file)
	pulledEdit("Text.\n", "")(b, all[1])
	b.save(testbed.Replace(t, buffer, "nombre: M\n", "nombre: Mine\n"))
	b.holds("nombre: Mine", "!Text.")
}

func TestWordsThatAStaleSaveOverwritesGoInANote(t *testing.T) {
	b := newBench(t)
	b.approved()
	buffer := b.Read(file)
	b.set("m", "descripcion", "As the client put it")
	b.task("m/a", finish)
	b.Write(file, testbed.Replace(t, buffer, "nombre: M\n", "nombre: M\ndescripcion: My own summary\n"))
	out, err := command.Do(t.Context(), b.c,
		command.Request{Verb: command.DoSet, Target: "m", Values: []command.KeyValue{{Key: "prioridad", Value: "alta"}}})
	testbed.Must(t, err)
	if len(out.Warnings) != 1 || !strings.Contains(out.Warnings[0].Message.String(), "Both changed descripcion") {
		t.Fatalf("the command warns %v", out.Warnings)
	}
	b.holds("My own summary", "resultado: ok")
	b.Git("grep", "As the client put it", "HEAD", "--", workspace.ConflictsDir)
}

func TestCheckingOutAnOldVersionIsMeant(t *testing.T) {
	b := newBench(t)
	b.approved()
	old, content := b.Git("rev-parse", "HEAD"), b.Read(file)
	b.task("m/a", finish)
	// Staging a stale save does not make it meant.
	b.Write(file, content+"More.\n")
	b.Git("add", file)
	b.reconcile("m: edit body")
	b.holds("resultado: ok")

	b.Git("checkout", old, "--", file)
	if report := b.reconcile("m/a: completada → pendiente"); len(report.Notices) > 0 || b.Read(file) != content {
		t.Fatal(report.Notices, b.Read(file))
	}
}

func TestADeletionIsCommittedBeforeTheNextAutosave(t *testing.T) {
	b := newBench(t)
	b.approved()
	before := b.Read(file)
	b.set("m", "etiquetas", "web")
	b.debouncer = reconcile.NewDebouncer()
	b.save(before)
	b.save(before + "More.\n")
	b.holds("!etiquetas", "More.")
}

func TestManyStaleSavesAtOnce(t *testing.T) {
	b := newBench(t)
	buffers := map[string]string{}
	for i := range 20 {
		b.Write(fmt.Sprintf("control-mision/proyectos/m%d/mision.md", i), "---\nnombre: M\n---\n")
	}
	b.pass()
	for _, it := range b.survey().Items {
		buffers[it.Path] = b.Read(it.Path)
	}
	for path := range buffers {
		b.Write(path, buffers[path]+"Theirs.\n")
	}
	b.Git("commit", "--all", "--message", "Add", "--author", "Bea <bea@example.com>")
	for path := range buffers {
		b.Write(path, buffers[path]+"Mine.\n")
	}
	b.pass()
	if theirs, mine := b.filesWith("Theirs."), b.filesWith("Mine."); len(theirs) != 20 || len(mine) != 20 {
		t.Fatalf("%d files have their line, and %d have mine", len(theirs), len(mine))
	}
}

func TestAClaimTellsWhatAPendingSaveRemoved(t *testing.T) {
	t.Parallel()
	b := clones(t, 1)[0]
	before := b.Read(file)
	b.set("m", "etiquetas", "web")
	b.Write(file, before)
	out, err := command.Do(
		t.Context(),
		b.c,
		command.Request{Verb: command.DoStart, Caller: state.As("rocket"), Target: "m/a"},
	)
	testbed.Must(t, err)
	if len(out.Warnings) != 1 || !restoreCommand.MatchString(out.Warnings[0].Message.String()) {
		t.Fatalf("the command warns %v", out.Warnings)
	}
}

func TestARemovalIsToldWhenTheBuffersStampsHaveSinceBeenCleared(t *testing.T) {
	b := newBench(t)
	b.approved()
	b.task("m/a", (*mission.Machine).StartTask)
	buffer := b.Read(file)
	b.task("m/a", func(mc *mission.Machine, sub mission.SubtaskID) error { return mc.ReopenTask(sub, "") })
	b.save(buffer + "From one editor.\n")
	if told := b.save(buffer + "Something else.\n"); !strings.Contains(told, `removed "From one editor."`) {
		t.Fatalf("the notice is %q", told)
	}
}

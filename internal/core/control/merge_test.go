package control_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/message"
	"control-mision/internal/store/workspace"
)

const folder = "control-mision/proyectos/m/"

// converge syncs two clones, the first one first, and returns the notes that the merge wrote.
func converge(first, second *coretest.Workspace) []string {
	first.T.Helper()
	first.Sync()
	notes := second.Sync().Conflicts
	first.Sync()
	if problems := first.View().Diagnose().Errors(); len(problems) > 0 {
		first.T.Fatal(problems)
	}
	return notes
}

// filesWith lists the committed files that have a text.
func filesWith(b *coretest.Workspace, text string) []string {
	return strings.Fields(b.Try("git", "grep", "--files-with-matches", "--fixed-strings", text, "--",
		"control-mision").Stdout)
}

// finishAll completes the subtasks by hand, since a command would claim each from the remote.
func finishAll(b *coretest.Workspace) {
	save(b, strings.ReplaceAll(b.Read(file), "estado: pendiente", "estado: completada"))
}

func archive(b *coretest.Workspace) {
	b.T.Helper()
	_, _, err := setup.Archive(b.T.Context(), b.Store, state.Caller{}, "")
	testbed.Must(b.T, err)
}

func TestTwoMessagesWithOneNameBothStayWithTheirReplies(t *testing.T) {
	t.Parallel()
	all := coretest.Clones(t, 2)
	all[0].Write(folder+"mensajes/duda.md", "---\nde: ana\npara: bulma\n---\nFirst question\n")
	all[1].Write(folder+"mensajes/duda.md", "---\nde: bea\npara: rocket\n---\nSecond question\n")
	all[1].Write(folder+"mensajes/re.md", "---\nde: rocket\npara: bea\nresponde_a: duda\n---\nThe answer\n")
	converge(all[0], all[1])
	messages, err := all[0].View().Messages(state.MailFilter{})
	testbed.Must(t, err)
	unread := map[string]bool{}
	for _, m := range messages {
		if m.Kind == message.Question {
			unread[m.Body] = m.Unread
		}
	}
	if len(unread) != 2 || !unread["First question"] || unread["Second question"] {
		t.Fatalf("the questions, and whether each is unanswered: %v", unread)
	}
}

func TestAHandEditOfAGeneratedFileSurvivesAMerge(t *testing.T) {
	report := func(*coretest.Workspace) string { return folder + workspace.SummaryFile }
	order := func(b *coretest.Workspace) string { return filesWith(b, "tipo: orden")[0] }
	for name, c := range map[string]struct {
		file    func(*coretest.Workspace) string
		editors []int
		notes   int
	}{
		"no edit":                {report, nil, 0},
		"the remote's report":    {report, []int{0}, 0},
		"this clone's report":    {report, []int{1}, 0},
		"both reports":           {report, []int{0, 1}, 1},
		"an order on both sides": {order, []int{0, 1}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := coretest.Clones(t, 2)
			all[1].Now = all[1].Now.Add(time.Minute)
			finishAll(all[0])
			finishAll(all[1])
			words := []string{"Words of the first", "Words of the second"}
			for _, i := range c.editors {
				edited := c.file(all[i])
				all[i].Write(edited, all[i].Read(edited)+words[i]+"\n")
				all[i].Commit("Add a remark")
			}
			if notes := converge(all[0], all[1]); len(notes) != c.notes {
				t.Fatalf("the notes are %v", notes)
			}
			for _, i := range c.editors {
				if len(filesWith(all[0], words[i])) != 1 {
					t.Fatalf("%q is in %v", words[i], filesWith(all[0], words[i]))
				}
			}
		})
	}
}

func TestFilesFollowAMissionThatTheOtherCloneArchived(t *testing.T) {
	for _, archiver := range []int{0, 1} {
		all := coretest.Clones(t, 2)
		finishAll(all[0])
		converge(all[0], all[1])
		mover, editor := all[archiver], all[1-archiver]
		mover.Write(folder+"notas.md", "Notes of the mover\n")
		mover.Commit("Add notes")
		archive(mover)
		editor.Write(folder+"notas.md", "Notes of the editor\n")
		editor.Write(folder+workspace.SummaryFile, "My own report\n")
		editor.Commit("Add notes, and write the report")
		converge(all[0], all[1])
		for _, text := range []string{"Notes of the mover", "Notes of the editor", "My own report"} {
			if found := filesWith(all[0], text); len(found) != 1 || strings.HasPrefix(found[0], folder) {
				t.Fatalf("%q is in %v", text, found)
			}
		}
	}
}

func TestAConflictInAFileThatIsNoTextKeepsBothFiles(t *testing.T) {
	t.Parallel()
	all := coretest.Clones(t, 2)
	for i, content := range []string{"\x89PNG\x00first", "\x89PNG\x00second"} {
		all[i].Write(folder+"plano.png", content)
		all[i].Commit("Add the drawing")
	}
	notes := converge(all[0], all[1])
	kept := filesWith(all[0], "PNG")
	if len(notes) != 1 || len(kept) != 2 || !strings.Contains(all[0].Read(notes[0]), kept[0]) {
		t.Fatalf("the notes are %v, and the drawings %v", notes, kept)
	}
}

func TestTwoMissionsWithOneIDKeepTheirOwnFiles(t *testing.T) {
	t.Parallel()
	all := coretest.Clones(t, 2)
	for i, dir := range []string{"control-mision/proyectos/n/", "control-mision/proyectos/grupo/n/"} {
		name := []string{"First", "Second"}[i]
		all[i].Write(dir+"mision.md", "---\nnombre: "+name+"\n---\n")
		all[i].Write(dir+"mensajes/duda.md", "---\nde: ana\npara: bulma\n---\nAbout "+name+"\n")
	}
	converge(all[0], all[1])
	for _, name := range []string{"First", "Second"} {
		dir := strings.TrimSuffix(filesWith(all[0], "nombre: "+name)[0], "mision.md")
		if about := all[0].Read(dir + "mensajes/duda.md"); !strings.Contains(about, name) {
			t.Fatalf("%s has the message:\n%s", name, about)
		}
	}
}

// A clone may fetch, yield its missions, and then fail to push them for days.
func TestCopiesThatWereNeverPushedDoNotComeBack(t *testing.T) {
	for _, late := range []int{0, 1} {
		all := coretest.Clones(t, 2)
		all[0].Write("control-mision/proyectos/t/mision.md",
			"---\nnombre: T\nestado: en_progreso\nflujo: rapido\nrepetir: diario\n---\n")
		converge(all[0], all[1])
		for _, b := range all {
			b.Now = b.Now.Add(48 * time.Hour)
			pass(b)
		}
		busy := all[1-late]
		busy.Now = busy.Now.Add(24 * time.Hour)
		pass(busy)
		_, err := command.Do(
			t.Context(),
			busy.Store,
			command.Request{Target: "t-20200102-0000", Rule: func(mc *command.Call) error {
				return mc.Cancel("")
			}},
		)
		testbed.Must(t, err)
		archive(busy)
		for _, id := range []string{"t-20200103-0000", "t-20200104-0000"} {
			testbed.Must(t, os.RemoveAll(busy.Path("control-mision/proyectos/"+id)))
		}
		notes := converge(all[0], all[1])
		copies := filesWith(all[0], "plantilla: t")
		if len(notes) != 0 || len(copies) != 1 || !strings.Contains(copies[0], "/archivo/") {
			t.Fatalf("the copies are %v, and the notes %v", copies, notes)
		}
	}
}

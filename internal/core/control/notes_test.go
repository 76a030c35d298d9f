package control_test

import (
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

func do(b *coretest.Workspace, request command.Request) *command.Result {
	b.T.Helper()
	b.Now = b.Now.Add(time.Second)
	result, err := command.Do(b.T.Context(), b.Store, request)
	testbed.Must(b.T, err)
	return result
}

func TestANoteWithATitleIsAMission(t *testing.T) {
	for _, note := range []string{
		"# Ship it\n\nSoon.\n",
		"\n## Ship it\r\n\r\nSoon.\r\n",
		"Ship it\n=======\nSoon.",
		"<!-- draft -->\n# Ship it\n\nSoon.\n\nTasks:\n\nOwner: Ana\n",
		"# Ship it\n\nSoon.\n\n---\n\nMore.\n",
		"# Ship it\n\nSoon.\n\n---\n\n## Later\n\n---\n",
	} {
		b := coretest.New(t)
		b.Write(file, "\ufeff"+note)
		b.Reconcile("m: create", "m: fill in the defaults")
		m, saved := b.Show("m"), b.Read(file)
		if m.Name != "Ship it" || m.Description != "Soon." || !strings.HasPrefix(saved, "\ufeff---") ||
			!strings.HasSuffix(saved, note) || strings.Contains(note, "\r") != strings.Contains(saved, "Ship it\r\nprio") {
			t.Errorf("%q became %q", note, saved)
		}
		rests(b)
	}
}

func TestBrokenFrontmatterIsNoNote(t *testing.T) {
	b := coretest.New(t)
	for _, text := range []string{
		"Only text.\n",
		"# Ship it\nestado: en_progreso\n",
		"# Ship it\n---\nNombre: x\n",
		"# Ship it\nEstado: en_progreso\n---\n",
		"---\nnombre:\n---\n# Ship it\n",
	} {
		b.Write(file, text)
		if !b.Reconcile().Diagnostics.Failed() {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestANoteSavedFromAnEditorThatHasNotSeenItsFrontmatter(t *testing.T) {
	b := coretest.New(t)
	b.Write(file, "# Ship it\n\nSoon.\n")
	do(b, command.Request{Verb: command.DoApprove, Target: "m"})
	b.Write(file, "# Ship it\n\nSoon.\n\nOr later.\n")
	b.Reconcile("m: edit body")
	if m := b.Show("m"); m.State != mission.InProgress || len(m.Subtasks) == 0 || !strings.Contains(m.Body, "Or later.") {
		t.Fatal(b.Read(file))
	}
}

func TestADeadlineKeepsItsDayWhenTheTimezoneChanges(t *testing.T) {
	b := coretest.New(t)
	create := func(deadline string) string {
		draft := command.Draft{Name: "M", Deadline: deadline}
		return string(do(b, command.Request{Verb: command.DoCreate, Draft: draft}).Mission.ID)
	}
	day, instant := create("15 Jan 2027"), create("2027-01-15T23:59:59-12:00")
	b.Write(file, "---\nnombre: As format 1 wrote it\ndeadline: 2027-01-15T23:59:59Z\n---\n")
	b.Reconcile("m: create", "m: fill in the defaults")
	for _, zones := range [][2]string{{"UTC", "Asia/Tokyo"}, {"Asia/Tokyo", "America/Lima"}} {
		b.Edit(config.Path, "timezone: "+zones[0], "timezone: "+zones[1])
		_, err := control.Reconcile(t.Context(), b.Store, nil)
		testbed.Must(t, err)
		zone := b.View().Config.Calendar.Zone
		for _, id := range []string{day, "m"} {
			if got := b.Show(id).Deadline.In(zone).Format(time.DateTime); got != "2027-01-15 23:59:59" {
				t.Errorf("in %s, %s is due at %s", zone, id, got)
			}
		}
		if got := b.Show(instant).Deadline.Format(time.RFC3339); got != "2027-01-15T23:59:59-12:00" {
			t.Errorf("in %s the instant is %s", zones[1], got)
		}
	}
}

func TestACopyWaitsForTheRestOfItsFolder(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	b.Debouncer = reconcile.NewDebouncer()
	b.Write(missions+"copy/mision.md", b.Read(file))
	b.Reconcile()
	b.Run("cp", "-R", missions+"m/mensajes", missions+"copy")
	b.Now = b.Now.Add(5 * time.Second)
	b.Reconcile("copy: create", "copy: fill in the defaults")
	if m := b.Show("copy"); m.State != mission.Pending || len(b.Inbox("rocket", false)) != 1 {
		t.Fatal(b.Git("status", "--porcelain"), b.Read(m.Path))
	}
}

func TestARenameReachesADependencyThatAnotherCloneAddedMeanwhile(t *testing.T) {
	clones := coretest.Clones(t, 2)
	a, b := clones[0], clones[1]
	b.Write(missions+"next/mision.md", "---\nnombre: Next\ndepende_de: [m]\n---\n")
	b.Reconcile("next: create", "next: fill in the defaults")
	_, err := setup.Rename(t.Context(), a.Store, state.Caller{}, "m", "n")
	testbed.Must(t, err)
	a.Sync()
	b.Sync()
	b.Sync()
	if got := b.Show("next").DependsOn; len(got) != 1 || got[0] != "n" {
		t.Fatal(got)
	}
}

// Package coretest is the fixture that the tests of the core share: a real workspace, with a clock that the test moves.
package coretest

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	templates "control-mision"
	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// File is the path of the mission that Approved makes.
const File = "control-mision/proyectos/m/mision.md"

// A Workspace is a workspace whose clock the test moves.
type Workspace struct {
	*testbed.Dir
	Store     *state.Store
	Now       time.Time
	Debouncer *reconcile.Debouncer
}

// New makes a workspace as "mision init" does.
func New(t testing.TB) *Workspace {
	t.Helper()
	d := testbed.NewDir(t)
	_, err := setup.Init(t.Context(), setup.Setup{Dir: d.Root, Templates: templates.Files})
	testbed.Must(t, err)
	return Open(d)
}

// Open opens the workspace in a folder.
func Open(d *testbed.Dir) *Workspace {
	d.T.Helper()
	c, err := state.Open(d.Root)
	testbed.Must(d.T, err)
	d.T.Cleanup(c.Close)
	// The clock is behind the files' times, which makes every save as recent as it can be.
	b := &Workspace{Dir: d, Store: c, Now: time.Date(2020, 1, 1, 9, 0, 0, 0, time.UTC)}
	c.Now = func() time.Time { return b.Now }
	return b
}

// Finish completes a subtask.
func Finish(mc *mission.Machine, sub mission.SubtaskID) error { return mc.CompleteTask(sub, "ok") }

// OnSubtask makes a rule of a machine's method.
func OnSubtask(act func(*mission.Machine, mission.SubtaskID) error) command.Rule {
	return func(c *command.Call) error { return act(c.Machine, c.Subtask) }
}

// Clones makes a bare remote with an approved mission, and clones of it whose clocks agree to the second.
func Clones(t *testing.T, n int) []*Workspace {
	origin, first := testbed.NewRepo(t, "--bare"), New(t)
	first.Edit("control-mision/config.yaml", "# remote: origin", "remote: origin")
	first.Commit("Name the remote")
	first.Git("remote", "add", "origin", origin.Root)
	first.Approved()
	first.Sync()
	all := []*Workspace{first}
	for range n - 1 {
		d := testbed.NewDir(t)
		d.Git("clone", "--quiet", origin.Root, ".")
		all = append(all, Open(d))
		all[len(all)-1].Now = first.Now
	}
	return all
}

// Reconcile moves the clock a second, makes one pass, and checks the subjects of the missions' commits.
func (b *Workspace) Reconcile(want ...string) *reconcile.Report {
	b.T.Helper()
	b.Now = b.Now.Add(time.Second)
	report, err := control.Reconcile(b.T.Context(), b.Store, b.Debouncer)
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

// Approved commits the approved mission m, with the subtasks a, b and c.
func (b *Workspace) Approved() {
	b.T.Helper()
	b.Write(File, "---\nnombre: M\nestado: en_progreso\nsubtareas: [a, b, c]\n---\nText.\n")
	b.Reconcile("m: create", "m: assign 3 subtasks")
}

// Task moves the clock a second, and acts on a subtask as rocket.
func (b *Workspace) Task(ref string, act func(*mission.Machine, mission.SubtaskID) error) {
	b.T.Helper()
	b.Now = b.Now.Add(time.Second)
	_, err := command.Do(
		b.T.Context(),
		b.Store,
		command.Request{Caller: state.As("rocket"), Target: ref, Rule: OnSubtask(act)},
	)
	testbed.Must(b.T, err)
}

// Show returns a mission.
func (b *Workspace) Show(id string) state.Detail {
	b.T.Helper()
	s, err := b.Store.Read(b.T.Context())
	testbed.Must(b.T, err)
	detail, err := s.Show(id)
	testbed.Must(b.T, err)
	return detail
}

// States lists the states of the mission m and of its subtasks.
func (b *Workspace) States() string {
	m := b.Show("m")
	states := []string{string(m.State)}
	for _, s := range m.Subtasks {
		states = append(states, string(s.State))
	}
	return strings.Join(states, " ")
}

// View reads the workspace.
func (b *Workspace) View() *state.View {
	b.T.Helper()
	s, err := b.Store.Read(b.T.Context())
	testbed.Must(b.T, err)
	return s
}

// CommitAt commits by hand, a number of hours into 2020.
func (b *Workspace) CommitAt(hour float64, message string) {
	b.T.Helper()
	b.Git("add", "--all")
	b.Git("commit", "--quiet", "--allow-empty", "-m", message, "--date",
		time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(hour*float64(time.Hour))).Format(time.RFC3339))
}

// Clone is a fresh copy, with the same clock and nothing of .git/mision.
func (b *Workspace) Clone() *Workspace {
	b.T.Helper()
	d := testbed.NewDir(b.T)
	d.Git("clone", "--quiet", b.Root, ".")
	other := Open(d)
	other.Now = b.Now
	return other
}

// Sync syncs with the remote.
func (b *Workspace) Sync() *gitsync.Result {
	b.T.Helper()
	done, err := control.Sync(b.T.Context(), b.Store, control.SyncOptions{})
	testbed.Must(b.T, err)
	return done
}

// Alerts checks the kinds of the alerts and whom they are for, and returns them.
func (b *Workspace) Alerts(want string) []state.Alert {
	b.T.Helper()
	status, err := status.Read(b.T.Context(), b.Store)
	testbed.Must(b.T, err)
	var kinds []string
	for _, alert := range status.Alerts {
		kinds = append(kinds, alert.Kind+":"+alert.For)
	}
	if got := strings.Join(kinds, " "); got != want {
		b.T.Fatalf("the alerts are %q, want %q", got, want)
	}
	return status.Alerts
}

// Inbox lists someone's messages.
func (b *Workspace) Inbox(name string, unread bool) []state.Message {
	b.T.Helper()
	inbox, err := b.Store.Inbox(b.T.Context(), state.MailFilter{To: name, Unread: unread})
	testbed.Must(b.T, err)
	return inbox
}

// Coding approves a mission with one subtask, for rocket.
func (b *Workspace) Coding(id, keys string) {
	b.T.Helper()
	b.Write(workspace.MissionPath(mission.ID(id)),
		"---\nnombre: M\n"+keys+"estado: en_progreso\nsubtareas:\n- {id: a, tipo: codigo, estimacion: 2h}\n---\n")
	b.Now = b.Now.Add(time.Second)
	_, err := command.Do(b.T.Context(), b.Store, command.Request{Target: id, Rule: command.CommitEdit(false)})
	testbed.Must(b.T, err)
}

// Unpack extracts a .tar.gz file of the public corpus into a folder.
func Unpack(t *testing.T, archive string) string {
	f, err := os.Open(archive)
	testbed.Must(t, err)
	defer f.Close()
	plain, err := gzip.NewReader(f)
	testbed.Must(t, err)
	dir := testbed.NewDir(t)
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return dir.Root
		}
		testbed.Must(t, err)
		if data, err := io.ReadAll(files); err == nil && header.Typeflag == tar.TypeReg && filepath.IsLocal(header.Name) {
			dir.Write(header.Name, string(data))
		}
	}
}

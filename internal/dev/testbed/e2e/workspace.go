//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A Workspace is a folder in which a test runs mision.
type Workspace struct{ *testbed.Dir }

// In returns a Workspace for any folder, such as a clone.
func In(dir *testbed.Dir) Workspace { return Workspace{dir} }

// NewWorkspace runs "mision init" in a folder whose name has a space and an accent.
func NewWorkspace(t testing.TB) Workspace {
	t.Helper()
	parent := testbed.NewDir(t)
	ws := In(parent.Sub("mis misiónes"))
	parent.Run("mision", "init", ws.Root)
	ws.Edit(config.Path, "settle: 5s", "settle: 300ms")
	ws.Edit(config.Path, "poll: 30s", "poll: 1h") // so that a poll cannot hide a missed event
	ws.Commit("Settle sooner")
	return ws
}

// MissionFile returns the path of a mission's file in a workspace.
func MissionFile(id string) string { return "control-mision/proyectos/" + id + "/mision.md" }

// JSON runs a mision command with --json, and decodes what it prints.
func JSON[T any](ws Workspace, args ...string) T {
	ws.T.Helper()
	var value T
	testbed.Must(ws.T, json.Unmarshal([]byte(ws.Run("mision", append(args, "--json")...)), &value))
	return value
}

// Head returns the id of the commit that is checked out.
func (ws Workspace) Head() string { return ws.Git("rev-parse", "HEAD") }

// Show returns what "mision show" says of a mission.
func (ws Workspace) Show(id string) state.Detail {
	ws.T.Helper()
	return JSON[state.Detail](ws, "show", id)
}

// Subtask returns the subtask "MISSION/SUBTASK", or nil if the mission has none of that id.
func (ws Workspace) Subtask(task string) *mission.Subtask {
	ws.T.Helper()
	ref := mission.ParseRef(task)
	return ws.Show(string(ref.Mission)).Subtask(ref.Subtask)
}

// PartnerStatus returns what "mision partner status" says of the budget.
func (ws Workspace) PartnerStatus() team.PartnerStatus {
	ws.T.Helper()
	return JSON[team.PartnerStatus](ws, "partner", "status")
}

// Expect fails the test unless a program exited with a code, and printed each of the texts.
func (ws Workspace) Expect(r testbed.Result, code int, texts ...string) {
	ws.T.Helper()
	if r.Code != code || !containsAll(r.Stdout+r.Stderr, texts) {
		ws.T.Fatalf("want exit %d and %q, got exit %d:\n%s%s", code, texts, r.Code, r.Stdout, r.Stderr)
	}
}

// ExpectSubtask fails the test unless a subtask is in a state, and its block, last failure or result has each of the
// texts.
func (ws Workspace) ExpectSubtask(task string, state mission.State, texts ...string) *mission.Subtask {
	ws.T.Helper()
	sub := ws.Subtask(task)
	if sub == nil || sub.State != state || !containsAll(sub.Block+sub.LastFailure+sub.Result, texts) {
		file := MissionFile(string(mission.ParseRef(task).Mission))
		ws.T.Fatalf("want %s %s with %q:\n%s", task, state, texts, ws.Read(file))
	}
	return sub
}

// AwaitSubtask waits until a subtask exists and is in a state, and that is committed.
func (ws Workspace) AwaitSubtask(task string, state mission.State) *mission.Subtask {
	ws.T.Helper()
	var sub *mission.Subtask
	testbed.Eventually(ws.T, fmt.Sprint(task, " to be ", state), func() bool {
		sub = ws.Subtask(task)
		return sub != nil && sub.State == state
	})
	ws.awaitTransaction()
	return sub
}

// AwaitCommit waits until the newest commit has a subject. No commit may follow it unasked, or the wait can miss it.
func (ws Workspace) AwaitCommit(subject string) {
	ws.T.Helper()
	testbed.Eventually(ws.T, "the commit "+subject, func() bool { return ws.Git("log", "-1", "--format=%s") == subject })
	ws.awaitTransaction()
}

// AwaitInLog waits until each subject is that of some commit, in any order.
func (ws Workspace) AwaitInLog(subjects ...string) {
	ws.T.Helper()
	for _, subject := range subjects {
		testbed.Eventually(ws.T, "the commit "+subject, func() bool { return slices.Contains(ws.Subjects(), subject) })
	}
	ws.awaitTransaction()
}

// awaitTransaction waits for the end of the transaction that is under way, if any. A commit shows first in the files
// and then in the branch, and it holds git's index lock and its temporary files for a while after that.
func (ws Workspace) awaitTransaction() {
	ws.T.Helper()
	repo, err := gitrepo.Enclosing(ws.Root)
	testbed.Must(ws.T, err)
	defer repo.Close()
	// Repo.Lock would also recover from a crash, which is for the program under test to do.
	lock := flock.New(filepath.Join(repo.PrivateDir(), "write.flock"), flock.SetFlag(os.O_RDONLY))
	testbed.Eventually(ws.T, "the write lock to be free", func() bool {
		free, err := lock.TryRLock()
		if errors.Is(err, os.ErrNotExist) { // nothing has written here
			return true
		}
		testbed.Must(ws.T, err)
		return free
	})
	testbed.Must(ws.T, lock.Unlock())
}

// AwaitOutput runs a mision command again and again until it prints each of the texts.
func (ws Workspace) AwaitOutput(command string, texts ...string) {
	ws.T.Helper()
	var last testbed.Result
	defer func() {
		if ws.T.Failed() {
			ws.T.Logf("mision %s printed:\n%s%s", command, last.Stdout, last.Stderr)
		}
	}()
	testbed.Eventually(ws.T, fmt.Sprintf("%q to print %q", command, texts), func() bool {
		last = ws.Try("mision", strings.Fields(command)...)
		return containsAll(last.Stdout+last.Stderr, texts)
	})
}

// A Daemon is a running "mision serve".
type Daemon struct {
	*Process
	URL string
}

// Serve starts a daemon on a free port, and waits until it listens.
func (ws Workspace) Serve(args ...string) Daemon {
	ws.T.Helper()
	return ws.ServeWith(nil, args...)
}

// ServeWith is Serve with env added to the daemon's environment.
func (ws Workspace) ServeWith(env []string, args ...string) Daemon {
	ws.T.Helper()
	p := Start(ws.Dir, env, append([]string{"mision", "serve", "--listen=127.0.0.1:0"}, args...)...)
	return Daemon{p, p.AwaitMatch(`(http://[\d.:]+)/healthz`)[1]}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

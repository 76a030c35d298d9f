//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// A storedWorkspace is a workspace that an earlier mision wrote, kept in a folder of testdata.
type storedWorkspace struct {
	folder string
	// tip is the id of its last commit, which no change to its history would keep.
	tip string
	// trusted says that its answers were recorded after "mision trust".
	trusted bool
	// continueWork does the work that it left open, and checks the outcome.
	continueWork func(*testing.T, e2e.Workspace)
}

var (
	format1 = storedWorkspace{
		folder: "format1", tip: "44bb59919dd83bcf6f371627f5310f72772f0d70", continueWork: continueFormat1,
	}
	mergesAndChecklists = storedWorkspace{
		folder: "merges-and-checklists", tip: "caae237e764f73cc1f3cb2f6fbef18f043d788c8", trusted: true,
		continueWork: continueMergesAndChecklists,
	}
	storedWorkspaces = []storedWorkspace{format1, mergesAndChecklists}
)

func (s storedWorkspace) file(name string) string { return filepath.Join("testdata", s.folder, name) }

// restore checks the workspace out as on a new machine: with no cache, and nothing trusted.
func (s storedWorkspace) restore(t *testing.T) e2e.Workspace {
	t.Helper()
	history, err := filepath.Abs(s.file("history.fi"))
	testbed.Must(t, err)
	code, ws := testbed.NewRepo(t), e2e.In(testbed.NewDir(t).Sub("misiones"))
	code.Run("sh", "-c", `git fast-import --quiet <"$0"`, history)
	code.Git("reset", "--quiet", "--hard")
	code.Git("worktree", "add", "--quiet", ws.Root, "misiones")
	if tip := ws.Head(); tip != s.tip {
		t.Fatalf("the history ends in %s: restore it, as it stands for what users have stored", tip)
	}
	return ws
}

// forEachStoredWorkspace runs a test on a fresh copy of each.
func forEachStoredWorkspace(t *testing.T, test func(*testing.T, storedWorkspace, e2e.Workspace)) {
	t.Helper()
	for _, stored := range storedWorkspaces {
		t.Run(stored.folder, func(t *testing.T) {
			t.Parallel()
			test(t, stored, stored.restore(t))
		})
	}
}

// jsonLosses lists what a JSON value had and no longer has. An object may have gained fields.
func jsonLosses(at string, was, is json.RawMessage) (losses []string) {
	var wasObject, isObject map[string]json.RawMessage
	var wasList, isList []json.RawMessage
	var wasText, isText string
	var wasNumber, isNumber float64
	switch {
	case len(is) == 0 || was[0] == 'n' || is[0] == 'n': // null would decode as anything
	case json.Unmarshal(was, &wasObject) == nil && json.Unmarshal(is, &isObject) == nil:
		for key, value := range wasObject {
			losses = append(losses, jsonLosses(at+"."+key, value, isObject[key])...)
		}
		return losses
	case json.Unmarshal(was, &wasList) == nil && json.Unmarshal(is, &isList) == nil && len(wasList) == len(isList):
		for i, item := range wasList {
			losses = append(losses, jsonLosses(fmt.Sprintf("%s[%d]", at, i), item, isList[i])...)
		}
		return losses
	case json.Unmarshal(was, &wasText) == nil && json.Unmarshal(is, &isText) == nil && wasText == isText,
		json.Unmarshal(was, &wasNumber) == nil && json.Unmarshal(is, &isNumber) == nil && math.Abs(wasNumber-isNumber) < 1e-9:
		return nil
	}
	if string(was) == string(is) {
		return nil
	}
	return []string{fmt.Sprintf("%s was %.300s, and is %.300s", at, was, cmp.Or(string(is), "missing"))}
}

func TestAStoredWorkspaceGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	forEachStoredWorkspace(t, func(t *testing.T, stored storedWorkspace, ws e2e.Workspace) {
		answers, err := txtar.ParseFile(stored.file("answers.txtar"))
		testbed.Must(t, err)
		if len(answers.Files) == 0 {
			t.Fatal("there are no answers")
		}
		if stored.trusted {
			ws.Run("mision", "trust", "--yes")
		}
		for _, answer := range answers.Files {
			got := ws.Run("mision", append(strings.Fields(answer.Name), "--json")...)
			for _, loss := range jsonLosses("", answer.Data, json.RawMessage(got)) {
				t.Errorf("mision %s: %s", answer.Name, loss)
			}
		}
	})
}

func TestAStoredWorkspaceIsLeftAsItIsAndWorkGoesOn(t *testing.T) {
	t.Parallel()
	forEachStoredWorkspace(t, func(t *testing.T, stored storedWorkspace, ws e2e.Workspace) {
		refs := ws.Git("for-each-ref")
		ws.Run("mision", "trust", "--yes")
		ws.Run("mision", "reconcile")
		if made, changed := ws.Subjects(stored.tip+".."), ws.Git("status", "--porcelain"); len(made) > 0 || changed != "" {
			t.Fatalf("opening it committed %q, and changed %q", made, changed)
		}
		if after := ws.Git("for-each-ref"); after != refs {
			t.Fatalf("opening it changed the refs from\n%s\nto\n%s", refs, after)
		}

		stored.continueWork(t, ws)
		ws.Run("mision", "audit")
		ws.ExpectIntact()
	})
}

func continueFormat1(t *testing.T, ws e2e.Workspace) {
	ws.Run("mision", "task", "unblock", "billing/export")
	ws.Run("mision", "task", "done", "billing/export", "--result", "Done.", "--as", "rocket")
	if file := ws.Read(e2e.MissionFile("team/billing")); !strings.Contains(file, "result: Done.\n") ||
		!strings.Contains(file,
			"attempt: 2\n") {
		t.Fatalf("it lost its language or its count:\n%s", file)
	}
	ws.Run("mision", "unblock", "mudanza")
	ws.Run("mision", "task", "done", "mudanza/embalar", "--result", "Hecho.")
	if file := ws.Read(e2e.MissionFile("mudanza")); !strings.HasPrefix(file, "\ufeff---\r\nNombre: ") ||
		strings.Count(file, "\n") != strings.Count(file, "\r\n") ||
		!strings.Contains(file, "Estado: completada") {
		t.Fatalf("%q", file)
	}
	// Its workflow and its agent are the user's own, and it depends on a mission in the archive.
	ws.Run("mision", "approve", "folleto")
	if ready := e2e.JSON[[]state.Task](ws, "ready", "--agent", "babel"); len(ready) != 1 ||
		ready[0].Mission != "folleto" {
		t.Fatalf("%+v", ready)
	}
	ws.Run("mision", "rework", "login", "Falta la salida")
	if m := ws.Show("login"); m.State != mission.InProgress || m.Work != ws.Git("rev-parse", "mision/login") {
		t.Fatalf("%+v", m)
	}
}

func continueMergesAndChecklists(t *testing.T, ws e2e.Workspace) {
	// The key is found in the history, as this machine has never seen the request.
	head, daemon := ws.Head(), ws.Serve()
	api := newClient(ws, daemon)
	again := api.call("POST missions", `{"nombre":"Count the visitors"}`, "Idempotency-Key", "order-17")
	again.want(201, `"id":"count-the-visitors-jyae"`)
	api.call("POST missions", `{"nombre":"Another"}`, "Idempotency-Key", "order-17").problem(422, "another request")
	daemon.Stop()
	if again.header.Get("Idempotent-Replayed") != "true" || ws.Head() != head {
		t.Fatalf("the request was not replayed: %v, with the commits %q", again.header, ws.Subjects(head+".."))
	}

	// The stored "checkbox" keys still tie the items to their subtasks, in both directions.
	launch := e2e.MissionFile("launch")
	ws.Edit(launch, "- [ ]* T004", "- [x]* T004")
	ws.Edit(launch, "- [/] Write to the list", "- [/] Write to the whole list")
	ws.Run("mision", "reconcile")
	ws.ExpectSubtask("launch/t004-order-a-cake-for-ana", mission.Completed)
	ws.Run("mision", "task", "done", "launch/write-to-the-list", "--result", "Sent.")
	if file := ws.Read(launch); !strings.Contains(file, "- [x] Write to the whole list\n") ||
		len(ws.Show("launch").Subtasks) != 9 {
		t.Fatalf("the list and its subtasks are out of step:\n%s", file)
	}

	// One is merged under the general settings, and the other squashed into another base under its repository's.
	base, release := ws.Git("rev-parse", "main"), ws.Git("rev-parse", "release")
	work := ws.Git("rev-parse", "mision/farewell")
	ws.Expect(ws.Try("mision", "merge", "farewell", "manual"), 0, "it passed tests")
	if parents := ws.Git("log", "-1", "--format=%P", "main"); parents != base+" "+work {
		t.Errorf("the parents of main are %s, want %s and %s", parents, base, work)
	}
	if parents := ws.Git("log", "-1", "--format=%P", "release"); parents != release {
		t.Errorf("the parents of release are %s, want only %s", parents, release)
	}
	if manual := ws.Git("show", "release:MANUAL.md"); manual != "Run greet.sh." {
		t.Errorf("the manual on release is %q", manual)
	}
	for _, id := range []string{"farewell", "manual"} {
		if ws.Show(id).MergedAt.IsZero() {
			t.Errorf("the merge of %s is not on record", id)
		}
	}
}

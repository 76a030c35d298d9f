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

// format1Tip is the id of the fixture's last commit, which no change to its history would keep.
const format1Tip = "44bb59919dd83bcf6f371627f5310f72772f0d70"

// restoreFormat1 restores a workspace that an earlier mision wrote, as on a new machine: with no cache, and nothing trusted.
func restoreFormat1(t *testing.T) e2e.Workspace {
	t.Helper()
	history, err := filepath.Abs("testdata/format1/history.fi")
	testbed.Must(t, err)
	code, ws := testbed.NewRepo(t), e2e.In(testbed.NewDir(t).Sub("misiones"))
	code.Run("sh", "-c", `git fast-import --quiet <"$0"`, history)
	code.Git("reset", "--quiet", "--hard")
	code.Git("worktree", "add", "--quiet", ws.Root, "misiones")
	if tip := ws.Git("rev-parse", "HEAD"); tip != format1Tip {
		t.Fatalf("the history ends in %s: restore it, as it stands for what users have stored", tip)
	}
	return ws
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

func TestAFormat1WorkspaceGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	ws := restoreFormat1(t)
	answers, err := txtar.ParseFile("testdata/format1/answers.txtar")
	testbed.Must(t, err)
	if len(answers.Files) == 0 {
		t.Fatal("there are no answers")
	}
	for _, answer := range answers.Files {
		got := ws.Run("mision", append(strings.Fields(answer.Name), "--json")...)
		for _, loss := range jsonLosses("", answer.Data, json.RawMessage(got)) {
			t.Errorf("mision %s: %s", answer.Name, loss)
		}
	}
}

func TestAFormat1WorkspaceIsLeftAsItIsAndWorkGoesOn(t *testing.T) {
	t.Parallel()
	ws := restoreFormat1(t)
	ws.Run("mision", "trust", "--yes")
	ws.Run("mision", "reconcile")
	if made, changed := ws.Subjects(format1Tip+".."), ws.Git("status", "--porcelain"); len(made) > 0 || changed != "" {
		t.Fatalf("opening it committed %q, and changed %q", made, changed)
	}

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
	ws.Run("mision", "audit")
	ws.ExpectIntact()
}

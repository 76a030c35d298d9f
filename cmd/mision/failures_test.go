//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

func TestTheSyncBacksOffAndRecoversByItself(t *testing.T) {
	t.Parallel()
	ws, outside := e2e.NewWorkspace(t), testbed.NewDir(t)
	other := e2e.In(addRemote(ws))
	outside.Write("down", "")
	outside.Write("tries", "")
	outside.Write("upload-pack",
		fmt.Sprintf("#!/bin/sh\necho >> %[1]s/tries\n[ ! -e %[1]s/down ] && exec git upload-pack \"$@\"\n", outside.Root))
	ws.Git("config", "remote.origin.uploadpack", outside.Path("upload-pack"))
	started := time.Now()
	d := ws.Serve()
	d.Await("cannot reach origin")

	// Commits are no reason to try sooner. Only the least time is checked, which a slow machine cannot fail.
	for i := range 4 {
		ws.Run("mision", "new", fmt.Sprint("Offline ", i))
	}
	testbed.Eventually(t, "the fourth try", func() bool { return len(outside.Read("tries")) >= 4 })
	if took := time.Since(started); took < (750+1500+3000)*time.Millisecond*2/3 { // jitter takes up to a third
		t.Errorf("four tries took only %s", took)
	}
	ws.Expect(ws.Try("mision", "status"), 0, "out-of-sync")

	testbed.Must(t, os.Remove(outside.Path("down")))
	d.Await("in step with the remote again")
	awaitPushed(other, ws.Git("log", "-1", "--format=%s"))
	if status := ws.Run("mision", "status"); strings.Contains(status, "out-of-sync") || strings.Count(d.Output(),
		"cannot reach") != 1 {
		t.Errorf("the alert stayed, or was logged more than once:\n%s", status)
	}
	d.Stop()
}

// tryUnprivileged runs mision subject to file permissions. Under root, it drops the capabilities that override them.
func tryUnprivileged(ws e2e.Workspace, args ...string) testbed.Result {
	if os.Geteuid() != 0 {
		return ws.Try("mision", args...)
	}
	wrapped := []string{"--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"}
	if ws.Try("setpriv", append(wrapped, "true")...).Code != 0 {
		ws.T.Skip("skipped, as root cannot drop its rights here")
	}
	return ws.Try("setpriv", append(append(wrapped, "mision"), args...)...)
}

func TestAReadOnlyFolderLosesNothingAndStopsNoOther(t *testing.T) {
	for _, folder := range []string{
		"control-mision/proyectos/m", "control-mision/proyectos/m/mensajes", ".git", ".git/objects",
		".git/refs/heads", ".git/mision",
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			ws := e2e.NewWorkspace(t)
			ws.Write(e2e.MissionFile("m"), "---\nnombre: M\nestado: en_progreso\nsubtareas: [{id: a, tipo: codigo}]\n---\n")
			ws.Run("mision", "reconcile")
			ws.Run("chmod", "-R", "a-w", folder)
			defer ws.Run("chmod", "-R", "u+w", folder)
			head, before := ws.Head(), ws.Read(e2e.MissionFile("m"))

			block := []string{"task", "block", "m/a", "--reason=No access"}
			ws.Expect(tryUnprivileged(ws, block...), 4, "writable")
			ws.Expect(tryUnprivileged(ws, "list"), 0, "en_progreso")
			if ws.Head() != head || ws.Read(e2e.MissionFile("m")) != before {
				t.Fatal("the refused command changed something")
			}
			if !strings.HasPrefix(folder, ".git") {
				ws.Expect(tryUnprivileged(ws, "new", "Other"), 0, "")
			}

			ws.Run("chmod", "-R", "u+w", folder)
			ws.Expect(tryUnprivileged(ws, block...), 0, "")
			expectCommittedOnce(ws, []string{"m/a: pendiente → bloqueada"})
			if status := ws.Git("status", "--porcelain"); status != "" {
				t.Error(status)
			}
			ws.ExpectIntact()
		})
	}
}

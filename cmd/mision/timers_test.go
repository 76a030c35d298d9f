//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/dev/testbed/e2e"
)

// The daemon polls once an hour here, so only its timers can wake it.
func TestTimersWakeTheDaemonAndTheWatchFollows(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	ws.Edit("control-mision/config.yaml", "attempt: 1h", "attempt: 500ms")
	ws.Edit("control-mision/config.yaml", "retries: 2", "retries: 0")
	ws.Write(e2e.MissionFile("m"), "---\nnombre: M\nestado: en_progreso\nsubtareas: [{id: a, tipo: codigo}]\n---\n")
	ws.Run("mision", "reconcile")
	watch := e2e.Start(ws.Dir, nil, "mision", "status", "--watch")
	watch.Await("next m/a")
	if strings.Contains(watch.Output(), "escalated") {
		t.Fatal(watch.Output())
	}
	d := ws.Serve()
	ws.Run("mision", "task", "start", "m/a", "--as", "rocket")
	ws.AwaitCommit("m/a: escalate to ana")
	watch.AwaitMatch("escalated +m/a: it waits for ana")
	if code := watch.StopWith(syscall.SIGINT); code != 0 {
		t.Fatalf("Ctrl-C ended the watch with exit %d", code)
	}
	d.Stop()
}

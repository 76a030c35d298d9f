//go:build unix

package main

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/dev/testbed"
)

// The daemon polls once an hour here, so only its timers can wake it.
func TestTimersWakeTheDaemonAndTheWatchFollows(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.Edit("control-mision/config.yaml", "attempt: 1h", "attempt: 500ms")
	s.Edit("control-mision/config.yaml", "retries: 2", "retries: 0")
	s.Write(missionFile("m"), "---\nnombre: M\nestado: en_progreso\nsubtareas: [{id: a, tipo: codigo}]\n---\n")
	s.Run("mision", "reconcile")
	watch := &server{t: t, cmd: exec.CommandContext(t.Context(), "mision", "status", "--watch")}
	watch.cmd.Dir, watch.cmd.Stdout, watch.cmd.Stderr = s.Root, watch, watch
	testbed.Must(t, watch.cmd.Start())
	watch.await("next m/a")
	if strings.Contains(watch.log(), "escalated") {
		t.Fatal(watch.log())
	}
	d := s.serve()
	s.Run("mision", "task", "start", "m/a", "--as", "rocket")
	s.awaitCommit("m/a: escalate to ana")
	watch.await("escalated +m/a: it waits for ana")
	testbed.Must(t, watch.cmd.Process.Signal(syscall.SIGINT))
	testbed.Must(t, watch.cmd.Wait())
	d.stop()
}

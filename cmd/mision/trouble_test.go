//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
)

func TestTheSyncBacksOffAndRecoversByItself(t *testing.T) {
	t.Parallel()
	s, outside := newSpace(t), testbed.NewDir(t)
	other := space{s.withRemote()}
	outside.Write("down", "")
	outside.Write("tries", "")
	outside.Write("upload-pack",
		fmt.Sprintf("#!/bin/sh\necho >> %[1]s/tries\n[ ! -e %[1]s/down ] && exec git upload-pack \"$@\"\n", outside.Root))
	s.Git("config", "remote.origin.uploadpack", outside.Path("upload-pack"))
	started := time.Now()
	d := s.serve()
	d.await("cannot reach origin")

	// Commits are no reason to try sooner. Only the least time is checked, which a slow machine cannot fail.
	for i := range 4 {
		s.Run("mision", "new", fmt.Sprint("Offline ", i))
	}
	testbed.Eventually(t, "the fourth try", func() bool { return len(outside.Read("tries")) >= 4 })
	if took := time.Since(started); took < (750+1500+3000)*time.Millisecond {
		t.Errorf("four tries took only %s", took)
	}
	s.expect(s.Try("mision", "status"), 0, "out-of-sync")

	testbed.Must(t, os.Remove(outside.Path("down")))
	d.await("in step with the remote again")
	other.awaitPushed(s.Git("log", "-1", "--format=%s"))
	if status := s.Run("mision", "status"); strings.Contains(status, "out-of-sync") || strings.Count(d.log(),
		"cannot reach") != 1 {
		t.Errorf("the alert stayed, or was logged more than once:\n%s", status)
	}
	d.stop()
}

// restricted runs mision so that permissions hold for it. Root keeps its files, and loses the right to override them.
func (s space) restricted(args ...string) testbed.Result {
	if os.Geteuid() != 0 {
		return s.Try("mision", args...)
	}
	wrapped := []string{"--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"}
	if s.Try("setpriv", append(wrapped, "true")...).Code != 0 {
		s.T.Skip("skipped, as root cannot drop its rights here")
	}
	return s.Try("setpriv", append(append(wrapped, "mision"), args...)...)
}

func TestAReadOnlyFolderLosesNothingAndStopsNoOther(t *testing.T) {
	for _, folder := range []string{
		"control-mision/proyectos/m", "control-mision/proyectos/m/mensajes", ".git", ".git/objects",
		".git/refs/heads", ".git/mision",
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			s := newSpace(t)
			s.Write(missionFile("m"), "---\nnombre: M\nestado: en_progreso\nsubtareas: [{id: a, tipo: codigo}]\n---\n")
			s.Run("mision", "reconcile")
			s.Run("chmod", "-R", "a-w", folder)
			defer s.Run("chmod", "-R", "u+w", folder)
			head, before := s.head(), s.Read(missionFile("m"))

			block := []string{"task", "block", "m/a", "--reason=No access"}
			s.expect(s.restricted(block...), 4, "writable")
			s.expect(s.restricted("list"), 0, "en_progreso")
			if s.head() != head || s.Read(missionFile("m")) != before {
				t.Fatal("the refused command changed something")
			}
			if !strings.HasPrefix(folder, ".git") {
				s.expect(s.restricted("new", "Other"), 0, "")
			}

			s.Run("chmod", "-R", "u+w", folder)
			s.expect(s.restricted(block...), 0, "")
			s.expectOnce([]string{"m/a: pendiente → bloqueada"})
			if status := s.Git("status", "--porcelain"); status != "" {
				t.Error(status)
			}
			s.Sound()
		})
	}
}

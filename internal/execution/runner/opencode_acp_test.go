//go:build unix

package runner

import (
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// A logWatcher is a run's log that calls a function for each line.
type logWatcher func(line string)

func (watch logWatcher) Write(line []byte) (int, error) {
	watch(string(line))
	return len(line), nil
}

// The machine gives opencode no time for longer than its server keeps an idle connection, just as it asks for permission.
func TestOpenCodeGetsItsPermissionAfterAStall(t *testing.T) {
	const stall = 7 * time.Second
	for _, s := range subjects {
		if s.kind != partner.ACP || s.Kind != partner.OpenCode || !s.enter(t) {
			continue
		}
		tr := s.trial(t, model.Turns(s.Write("uno.txt", "1"), s.Write("dos.txt", "2"), model.Say("Hecho.")))
		var pid int
		freeze := sync.OnceValue(func() error {
			time.AfterFunc(stall, func() { _ = syscall.Kill(pid, syscall.SIGCONT) }) // or the run times out
			return syscall.Kill(pid, syscall.SIGSTOP)
		})
		frozen := false
		tr.Started = func(id int) { pid = id }
		tr.Log = logWatcher(func(line string) {
			if strings.Contains(line, "/dos.txt") {
				frozen = freeze() == nil
			}
		})
		tr.succeeds()
		wantEqual(t, "having been frozen", frozen, true)
		wantEqual(t, "the file", tr.dir.Read("dos.txt"), "2")
	}
}

package control

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"control-mision/internal/mission"
)

// RunsDir has a folder for each run on this machine, with its claim and its log.
func (c *Control) RunsDir() string { return filepath.Join(c.ws.PrivateDir(), "runs") }

// RunLock is held by the process that looks after a run, and so is free if that process has died.
func (c *Control) RunLock(run string) *flock.Flock {
	return flock.New(filepath.Join(c.RunsDir(), run, "owner.flock"), flock.SetPermissions(0o666))
}

// RunIsLive reports whether a process on this machine is looking after a run.
func (c *Control) RunIsLive(run string) bool {
	probe := flock.New(c.RunLock(run).Path(), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Unlock() // closing the file releases it in any case
	return !free && err == nil
}

// RunLogPath is where a run's output goes.
func (c *Control) RunLogPath(run string) string { return filepath.Join(c.RunsDir(), run, "log") }

// RunOf returns the id of a subtask's last run, whose log is on this machine.
func (c *Control) RunOf(s *Survey, task string) (string, error) {
	ref := mission.ParseRef(task)
	it, err := s.readable(string(ref.Mission))
	if err != nil {
		return "", err
	}
	sub, err := findSubtask(it.Current, ref.Subtask)
	if err != nil {
		return "", err
	}
	if !mission.ID(sub.Run).Valid() {
		return "", mission.Refuse(`"mision why `+task+`" says what it waits for`, "%s has had no run", task)
	}
	if _, err := os.Stat(c.RunLogPath(sub.Run)); err != nil {
		return "", mission.Refuse("look on the machine that ran it; logs are kept for 30 days", "the log of the run %s is not here", sub.Run)
	}
	return sub.Run, nil
}

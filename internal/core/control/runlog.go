package control

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// RunsDir has a folder for each run on this machine, with its claim and its log.
func (c *Control) RunsDir() string { return filepath.Join(c.ws.PrivateDir(), "runs") }

// WorkedDir is RunsDir for the runs that this machine does as a worker. One clone may be on both sides of a run.
func (c *Control) WorkedDir() string { return filepath.Join(c.ws.PrivateDir(), "worked") }

// RunLock is held by the process that looks after a run's folder, and so is free if that process has died.
func RunLock(folder string) *flock.Flock {
	return flock.New(filepath.Join(folder, "owner.flock"), flock.SetPermissions(0o666))
}

// RunLog is where a run's output goes.
func RunLog(folder string) string { return filepath.Join(folder, "log") }

func hasRun(parent, run string) bool {
	_, err := os.Stat(RunLog(filepath.Join(parent, run)))
	return err == nil
}

// RunIsLive reports whether a process on this machine is looking after a run.
func (c *Control) RunIsLive(run string) bool {
	return isHeld(filepath.Join(c.RunsDir(), run)) || isHeld(filepath.Join(c.WorkedDir(), run))
}

func isHeld(folder string) bool {
	probe := flock.New(RunLock(folder).Path(), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Unlock() // closing the file releases it in any case
	return !free && err == nil
}

// RunLogPath is the fullest log that this machine has of a run: the worker's has its output, and the other only its steps.
func (c *Control) RunLogPath(run string) string {
	if hasRun(c.WorkedDir(), run) {
		return RunLog(filepath.Join(c.WorkedDir(), run))
	}
	return RunLog(filepath.Join(c.RunsDir(), run))
}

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
		return "", mission.Refuse("look on the machine that ran it; logs are kept for 30 days",
			"the log of the run %s is not here", sub.Run)
	}
	return sub.Run, nil
}

// orphanReasons explain a subtask whose run was started here by a process that has died.
func (c *Control) orphanReasons(s *Survey, sub *mission.Subtask) []Reason {
	if !sub.Running() || s.Config.Executor != config.Local || !hasRun(c.RunsDir(), sub.Run) || c.RunIsLive(sub.Run) {
		return nil
	}
	return []Reason{reason(sub.ID, "orphaned", "the mision that looked after its run has stopped",
		`"mision run" or "mision serve" saves its work, and goes on`)}
}

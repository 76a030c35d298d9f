package localdata

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// RunsDir has a folder for each run on this machine, with its claim and its log.
func (d Dir) RunsDir() string { return d.Path("runs") }

// WorkedDir is RunsDir for the runs that this machine does as a worker. One clone may be on both sides of a run.
func (d Dir) WorkedDir() string { return d.Path("worked") }

// RunLock is held by the process that looks after a run's folder, and so is free if that process has died.
func RunLock(folder string) *flock.Flock {
	return flock.New(filepath.Join(folder, "owner.flock"), flock.SetPermissions(0o666))
}

// RunLog is where a run's output goes.
func RunLog(folder string) string { return filepath.Join(folder, "log") }

// HasRun reports whether a folder of runs has a run's log.
func HasRun(parent, run string) bool {
	_, err := os.Stat(RunLog(filepath.Join(parent, run)))
	return err == nil
}

// RunIsLive reports whether a process on this machine is looking after a run.
func (d Dir) RunIsLive(run string) bool {
	return isHeld(filepath.Join(d.RunsDir(), run)) || isHeld(filepath.Join(d.WorkedDir(), run))
}

func isHeld(folder string) bool {
	probe := flock.New(RunLock(folder).Path(), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Unlock() // closing the file releases it in any case
	return !free && err == nil
}

// RunLogPath is the path of the fullest log that this machine has of a run. A worker's has the output, and a
// dispatcher's only the steps.
func (d Dir) RunLogPath(run string) string {
	if HasRun(d.WorkedDir(), run) {
		return RunLog(filepath.Join(d.WorkedDir(), run))
	}
	return RunLog(filepath.Join(d.RunsDir(), run))
}

// RunIsRemote reports whether a run passes between machines: this one sent it to the workers, or is its worker.
func (d Dir) RunIsRemote(run string) bool {
	_, sent := d.Progress(run).Read()
	return sent || HasRun(d.WorkedDir(), run)
}

// A Progress is where an attempt is. With no worker, it is in its queue.
type Progress struct {
	Worker string `json:"worker,omitempty"`
	// Step is a few fixed words, and never a run's output.
	Step string `json:"step,omitempty"`
}

// Progress is the last news of a run that this machine has sent to the workers.
func (d Dir) Progress(run string) Note[Progress] {
	return Note[Progress]{filepath.Join(d.RunsDir(), run, "progress.json")}
}

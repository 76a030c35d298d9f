package localrun

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/localdata"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/runlog"
	"control-mision/internal/service/cluster"
)

// A Dir is a run's directory under .git/mision. Its claim file is there until the run's result is recorded, and the
// process that looks after the run holds its lock.
type Dir struct {
	dirState
	path string
	lock *flock.Flock
}

// dirState is what the claim file holds, for another process to take the run over.
type dirState struct {
	coderepo.Claim
	// TempDir holds the run's scratch files.
	TempDir string `json:"folder"`
	// Checkout is the path of the work folder that the run was lent, if any.
	Checkout string `json:"checkout,omitempty"`
	// Conversation names the agent's conversation, if it has one.
	Conversation string `json:"conversation,omitempty"`
	// Request is set for a run that passes between machines, on both of them.
	Request *cluster.WorkRequest `json:"order,omitempty"`
}

func (d *Dir) claimPath() string  { return filepath.Join(d.path, "claim.json") }
func (d *Dir) recordPath() string { return filepath.Join(d.path, "record.json") }
func (d *Dir) pidPath() string    { return filepath.Join(d.path, "pid") }
func (d *Dir) scratch() string    { return filepath.Join(d.TempDir, "scratch") }

// NewDir makes and locks a run's directory. A worker that checks its own work again finds it there, and adds to its log.
func NewDir(parent string, claim coderepo.Claim, request *cluster.WorkRequest) (*Dir, error) {
	d, err := lockLog(parent, claim)
	if err != nil {
		return nil, err
	}
	d.Request = request
	if err := d.createFiles(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// lockLog makes and locks a run's directory with no claim file, so that it is never taken for an orphan.
func lockLog(parent string, claim coderepo.Claim) (*Dir, error) {
	d := &Dir{path: filepath.Join(parent, claim.Run), dirState: dirState{Claim: claim}}
	if err := os.MkdirAll(d.path, 0o777); err != nil {
		return nil, err
	}
	// A reader takes the lock for an instant, to see whether it is free.
	d.lock = localdata.RunLock(d.path)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if _, err := d.lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock the run %s: %w", claim.Run, err)
	}
	return d, nil
}

func (d *Dir) createFiles() (err error) {
	parent := filepath.Join(workdir.CacheDir(), "runs")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	d.TempDir, err = os.MkdirTemp(parent, d.Claim.Run+"-")
	if err != nil {
		return err
	}
	log, err := d.openLog()
	if err != nil {
		return err
	}
	if err := log.Close(); err != nil {
		return err
	}
	if err := os.Mkdir(d.scratch(), 0o700); err != nil {
		return err
	}
	return d.writeClaim()
}

func (d *Dir) writeClaim() error {
	return writeJSON(d.claimPath(), d.dirState)
}

// Record returns the record of a run that ended, and whose result could not be recorded then.
func (d *Dir) Record() (*coderepo.RunRecord, bool) {
	return readJSON[*coderepo.RunRecord](d.recordPath())
}

func (d *Dir) openLog() (*os.File, error) {
	return os.OpenFile(localdata.RunLog(d.path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// Logf adds a line of mision's own to the log. A log that fails must not fail the work.
func (d *Dir) Logf(format string, args ...any) {
	log, err := d.openLog()
	if err != nil {
		return
	}
	defer log.Close()
	_, _ = fmt.Fprintf(log, runlog.StepMark+format+"\n", args...)
}

// A logWriter adds to a run's log, and keeps no file open. Like Logf, it drops what cannot be written.
type logWriter struct{ dir *Dir }

func (w logWriter) Write(data []byte) (int, error) {
	if log, err := w.dir.openLog(); err == nil {
		defer log.Close()
		_, _ = log.Write(data)
	}
	return len(data), nil
}

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".draft", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".draft", path)
}

func readJSON[T any](path string) (value T, ok bool) {
	data, err := os.ReadFile(path)
	return value, err == nil && json.Unmarshal(data, &value) == nil
}

// Close ends a run whose result is recorded. Only its log stays.
func (d *Dir) Close() {
	if d.TempDir != "" {
		_ = checkout.RemoveAll(d.TempDir) // it has nothing but prompts and settings
	}
	// If these stay, recording the result again does nothing.
	_ = os.Remove(d.claimPath())
	_ = os.Remove(d.recordPath())
	d.Unlock()
}

// Unlock leaves the run as an orphan, unless it is closed.
func (d *Dir) Unlock() { _ = d.lock.Unlock() }

// Remove deletes the directory of a run that never started.
func (d *Dir) Remove() {
	d.Close()
	os.RemoveAll(d.path)
}

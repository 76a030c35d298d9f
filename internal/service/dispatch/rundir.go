package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/core/control"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/workdir"
)

// A runDir is this machine's memory of a run. Its claim file is there until the run is settled.
type runDir struct {
	path  string
	lock  *flock.Flock
	claim control.Claim
	// order is set for a run that passes between machines, on both of them.
	order *Order
	// folder holds the run's scratch files.
	folder string
	// checkout is the path of the pool's folder that the run was lent, if any.
	checkout string
}

type claimFile struct {
	control.Claim
	Folder   string `json:"folder"`
	Checkout string `json:"checkout,omitempty"`
	Order    *Order `json:"order,omitempty"`
}

func (r *runDir) claimPath() string  { return filepath.Join(r.path, "claim.json") }
func (r *runDir) recordPath() string { return filepath.Join(r.path, "record.json") }
func (r *runDir) scratch() string    { return filepath.Join(r.folder, "scratch") }

// newRunDir makes a run's folder under a parent. A worker that checks its own work again finds the folder there, and adds to its log.
func newRunDir(parent string, claim control.Claim, order *Order) (*runDir, error) {
	r := &runDir{path: filepath.Join(parent, claim.Run), claim: claim, order: order}
	if err := os.MkdirAll(r.path, 0o777); err != nil {
		return nil, err
	}
	// A reader takes the lock for an instant, to see whether it is free.
	r.lock = control.RunLock(r.path)
	brief, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if _, err := r.lock.TryLockContext(brief, time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock the run %s: %w", claim.Run, err)
	}
	if err := r.furnish(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *runDir) furnish() (err error) {
	parent := filepath.Join(workdir.CacheDir(), "runs")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	r.folder, err = os.MkdirTemp(parent, r.claim.Run+"-")
	if err != nil {
		return err
	}
	log, err := r.openLog()
	if err != nil {
		return err
	}
	return errors.Join(log.Close(), os.Mkdir(r.scratch(), 0o700), r.writeClaim())
}

func (r *runDir) writeClaim() error {
	return writeJSON(r.claimPath(), claimFile{Claim: r.claim, Folder: r.folder, Checkout: r.checkout, Order: r.order})
}

func (r *runDir) openLog() (*os.File, error) {
	return os.OpenFile(control.RunLog(r.path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// note adds a line of mision's own to the log. A log that fails must not fail the work.
func (r *runDir) note(format string, args ...any) {
	if log, err := r.openLog(); err == nil {
		defer log.Close()
		_, _ = fmt.Fprintf(log, "== "+format+"\n", args...)
	}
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

// close ends a run that is settled. Only its log stays.
func (r *runDir) close() {
	if r.folder != "" {
		_ = checkout.RemoveAll(r.folder) // it has nothing but prompts and settings
	}
	_, _ = os.Remove(r.claimPath()), os.Remove(r.recordPath()) // if they stay, settling again does nothing
	r.release()
}

func (r *runDir) release() { _ = r.lock.Unlock() }

func (r *runDir) discard() {
	r.close()
	os.RemoveAll(r.path)
}

// settle gives the core a run's record. One that cannot be settled now stays for a later look.
func (d *Dispatcher) settle(ctx context.Context, r *runDir, record *control.RunRecord) error {
	err := writeJSON(r.recordPath(), record)
	made, failure := d.Control.Settle(ctx, record)
	d.commits(made)
	if failure != nil {
		r.release()
		return errors.Join(failure, err)
	}
	r.close()
	if !d.outlived && record.Attempt > 0 {
		d.shareResult(ctx)
	}
	return nil
}

// shareTimeout bounds the wait for the remote after a run, which may be one that Ctrl-C has ended.
const shareTimeout = 20 * time.Second

// shareResult syncs after a run, where no daemon will. Other clones have seen its claim, and without its result
// they would count only its reservation, time it out, and pay for it again.
func (d *Dispatcher) shareResult(ctx context.Context) {
	s, err := d.Control.ReadScope(ctx, control.Scope{NoMissions: true})
	if err != nil || s.Config.Remote == "" {
		return
	}
	d.sharing.Lock()
	defer d.sharing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, shareTimeout)
	defer cancel()
	if _, err := d.Control.Sync(ctx, control.SyncOptions{}); err != nil {
		d.Log.Warn("other clones do not have this result yet: "+err.Error(), "hint", "mision sync")
	}
}

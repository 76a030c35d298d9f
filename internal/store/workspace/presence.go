package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/base/i18n"
	"control-mision/internal/store/gitrepo"
)

// A Daemon is the process that serves a workspace.
type Daemon struct {
	PID   int       `json:"pid"`
	URL   string    `json:"url,omitempty"`
	Since time.Time `json:"since"`
}

func (d Daemon) String() string {
	if d.URL == "" {
		return fmt.Sprintf("pid %d", d.PID)
	}
	return fmt.Sprintf("pid %d, at %s", d.PID, d.URL)
}

// A DaemonLock is a daemon's claim on a workspace. The system drops it when the process ends, however it ends.
type DaemonLock struct {
	w    *Workspace
	lock *flock.Flock
	Daemon
}

func (w *Workspace) daemonLock() string { return filepath.Join(w.PrivateDir(), "daemon.flock") }
func (w *Workspace) daemonInfo() string { return filepath.Join(w.PrivateDir(), "daemon.json") }

// LockDaemon makes this process the workspace's daemon, which keeps recent commits in memory.
func (w *Workspace) LockDaemon(ctx context.Context) (*DaemonLock, error) {
	w.CacheCommits()
	p := &DaemonLock{w: w, Daemon: Daemon{PID: os.Getpid(), Since: time.Now().UTC().Truncate(time.Second)}}
	return p, p.take(ctx)
}

func (p *DaemonLock) take(ctx context.Context) error {
	if err := os.MkdirAll(p.w.PrivateDir(), 0o777); err != nil {
		return err
	}
	p.lock = flock.New(p.w.daemonLock(), flock.SetPermissions(0o666))
	// A command that only asks who is there holds the lock for an instant.
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	if locked, err := p.lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return &gitrepo.BusyError{
			Message: i18n.Textf("a daemon already serves this workspace: %s", p.w.readDaemon()),
			Hint:    "one is enough; stop that one first to start another",
		}
	} else if !locked {
		return err
	}
	return p.SetURL(p.URL)
}

// SetURL says where the daemon listens.
func (p *DaemonLock) SetURL(url string) error {
	p.URL = url
	data, err := json.Marshal(p.Daemon)
	if err != nil {
		return err
	}
	return os.WriteFile(p.w.daemonInfo(), data, 0o666)
}

// Renew takes the claim again if its folder was deleted, as it may be at any time.
func (p *DaemonLock) Renew(ctx context.Context) error {
	held, err := p.lock.Stat()
	if now, statErr := os.Stat(p.w.daemonLock()); err == nil && statErr == nil && os.SameFile(held, now) {
		return nil
	}
	p.Unlock()
	return p.take(ctx)
}

// Unlock drops the claim.
func (p *DaemonLock) Unlock() { _ = p.lock.Unlock() }

// Daemon returns the one that serves the workspace, or nil.
func (w *Workspace) Daemon() *Daemon {
	probe := flock.New(w.daemonLock(), flock.SetFlag(os.O_RDONLY))
	if free, err := probe.TryRLock(); free || err != nil {
		_ = probe.Unlock()
		return nil
	}
	d := w.readDaemon()
	return &d
}

func (w *Workspace) readDaemon() (d Daemon) {
	// One that is just starting has not said who it is yet.
	data, _ := os.ReadFile(w.daemonInfo())
	_ = json.Unmarshal(data, &d)
	return d
}

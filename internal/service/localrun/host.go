// Package localrun runs an attempt, a partner or the checks on this machine, and rescues the work of a run whose
// process died. It does not decide what runs, or when.
package localrun

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/servicelog"
)

// A Host is what the runs of one process share.
type Host struct {
	Store *state.Store
	Log   *servicelog.Logger
	// program is this executable, which runs get on their PATH and as their MCP server.
	program string

	mu sync.Mutex
	// running has the way to stop each run that is under way.
	running map[coderepo.Claim]context.CancelCauseFunc
}

// NewHost returns a host with no runs.
func NewHost(c *state.Store, log *slog.Logger) *Host {
	program, _ := os.Executable() // with none, runs look for mision on PATH
	return &Host{
		Store: c, Log: servicelog.New(log), program: program, running: map[coderepo.Claim]context.CancelCauseFunc{},
	}
}

var errSuperseded = i18n.Errorf("its subtask was cancelled, blocked or taken back")

// Superseded reports whether StopSuperseded has ended a run's context.
func Superseded(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errSuperseded) }

// Track counts a run as under way until done is called, and gives it a context that StopSuperseded can end.
func (h *Host) Track(ctx context.Context, claim coderepo.Claim) (runCtx context.Context, done func()) {
	runCtx, stop := context.WithCancelCause(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[claim] = stop
	return runCtx, func() {
		stop(nil)
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.running, claim)
	}
}

// Busy reports whether any tracked run is under way.
func (h *Host) Busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.running) > 0
}

// StopSuperseded stops the tracked runs whose claim is no longer their subtask's current one.
func (h *Host) StopSuperseded(ctx context.Context) error {
	if !h.Busy() {
		return nil
	}
	s, err := h.Store.Read(ctx)
	if err != nil || s.HeldError() != nil { // another branch's files say nothing of these claims
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for claim, stop := range h.running {
		if !coderepo.Holds(s, claim) {
			stop(errSuperseded)
		}
	}
	return nil
}

// maxStopping bounds the wait for a run to stop and save its work.
const maxStopping = 2 * time.Minute

// AwaitEnd waits until no process here looks after a run that has lost its claim. The next attempt needs its work, its
// folder and its conversation. The run may be empty.
func (h *Host) AwaitEnd(ctx context.Context, run string) {
	ctx, cancel := context.WithTimeout(ctx, maxStopping)
	defer cancel()
	for mission.ID(run).Valid() && h.Store.Local.RunIsLive(run) {
		if err := backoff.Sleep(ctx, 50*time.Millisecond); err != nil {
			return
		}
	}
}

// RecordResult has the core act on a run's record, and closes the run's directory. If that fails, the record stays
// in the directory, which is then an orphan to try again.
func (h *Host) RecordResult(ctx context.Context, dir *Dir, record *coderepo.RunRecord) error {
	saveErr := writeJSON(dir.recordPath(), record)
	commits, err := runs.RecordResult(ctx, h.Store, record)
	h.Log.Commits(commits)
	if err != nil {
		dir.Unlock()
		return errors.Join(err, saveErr)
	}
	dir.Close()
	return nil
}

// Package daemon decides when the reconciler runs. Events and timers only wake it: it looks at what is there.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/service/dispatch"
	"control-mision/internal/store/workspace"
)

const (
	// quiet lets an editor finish a save, which takes several system calls.
	quiet = 30 * time.Millisecond
	// maxDelay keeps a stream of events from putting a pass off for ever.
	maxDelay = 250 * time.Millisecond
	// pollEvery is the shortest pause between passes when there are no events.
	pollEvery = 250 * time.Millisecond

	firstRetry = 750 * time.Millisecond
	lastRetry  = time.Minute
	// restAfter is how long the daemon is idle before it saves the cache.
	restAfter = time.Second
)

// A Daemon serves one workspace.
type Daemon struct {
	Control  *control.Control
	Presence *workspace.Presence
	Log      *slog.Logger
	// Poll does without file events.
	Poll bool
	// Ready is called once, after the first pass.
	Ready func()
	Doors []Door
	// Dispatcher is woken after each pass.
	Dispatcher *dispatch.Dispatcher

	// delivered comes of a webhook; moved and passed, of each pass.
	delivered, moved, passed signal
	// due comes of a pass in which a timer waits for a fetch.
	due signal
	// lost comes of the first sync that fails. The pass that it wakes tells which timers now wait.
	lost signal

	// unmerged is what the last pass found.
	unmerged atomic.Bool
	// offline is set while the last sync has failed.
	offline atomic.Bool

	patience *control.Patience
	teller   teller
	retry    time.Duration
}

// New makes a daemon. Set its other fields before Run.
func New(c *control.Control, presence *workspace.Presence, log *slog.Logger) *Daemon {
	return &Daemon{
		Control: c, Presence: presence, Log: log, patience: control.NewPatience(), teller: teller{log: log},
		delivered: newSignal(), moved: newSignal(), passed: newSignal(), due: newSignal(), lost: newSignal(),
	}
}

// Run works until the context ends. A commit that is under way is finished first.
func (d *Daemon) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	w := d.watch()
	defer w.close()
	timer, rest := time.NewTimer(0), time.NewTimer(restAfter)
	var firstEvent time.Time
	// worked is set by more than a poll, which leaves too little garbage to be worth collecting.
	worked := true
	for ready := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-rest.C:
			d.Control.Rest()
			if worked {
				worked = false
				debug.FreeOSMemory()
			}
		case <-d.lost:
			timer.Reset(0)
		case <-w.wake:
			worked = true
			now := time.Now()
			if firstEvent.IsZero() {
				firstEvent = now
			}
			timer.Reset(min(quiet, maxDelay-now.Sub(firstEvent)))
		case <-timer.C:
			if err := d.Presence.Renew(ctx); err != nil && ctx.Err() == nil {
				return err
			}
			firstEvent = time.Time{}
			timer.Reset(d.pass(ctx, w))
			rest.Reset(restAfter)
			if !ready && ctx.Err() == nil {
				ready = true
				d.Ready()
				loops.Go(func() { d.keepInStep(ctx) })
				loops.Go(func() { d.announce(ctx) })
				d.Dispatcher.Patience = d.patience
				loops.Go(func() { d.Dispatcher.Serve(ctx) })
			}
			d.moved.send()
			d.passed.send()
			d.Dispatcher.Wake()
		}
	}
}

// pass reconciles, and returns how long to wait if nothing happens.
func (d *Daemon) pass(ctx context.Context, w *watcher) time.Duration {
	started := time.Now()
	w.followHead()
	report, err := d.Control.Reconcile(ctx, d.patience)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	d.teller.tell(report, err, d.offline.Load())
	d.unmerged.Store(report.Unmerged)
	if report.Waiting != nil {
		d.due.send()
	}
	wait := lastRetry
	if report.Config != nil {
		wait = report.Config.Timeouts.Poll
	}
	if w.failed() {
		// A large workspace is polled less often, so that polling stays a small share of a core.
		wait = min(wait, max(pollEvery, 10*time.Since(started)))
	}
	if !report.Again.IsZero() {
		wait = min(wait, time.Until(report.Again))
	}
	if err == nil && len(report.Failures) == 0 {
		d.retry = 0
		return wait
	}
	d.retry = min(max(2*d.retry, firstRetry), lastRetry)
	return min(wait, d.retry)
}

func (d *Daemon) watch() *watcher {
	ws := d.Control.Workspace()
	w := newWatcher(ws, d.Log)
	switch {
	case d.Poll:
		w.giveUp("it was asked for", nil)
	case ws.Remote():
		w.giveUp("the workspace is on a network drive", nil)
	case runtime.GOOS != "linux" && runtime.GOOS != "windows":
		w.giveUp("this system would need an open descriptor for every file", nil)
	default:
		w.start()
	}
	return w
}

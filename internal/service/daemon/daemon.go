// Package daemon decides when the reconciler runs. File events and timers only wake it: each pass reads the
// workspace as it is.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/wakeup"
	"control-mision/internal/core/control"
	"control-mision/internal/core/events"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/service/dispatch"
	"control-mision/internal/service/servicelog"
	"control-mision/internal/store/workspace"
)

const (
	// debounce lets an editor finish a save, which takes several system calls.
	debounce = 30 * time.Millisecond
	// maxDebounce keeps a stream of events from putting a pass off for ever.
	maxDebounce = 250 * time.Millisecond
	// minPollInterval is the shortest pause between passes when there are no file events.
	minPollInterval = 250 * time.Millisecond
	// firstRetry and maxRetry bound the backoff after a pass that fails.
	firstRetry, maxRetry = 750 * time.Millisecond, time.Minute
	// idleAfter is how long after a pass or a sync the daemon saves the cache and frees memory.
	idleAfter = time.Second
)

// A Daemon serves one workspace.
type Daemon struct {
	Store    *state.Store
	Presence *workspace.DaemonLock
	// Poll makes it poll the files, and not use file events.
	Poll bool
	// Ready is called once, after the first pass.
	Ready   func()
	Pollers []Poller
	// Dispatcher is woken after each pass.
	Dispatcher *dispatch.Dispatcher

	// These wake the sync loop: a webhook, any pass, and a pass in which a timer waits for a fetch.
	remoteChanged, headMayHaveMoved, fetchDue wakeup.Signal
	// hooksDue wakes the loop of event scripts after each pass.
	hooksDue wakeup.Signal
	// wentOffline asks for a pass after the first sync that fails. That pass logs which timers wait for the remote.
	wentOffline wakeup.Signal

	// unmerged is set if the last pass found a mission whose branch waits to be merged.
	unmerged atomic.Bool
	// offline is set while the last sync has failed.
	offline atomic.Bool

	// idle fires when the daemon has been at rest for idleAfter.
	idle *time.Timer

	debouncer *reconcile.Debouncer
	log       *servicelog.Logger
	passLog   passLogger
	passRetry *backoff.Backoff
	notes     errorNotes
}

// New makes a daemon. Set its other fields before Run.
func New(c *state.Store, presence *workspace.DaemonLock, log *slog.Logger) *Daemon {
	d := &Daemon{
		Store: c, Presence: presence, debouncer: reconcile.NewDebouncer(), log: servicelog.New(log),
		remoteChanged: wakeup.New(), headMayHaveMoved: wakeup.New(), fetchDue: wakeup.New(),
		hooksDue: wakeup.New(), wentOffline: wakeup.New(), passRetry: backoff.New(firstRetry, maxRetry),
		idle: time.NewTimer(idleAfter),
	}
	d.passLog.Logger = d.log
	d.notes.ws = c.Workspace
	return d
}

// Run works until the context ends. A commit that is under way is finished first.
func (d *Daemon) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	w := d.watch()
	defer w.close()
	defer func() { d.logNotes(d.notes.clear()) }()
	timer := time.NewTimer(0)
	var firstEvent time.Time
	var memory memoryReturner
	for ready := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-d.idle.C:
			d.Store.SaveCache()
			memory.returnGarbage()
		case <-d.wentOffline:
			timer.Reset(0)
		case <-w.wake:
			now := time.Now()
			if firstEvent.IsZero() {
				firstEvent = now
			}
			timer.Reset(min(debounce, maxDebounce-now.Sub(firstEvent)))
		case <-timer.C:
			err := d.Presence.Renew(ctx)
			if err != nil && ctx.Err() == nil {
				return err
			}
			firstEvent = time.Time{}
			wait, pending := d.pass(ctx, w)
			timer.Reset(wait)
			d.idle.Reset(idleAfter)
			if !ready && ctx.Err() == nil {
				ready = true
				d.Ready()
				loops.Go(func() { d.runSyncLoop(ctx) })
				loops.Go(func() { d.runHooks(ctx) })
				loops.Go(func() { d.runUpkeep(ctx) })
				d.Dispatcher.Debouncer = d.debouncer
				loops.Go(func() { d.Dispatcher.Serve(ctx) })
			}
			d.headMayHaveMoved.Send()
			d.hooksDue.Send()
			d.Dispatcher.WakeFor(pending)
		}
	}
}

// pass reconciles, and returns how long to wait if nothing happens, and what it leaves for the dispatcher.
func (d *Daemon) pass(ctx context.Context, w *watcher) (time.Duration, *schedule.Pending) {
	started := time.Now()
	w.followHead()
	report, err := control.Reconcile(ctx, d.Store, d.debouncer)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	d.passLog.logPass(report, err, d.offline.Load())
	if report.Config != nil {
		d.logNotes(d.notes.update(report.Diagnostics, report.Config.Language))
	}
	d.unmerged.Store(report.Unmerged)
	if report.Waiting != nil {
		d.fetchDue.Send()
	}
	wait := maxRetry
	if report.Config != nil {
		wait = report.Config.Timeouts.Poll
	}
	if w.isPolling() {
		// A large workspace is polled less often, so that polling stays a small share of a core.
		wait = min(wait, max(minPollInterval, 10*time.Since(started)))
	}
	if !report.Again.IsZero() {
		wait = min(wait, time.Until(report.Again))
	}
	if len(report.Failures) > 0 {
		err = report.Failures[0]
	}
	retryIn := d.passRetry.After(err)
	return min(wait, cmp.Or(retryIn, wait)), report.Pending
}

// logNotes logs a failure to write or remove error notes, once for as long as it lasts.
func (d *Daemon) logNotes(err error) {
	if err == nil {
		d.log.Set("notes")
		return
	}
	d.log.Set(
		"notes",
		servicelog.Warning("the error notes are out of date: "+err.Error(), "check the folder's permissions"),
	)
}

// runHooks runs the event scripts. It is apart from the passes, so that a slow script delays nothing.
func (d *Daemon) runHooks(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.hooksDue:
		}
		for _, err := range events.Announce(ctx, d.Store) {
			if ctx.Err() == nil {
				d.log.Warn(err.Error())
			}
		}
	}
}

// watch starts the file watcher, or puts it in polling mode where file events will not do.
func (d *Daemon) watch() *watcher {
	ws := d.Store.Workspace
	w := newWatcher(ws, d.log.Logger)
	switch {
	case d.Poll:
		w.fallBackToPolling("it was asked for", nil)
	case ws.OnNetworkDrive():
		w.fallBackToPolling("the workspace is on a network drive", nil)
	case runtime.GOOS != "linux" && runtime.GOOS != "windows":
		w.fallBackToPolling("this system would need an open descriptor for every file", nil)
	default:
		w.start()
	}
	return w
}

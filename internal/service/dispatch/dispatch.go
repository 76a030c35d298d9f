// Package dispatch is the loop that has partners do the ready subtasks, here or on workers. It decides when runs
// start and stop. The core decides which may start, and what their results mean.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/wakeup"
	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/localrun"
	"control-mision/internal/service/merger"
	"control-mision/internal/store/gitrepo"
)

// A Dispatcher looks after the runs that it starts, and after those whose dispatcher has died.
type Dispatcher struct {
	// Only, if set, is the one mission whose subtasks are run.
	Only mission.ID
	// Debouncer is the daemon's, if there is one.
	Debouncer *reconcile.Debouncer
	// Dial is for the executor "temporal".
	Dial cluster.Dial
	// MergePull is for automatic merges in a repository that is in a forge.
	MergePull merger.MergePull

	host    *localrun.Host
	workers workerPool
	// inDaemon is set by Serve. A daemon syncs by itself, and leaves its workers' runs going when it stops.
	inDaemon bool

	wake  wakeup.Signal
	tasks sync.WaitGroup
	// pending is what the last wake said that there is to do.
	pending atomic.Pointer[schedule.Pending]
	// syncing is held through the sync that follows a run.
	syncing sync.Mutex
	// merging is set while automatic merges are under way.
	merging atomic.Bool
	// shared is the last commit that shareWithWorkers looked at.
	shared gitrepo.ID
	// retriesLogged is the last commit that logRetries looked at.
	retriesLogged gitrepo.ID

	mu sync.Mutex
	// branches has the branches that runs are under way on.
	branches map[mission.ID]*sharedBranch
	// answering holds the agents that are answering a question.
	answering map[string]bool

	// offline is set when the last claim could not reach the remote. No claim is then tried before offlineUntil.
	offline      bool
	offlineUntil time.Time
}

// New makes a dispatcher. Set its other fields before it runs.
func New(c *state.Store, log *slog.Logger) *Dispatcher {
	return &Dispatcher{
		host: localrun.NewHost(c, log), wake: wakeup.New(),
		branches: map[mission.ID]*sharedBranch{}, answering: map[string]bool{},
	}
}

// Wake makes it look at the queue.
func (d *Dispatcher) Wake() { d.WakeFor(nil) }

// WakeFor makes it look only for the kinds of work that a pass has found, or for all if that is nil.
func (d *Dispatcher) WakeFor(pending *schedule.Pending) {
	d.pending.Store(pending)
	d.wake.Send()
}

// firstRetry and maxRetry bound the backoff after a failure of git or of the network.
const firstRetry, maxRetry = time.Second, 2 * time.Minute

// Serve dispatches until the context ends, and then saves the work of the runs under way.
func (d *Dispatcher) Serve(ctx context.Context) {
	d.inDaemon = true
	stopWatching := d.watchWorkers(ctx)
	defer stopWatching()
	defer d.tasks.Wait()
	retry := backoff.New(firstRetry, maxRetry)
	for timer := time.NewTimer(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-d.wake:
		case <-timer.C:
		}
		next, err := d.tick(ctx, d.pending.Swap(nil))
		if errors.Is(err, errOffline) {
			timer.Reset(time.Until(next))
			continue
		}
		d.logFailure(ctx, err)
		delay := retry.After(err)
		if err != nil {
			next = time.Now().Add(delay)
		}
		// A save wakes the loop, and is no reason to try an unreachable remote sooner.
		if err != nil && d.offline {
			d.offlineUntil = next
		}
		timer.Stop()
		if !next.IsZero() {
			timer.Reset(time.Until(next))
		}
	}
}

// drainInterval is how often Drain, which has no file events, looks for a cancellation.
const drainInterval = 250 * time.Millisecond

// Drain reconciles and dispatches until nothing more can move. It waits for a subtask's retry, but not for a budget
// or a partner to come back.
func (d *Dispatcher) Drain(ctx context.Context) error {
	if err := d.host.RequireSandbox(ctx); err != nil {
		return err
	}
	stopWatching := d.watchWorkers(ctx)
	defer stopWatching()
	defer d.tasks.Wait()
	for {
		wasIdle := !d.busy()
		report, err := control.Reconcile(ctx, d.host.Store, nil)
		d.host.Log.Commits(report.Commits)
		switch {
		case err != nil:
			return err
		case len(report.Failures) > 0 && wasIdle:
			return report.Failures[0]
		case report.Held != nil:
			return report.Held
		}
		if _, err := d.tick(ctx, report.Pending); err != nil {
			return err
		}
		d.shareWithWorkers(ctx)
		d.logRetries(ctx)
		if wasIdle && !d.busy() && len(report.Commits) == 0 {
			if err := d.workers.lastList().Trouble; err != nil {
				return err
			}
			moving, err := schedule.Moving(ctx, d.host.Store, d.Only)
			if err != nil || !moving {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.wake:
		case <-time.After(drainInterval):
		}
	}
}

// shareWithWorkers pushes what was committed here while runs are on workers, such as a message to one of them.
// A daemon's own sync does that.
func (d *Dispatcher) shareWithWorkers(ctx context.Context) {
	head, err := d.host.Store.Workspace.Head()
	if err != nil || head.Commit == d.shared || d.workers.currentClient() == nil || !d.host.Busy() {
		return
	}
	d.shared = head.Commit
	if gitsync.Ahead(ctx, d.host.Store) {
		d.syncResult(ctx)
	}
}

func (d *Dispatcher) busy() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.host.Busy() || len(d.answering) > 0 || d.merging.Load()
}

// errOffline means that tick claimed nothing, as it is too soon to try the remote again.
var errOffline = errors.New("the remote is away")

// tick stops the runs that are no longer wanted, adopts orphans, and starts all that can start.
// It returns when to tick again if nothing wakes the loop, or the zero time for never.
func (d *Dispatcher) tick(ctx context.Context, pending *schedule.Pending) (next time.Time, err error) {
	pending = cmp.Or(pending, &schedule.AnyPending)
	refreshErr := d.RefreshWorkers(ctx)
	stopErr := d.host.StopSuperseded(ctx)
	if err := cmp.Or(refreshErr, stopErr); err != nil {
		return next, err
	}
	// An orphan whose result cannot be recorded yet must not keep other runs from starting.
	orphanErr := d.adoptOrphans(ctx)
	var nextMerge time.Time
	var mergeErr error
	if pending.Merges {
		nextMerge, mergeErr = d.startMerges(ctx)
	}
	if !runs.MayDispatch(d.host.Store) {
		return nextMerge, cmp.Or(orphanErr, mergeErr)
	}
	if time.Now().Before(d.offlineUntil) {
		return d.offlineUntil, errOffline
	}
	if pending.Subtasks {
		next, err = d.startReady(ctx)
	}
	if err == nil && pending.Questions {
		err = d.answerQuestions(ctx)
	}
	_, d.offline = errors.AsType[*fault.External](err)
	return state.Earliest(next, nextMerge), cmp.Or(err, orphanErr, mergeErr)
}

// logFailure logs what keeps runs from going on, once. An error that comes of stopping is not logged.
func (d *Dispatcher) logFailure(ctx context.Context, err error) {
	if ctx.Err() != nil {
		err = nil
	}
	d.host.Log.SetError("runs", "runs wait: ", err)
}

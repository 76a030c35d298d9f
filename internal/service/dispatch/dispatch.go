// Package dispatch has partners do the ready subtasks. It decides when runs
// start and stop; which may start, and what their outcome means, is the core's.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A Dispatcher looks after the runs that it starts, and after those whose dispatcher has died.
type Dispatcher struct {
	Control *control.Control
	Log     *slog.Logger
	// Only, if set, is the one mission whose subtasks are run.
	Only mission.ID
	// Patience is the daemon's, if there is one.
	Patience *control.Patience
	// Program is this executable, which runs get on their PATH and as their MCP server.
	Program string
	// Dial is for the executor "temporal".
	Dial Dial

	crew crew
	// outlived is set for a daemon: when it stops, workers go on.
	outlived bool

	wake chan struct{}
	work sync.WaitGroup
	// sharing is held through the sync that follows a run.
	sharing sync.Mutex

	mu   sync.Mutex
	live map[string]*liveRun
	// landing has a lock for each mission, held from the merge of its branch until the result is on it.
	landing   map[mission.ID]*sync.Mutex
	answering map[string]bool
	told      string

	// away is set when the last claim could not reach the remote.
	away         bool
	offlineUntil time.Time
}

type liveRun struct {
	claim control.Claim
	stop  context.CancelCauseFunc
}

// New makes a dispatcher. Set its other fields before it runs.
func New(c *control.Control, log *slog.Logger) *Dispatcher {
	return &Dispatcher{
		Control: c, Log: log, wake: make(chan struct{}, 1),
		live: map[string]*liveRun{}, landing: map[mission.ID]*sync.Mutex{}, answering: map[string]bool{},
	}
}

// Wake makes it look at the queue.
func (d *Dispatcher) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// The waits after failures of git or of the network.
const firstRetry, lastRetry = time.Second, 2 * time.Minute

// Serve dispatches until the context ends, and then saves the work of the runs under way. Idle, it starts nothing and commits nothing.
func (d *Dispatcher) Serve(ctx context.Context) {
	d.outlived = true
	defer d.keepRoll(ctx)()
	defer d.work.Wait()
	var retry time.Duration
	for timer := time.NewTimer(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-d.wake:
		case <-timer.C:
		}
		again, err := d.tick(ctx)
		if errors.Is(err, errOffline) {
			timer.Reset(time.Until(again))
			continue
		}
		d.tell(ctx, err)
		if err == nil {
			retry = 0
		} else {
			retry = min(max(2*retry, firstRetry), lastRetry)
			again = time.Now().Add(retry)
		}
		// A save is no reason to ask a remote that is away again before its time.
		if err != nil && d.away {
			d.offlineUntil = again
		}
		timer.Stop()
		if !again.IsZero() {
			timer.Reset(time.Until(again))
		}
	}
}

// lookEvery is how often a foreground run looks for a cancellation, having no file events.
const lookEvery = 250 * time.Millisecond

// Drain dispatches until nothing more can move. It waits for a retry's backoff, and not for a budget or a partner to come back.
func (d *Dispatcher) Drain(ctx context.Context) error {
	defer d.keepRoll(ctx)()
	defer d.work.Wait()
	for {
		idle := !d.busy()
		report, err := d.Control.Reconcile(ctx, nil)
		d.commits(report.Made)
		if err == nil && len(report.Failures) > 0 && idle {
			err = report.Failures[0]
		}
		if err == nil && report.Held != nil {
			err = report.Held
		}
		if err == nil {
			_, err = d.tick(ctx)
		}
		if err != nil {
			return err
		}
		if idle && !d.busy() && len(report.Made) == 0 {
			if trouble := d.lastRoll().Trouble; trouble != nil {
				return trouble
			}
			if waits, err := d.Control.Moving(ctx, d.Only); err != nil || !waits {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.wake:
		case <-time.After(lookEvery):
		}
	}
}

func (d *Dispatcher) busy() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.live)+len(d.answering) > 0
}

func (d *Dispatcher) tick(ctx context.Context) (again time.Time, err error) {
	if err := cmp.Or(d.Muster(ctx), d.stopSuperseded(ctx)); err != nil {
		return again, err
	}
	// A run that cannot be settled yet must not keep the others from starting.
	unsettled := d.adoptOrphans(ctx)
	if !d.Control.MayDispatch() {
		return again, unsettled
	}
	if time.Now().Before(d.offlineUntil) {
		return d.offlineUntil, errOffline
	}
	again, err = d.startAll(ctx)
	_, d.away = errors.AsType[*control.SyncError](err)
	return again, cmp.Or(err, unsettled)
}

func (d *Dispatcher) startAll(ctx context.Context) (again time.Time, err error) {
	for {
		var dirs []*runDir
		var unfit error
		a, next, err := d.Control.Take(ctx, d.Only, d.Patience, func(a *control.Attempt) error {
			var order *Order
			unfit = nil
			if a.Survey.Config.Executor == config.OnTemporal {
				order, unfit = orderFor(a)
			}
			dir, err := newRunDir(d.Control.RunsDir(), a.Claim, order)
			if err == nil {
				dirs = append(dirs, dir)
			}
			return err
		})
		var won *runDir
		for _, dir := range dirs {
			if a != nil && dir.claim.Run == a.Run {
				won = dir
			} else { // that claim lost a race
				dir.discard()
			}
		}
		if err != nil {
			return next, err
		}
		if a == nil {
			return next, d.answerQuestions(ctx)
		}
		d.commits(a.Made)
		if won != nil {
			d.start(ctx, d.executorOf(a, won, unfit), won)
		}
	}
}

func (d *Dispatcher) executorOf(a *control.Attempt, dir *runDir, unfit error) executor {
	if a.Survey.Config.Executor == config.Local {
		return &attempt{Dispatcher: d, Attempt: a, dir: dir}
	}
	var e *errand
	if unfit == nil {
		e, unfit = d.newErrand(a.Survey, dir)
	}
	if unfit != nil {
		return impasse{a.Claim, unfit, d.Control.Now()}
	}
	return e
}

var (
	errSuperseded = errors.New("its subtask was cancelled, blocked or taken back")
	errOffline    = errors.New("the remote is away")
)

func superseded(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errSuperseded) }

// track gives a run a context that ends when its claim is no longer the current one.
func (d *Dispatcher) track(ctx context.Context, claim control.Claim) (running context.Context, done func()) {
	running, stop := context.WithCancelCause(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.live[claim.Run] = &liveRun{claim, stop}
	return running, func() {
		stop(nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.live, claim.Run)
	}
}

func (d *Dispatcher) start(ctx context.Context, e executor, dir *runDir) {
	running, done := d.track(ctx, dir.claim)
	task := dir.claim.Task
	d.mu.Lock()
	if d.landing[task.Mission] == nil {
		d.landing[task.Mission] = &sync.Mutex{}
	}
	landing := &turn{line: d.landing[task.Mission]}
	d.mu.Unlock()
	d.work.Go(func() {
		record, err := e.execute(running, landing)
		ctx := context.WithoutCancel(ctx)
		if err == nil {
			err = d.settle(ctx, dir, record)
		} else {
			dir.release()
		}
		landing.leave()
		if errors.Is(err, errDetached) {
			d.Log.Info(fmt.Sprintf("%s: %v, and the next daemon collects the result", task, err))
		} else if err != nil && !errors.Is(err, control.ErrLater) {
			d.tell(ctx, fmt.Errorf("%s: %w", task, err))
		}
		done()
		d.Wake()
	})
}

func (d *Dispatcher) stopSuperseded(ctx context.Context) error {
	if !d.busy() {
		return nil
	}
	s, err := d.Control.Survey(ctx)
	if err != nil || s.HeldError() != nil { // another branch's files say nothing of these claims
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, run := range d.live {
		if !s.Holds(run.claim) {
			run.stop(errSuperseded)
		}
	}
	return nil
}

func (d *Dispatcher) commits(list []control.Made) {
	for _, made := range list {
		d.Log.Info(made.Subject(), "commit", string(made.Commit), "mission", string(made.Mission), "event",
			string(made.Event), "actor", made.Actor)
	}
}

// tell logs a failure once, however often it is met.
func (d *Dispatcher) tell(ctx context.Context, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil || ctx.Err() != nil {
		d.told = ""
	} else if _, hint := control.Explain(err); err.Error() != d.told {
		d.told = err.Error()
		d.Log.Warn("runs wait: "+err.Error(), "hint", hint)
	}
}

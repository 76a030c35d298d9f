package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// An errand is an attempt that a worker does: send the order, wait, and fetch the record from git.
// Each step can be repeated, so the next dispatcher takes over from one that stopped by starting again.
type errand struct {
	*Dispatcher
	dir   *runDir
	order Order
	// code is nil if the mission is gone.
	code *control.Code

	news control.Progress
}

// errDetached leaves a run to its worker, for the next dispatcher to collect.
var errDetached = errors.New("its worker goes on")

// orderFor fails if the mission's repository cannot be opened.
func orderFor(a *control.Attempt) (*Order, error) {
	code, err := a.Survey.Code(a.Mission)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	// Time in the queue counts against the attempt's own limit, so it gets a small share.
	t := a.Survey.Config.Timeouts
	return &Order{
		Claim: a.Claim, Previous: a.Subtask.Run, Base: code.BaseName(),
		Limits: Limits{max(t.Attempt/10, time.Second), t.Attempt, t.Heartbeat},
	}, code.Shared()
}

func (d *Dispatcher) newErrand(s *control.Survey, dir *runDir) (e *errand, err error) {
	e = &errand{Dispatcher: d, dir: dir, order: *dir.order}
	if m := s.Lookup(dir.claim.Task.Mission); m != nil {
		e.code, err = s.Code(m)
	}
	return e, err
}

// An impasse is an attempt that no worker could do, until a person mends the set-up.
type impasse struct {
	claim  control.Claim
	reason error
	at     time.Time
}

func (i impasse) execute(context.Context, *turn) (*control.RunRecord, error) {
	_, hint := control.Explain(i.reason)
	return &control.RunRecord{
		Claim: i.claim, Ending: control.Stuck, Text: fmt.Sprintf("%v: %s", i.reason, hint),
		Usage: runner.Usage{Known: true}, Ended: i.at,
	}, nil
}

// maxRechecks is only reached if something outside this dispatcher keeps moving the branch.
const maxRechecks = 3

func (e *errand) execute(ctx context.Context, landing *turn) (*control.RunRecord, error) {
	if e.code != nil {
		defer e.code.Close()
	}
	e.dir.note("%s, attempt %d, by %s through %s, is for a worker",
		e.order.Task, e.order.Attempt, e.order.Agent, e.order.Partner)
	record, err := e.obtain(ctx)
	// Workers do not wait for each other. One that lands second is checked again, with no model, while the others do wait.
	for round := 0; err == nil && record.Ending == control.Proved && record.Work != "" && round < maxRechecks; round++ {
		landing.take()
		if !errors.Is(e.Control.Publish(context.WithoutCancel(ctx), record), gitrepo.ErrBehind) {
			break
		}
		e.dir.note("%s has moved, so the work is merged and checked again", e.order.Task.Mission.Branch())
		e.order.After = record.Commit
		var again *control.RunRecord
		again, err = e.obtain(ctx)
		if err != nil || again.Commit == "" {
			break
		}
		record = again
	}
	if err != nil {
		return nil, err
	}
	e.dir.note("%s: %s", record.Ending, document.Shorten(record.Text, 300))
	if record.Worker != "" {
		e.dir.note(`its output is on %s: run "mision run logs %s" there`, document.Shorten(record.Worker, 100), e.order.Task)
	}
	return record, nil
}

// obtain returns the record of the order or, if no worker has left one, a record that says why.
func (e *errand) obtain(ctx context.Context) (*control.RunRecord, error) {
	e.news = control.Progress{}
	e.Control.NoteProgress(e.order.Run, e.news)
	record, fate := e.follow(ctx)
	if record == nil && ctx.Err() != nil {
		if e.outlived && !superseded(ctx) {
			return nil, errDetached
		}
		record, fate = e.recall(ctx)
	}
	if record != nil {
		return record, nil
	}
	record = &control.RunRecord{
		Claim: e.order.Claim, Ending: control.Interrupted, Ended: e.Control.Now(),
		Usage: runner.Usage{Known: fate == Declined || fate == Untaken},
	}
	switch {
	case ctx.Err() != nil:
		record.Text = "The run was stopped."
	case fate == Declined:
		record.Text = "The workers declined it, and their logs say why."
		e.Control.NoteHealth(e.order.Partner, "its workers declined an attempt, and their logs say why")
	case fate == Untaken:
		record.Text = "No worker was free to take it in " + mission.FormatDuration(e.order.Limits.Queue) + "."
	default:
		record.Text = "Its worker was lost, and left no record."
	}
	return record, nil
}

// follow goes on through any outage, until the order has ended and git has been asked, or the context ends.
func (e *errand) follow(ctx context.Context) (*control.RunRecord, Fate) {
	var fate Fate
	for sent, pause := false, firstRetry; ; pause = min(2*pause, e.order.Limits.Heartbeat/4) {
		if cluster := e.crew.cluster(); fate == "" && cluster != nil {
			// The roll call reports a server that is away, once for all the runs.
			sent = sent || cluster.Start(ctx, e.order) == nil
			if sent {
				fate, _ = cluster.Wait(ctx, e.order, e.hear)
			}
		}
		if ctx.Err() != nil {
			return nil, fate
		}
		// With the server away too: the worker needs only git to finish.
		record, err := e.collect(ctx)
		if record != nil || err == nil && fate != "" {
			return record, fate
		} else if err != nil {
			e.tell(ctx, err)
		}
		if !sleep(ctx, pause) {
			return nil, fate
		}
	}
}

// recall cancels the order, and gives its worker a heartbeat's time to save the work. One that cannot be told learns it from git.
func (e *errand) recall(ctx context.Context) (*control.RunRecord, Fate) {
	ctx, fate := context.WithoutCancel(ctx), Lost
	if cluster := e.crew.cluster(); cluster != nil {
		patient, stop := context.WithTimeout(ctx, e.order.Limits.Heartbeat+10*time.Second)
		defer stop()
		if cluster.Cancel(patient, e.order) == nil {
			fate, _ = cluster.Wait(patient, e.order, e.hear)
		}
	}
	record, _ := e.collect(ctx) // without it, the run counts as its reservation
	return record, fate
}

func (e *errand) collect(ctx context.Context) (*control.RunRecord, error) {
	if e.code == nil {
		return nil, nil
	}
	record, err := e.code.Collect(ctx, e.order.Run)
	if record == nil || record.Commit == e.order.After {
		return nil, err
	}
	// The claim and the clock are this machine's.
	record.Claim = e.order.Claim
	if record.Ended.After(e.Control.Now()) {
		record.Ended = e.Control.Now()
	}
	return record, nil
}

func (e *errand) hear(news control.Progress) {
	if news == e.news || news.Worker == "" {
		return
	}
	e.news = news
	e.Control.NoteProgress(e.order.Run, news)
	if news.Step != "" {
		e.dir.note("on %s: %s", document.Shorten(news.Worker, 100), document.Shorten(news.Step, 100))
	}
}

// sleep reports whether it slept the whole time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

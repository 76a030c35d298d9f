package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

// carryOut is a worker's side of an errand. The reason for declining stays in its own log, as git's errors may quote a password.
func (w *Worker) carryOut(ctx context.Context, order Order, step func(string)) Fate {
	a, code, err := w.accept(ctx, order)
	if err != nil {
		if _, hint := control.Explain(err); ctx.Err() == nil {
			w.Log.Warn(fmt.Sprintf("%s: declined, as %v", order.Task, err), "hint", hint)
		}
		w.Wake()
		return Declined
	}
	defer code.Close()
	if a == nil {
		return Recorded
	}
	running, stop := w.track(ctx, a.Claim)
	defer stop()
	what := fmt.Sprintf("attempt %d, through %s", order.Attempt, order.Partner)
	if order.After != "" {
		what = "merging and checking again"
	}
	w.Log.Info(fmt.Sprintf("%s: %s", order.Task, what), "run", order.Run)
	a.step = step
	record, err := a.execute(running, nil)
	if errors.Is(a.failure, errSuperseded) || partnersFault(a.failure) {
		w.Wake()
	}
	step("pushing the result")
	// What has been paid for is worth waiting for the remote, for as long as the dispatcher waits for it.
	for pause := firstRetry; err == nil; pause = min(2*pause, 30*time.Second) {
		err = w.send(context.WithoutCancel(ctx), code, a.dir, record)
		if err == nil {
			return Recorded
		}
		w.tell(ctx, err)
		if sleep(running, pause) {
			err = nil
		}
	}
	w.tell(context.WithoutCancel(ctx), fmt.Errorf("%s: %w", order.Task, err))
	a.dir.release()
	return Lost
}

// accept returns no attempt if git shows that the order has been carried out already.
func (w *Worker) accept(ctx context.Context, order Order) (a *attempt, code *control.Code, err error) {
	if err := w.keepUp(ctx); err != nil {
		return nil, nil, err
	}
	claimed, err := w.Control.Accept(ctx, order.Claim, order.Previous)
	if err != nil {
		return nil, nil, err
	}
	code, err = claimed.Survey.Code(claimed.Mission)
	if err != nil {
		return nil, nil, err
	}
	code.SuggestBase(order.Base)
	a = &attempt{Dispatcher: w.Dispatcher, Attempt: claimed, code: code, worker: w.Name}
	err = code.Shared()
	if err == nil {
		a.earlier, err = code.Collect(ctx, order.Run)
	}
	switch {
	case err != nil:
	case a.earlier != nil && a.earlier.Commit != order.After:
		return nil, code, nil
	case order.After != "" && (a.earlier == nil || a.earlier.Ending != control.Proved || a.earlier.Work == ""):
		err = mission.Refuse("see that this clone and the daemon's have the same remote for the mission's repository",
			"the remote has no finished work of the run %s", order.Run)
	case a.earlier == nil:
		_, err = code.Collect(ctx, order.Previous)
	}
	if err == nil {
		a.dir, err = newRunDir(w.Control.WorkedDir(), order.Claim, &order)
	}
	if err != nil {
		code.Close()
		return nil, nil, err
	}
	return a, code, nil
}

// send pushes what the agent committed to the workspace, and then the record.
func (w *Worker) send(ctx context.Context, code *control.Code, dir *runDir, record *control.RunRecord) error {
	if w.Control.Ahead(ctx) {
		if err := w.keepUp(ctx); err != nil {
			return err
		}
	}
	if err := code.Send(ctx, record, dir.order.After); err != nil {
		return err
	}
	dir.close()
	w.Log.Info(fmt.Sprintf("%s: %s: %s", record.Task, record.Ending, document.Shorten(record.Text, 100)),
		"run", record.Run)
	return nil
}

// sendOrphans ends the runs that a worker left here when it died, and pushes their work.
func (w *Worker) sendOrphans(ctx context.Context) (failure error) {
	for dir := range orphans(w.Control.WorkedDir()) {
		if err := w.sendOrphan(ctx, dir); err != nil {
			dir.release()
			failure = errors.Join(failure, err)
		}
	}
	return failure
}

func (w *Worker) sendOrphan(ctx context.Context, dir *runDir) error {
	record := dir.abort(w.Control.Now())
	code, err := w.codeOf(ctx, dir.claim)
	if err != nil {
		return err
	}
	if code == nil || dir.order == nil {
		dir.close()
		return nil
	}
	defer code.Close()
	record.Worker = w.Name
	if err := errors.Join(code.Shared(), rescue(ctx, code, dir, record)); err != nil {
		return err
	}
	return w.send(ctx, code, dir, record)
}

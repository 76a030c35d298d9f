package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/runs"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/localrun"
)

// errAlreadyDone means that git has the record that a request asks for.
var errAlreadyDone = errors.New("the request has been done already")

// handle does one request. The reason for declining one stays in this log, as git's errors may quote a password.
func (w *Worker) handle(ctx context.Context, request cluster.WorkRequest, onStep func(string)) cluster.DeliveryStatus {
	a, err := w.accept(ctx, request)
	if errors.Is(err, errAlreadyDone) {
		return cluster.Recorded
	}
	if err != nil {
		if ctx.Err() == nil {
			_, hint := fault.Explain(err)
			w.host.Log.Warn(fmt.Sprintf("%s: declined, as %v", request.Task, err), "hint", hint)
		}
		w.wake.Send()
		return cluster.Declined
	}
	defer a.Code.Close()
	runCtx, done := w.host.Track(ctx, a.Claim)
	defer done()
	what := fmt.Sprintf("attempt %d, through %s", request.Attempt, request.Partner)
	if request.Recheck != "" {
		what = "merging and checking again"
	}
	w.host.Log.Info(fmt.Sprintf("%s: %s", request.Task, what), "run", request.Run)
	a.OnStep = onStep
	record, err := a.Execute(runCtx, nil)
	if record.Status == coderepo.Interrupted { // its partner may be unusable now
		w.wake.Send()
	}
	onStep("pushing the result")
	if err == nil {
		err = w.pushWithRetries(runCtx, a, record)
	}
	if err != nil {
		w.logRunFailure(fmt.Errorf("%s: %w", request.Task, err))
		a.Dir.Unlock()
		return cluster.Lost
	}
	return cluster.Recorded
}

// accept checks a request against git, and returns its attempt. The caller closes the attempt's repository.
func (w *Worker) accept(ctx context.Context, request cluster.WorkRequest) (*localrun.Attempt, error) {
	if err := w.sync(ctx); err != nil {
		return nil, err
	}
	claimed, err := runs.Accept(ctx, w.host.Store, request.Claim, request.Previous)
	if err != nil {
		return nil, err
	}
	code, err := coderepo.Open(claimed.View, claimed.Mission)
	if err != nil {
		return nil, err
	}
	code.SuggestBase(request.Base)
	a := &localrun.Attempt{Host: w.host, Attempt: claimed, Code: code, Worker: w.Name}
	a.Recheck, err = fetchRecords(ctx, code, request)
	if err == nil {
		a.Dir, err = localrun.NewDir(w.host.Store.Local.WorkedDir(), request.Claim, &request)
	}
	if err != nil {
		code.Close()
		return nil, err
	}
	return a, nil
}

// fetchRecords fetches the record that a request starts from: for a recheck the run's own, which it returns, and
// otherwise the previous run's.
func fetchRecords(ctx context.Context, code *coderepo.Repo, request cluster.WorkRequest) (*coderepo.RunRecord, error) {
	if err := code.CheckShared(); err != nil {
		return nil, err
	}
	own, err := code.FetchRecord(ctx, request.Run)
	switch {
	case err != nil:
		return nil, err
	case own != nil && own.Commit != request.Recheck:
		return nil, errAlreadyDone
	case request.Recheck != "" && (own == nil || own.Status != coderepo.Done || own.Work == ""):
		return nil, mission.Refuse("see that this clone and the daemon's have the same remote for the mission's repository",
			"the remote has no finished work of the run %s", request.Run)
	case own == nil:
		_, err = code.FetchRecord(ctx, request.Previous)
	}
	return own, err
}

// pushWithRetries pushes at least once, and then until the context ends: work that has been paid for is worth
// waiting for the remote, for as long as the dispatcher waits for it.
func (w *Worker) pushWithRetries(ctx context.Context, a *localrun.Attempt, record *coderepo.RunRecord) error {
	retry := backoff.New(time.Second, 30*time.Second)
	for {
		err := w.push(context.WithoutCancel(ctx), a.Code, a.Dir, record)
		if err == nil || ctx.Err() != nil {
			return err
		}
		w.logRunFailure(err)
		if stopErr := backoff.Sleep(ctx, retry.Next()); stopErr != nil {
			return err
		}
	}
}

func (w *Worker) logRunFailure(err error) { w.host.Log.SetError("runs", "runs wait: ", err) }

// push pushes what the agent committed to the workspace, and then the record. It closes the run's directory.
func (w *Worker) push(ctx context.Context, code *coderepo.Repo, dir *localrun.Dir, record *coderepo.RunRecord) error {
	if gitsync.Ahead(ctx, w.host.Store) {
		if err := w.sync(ctx); err != nil {
			return err
		}
	}
	if err := code.PushRecord(ctx, record, dir.Request.Recheck); err != nil {
		return err
	}
	dir.Close()
	w.host.Log.Info(fmt.Sprintf("%s: %s: %s", record.Task, record.Status, document.Shorten(record.Text, 100)),
		"run", record.Run)
	return nil
}

// pushOrphans ends the runs that a worker left here when it died, and pushes their work.
func (w *Worker) pushOrphans(ctx context.Context) error {
	var errs []error
	for dir := range localrun.Orphans(w.host.Store.Local.WorkedDir()) {
		if err := w.pushOrphan(ctx, dir); err != nil {
			dir.Unlock()
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (w *Worker) pushOrphan(ctx context.Context, dir *localrun.Dir) error {
	language := w.host.Store.Language(ctx)
	record := dir.Abort(w.host.Store.Now(), language)
	code, err := w.host.OpenCode(ctx, dir.Claim)
	if err != nil {
		return err
	}
	if code != nil {
		defer code.Close()
	}
	if code == nil || dir.Request == nil {
		dir.Close()
		return nil
	}
	record.Worker = w.Name
	remoteErr := code.CheckShared()
	rescueErr := dir.Rescue(ctx, code, record, language)
	if err := errors.Join(remoteErr, rescueErr); err != nil {
		return err
	}
	return w.push(ctx, code, dir, record)
}

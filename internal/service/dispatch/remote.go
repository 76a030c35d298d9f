package dispatch

import (
	"context"
	"errors"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/localrun"
	"control-mision/internal/store/gitrepo"
)

// A remoteAttempt is an attempt that a worker does: send the request, wait, and fetch the record from git.
// Each step can be repeated, so the next dispatcher takes over from one that stopped by starting again.
type remoteAttempt struct {
	*Dispatcher
	dir     *localrun.Dir
	request cluster.WorkRequest
	// code is nil if the mission is gone.
	code *coderepo.Repo
	// progress is the last that the worker reported.
	progress localdata.Progress
}

// errDetached leaves a run to its worker, for the next dispatcher to collect.
var errDetached = errors.New("its worker goes on")

// newWorkRequest fails if the mission's repository cannot be opened, or workers cannot reach it.
func newWorkRequest(a *runs.Attempt) (*cluster.WorkRequest, error) {
	code, err := coderepo.Open(a.View, a.Mission)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	// Time in the queue counts against the attempt's own limit, so it gets a small share.
	t := a.View.Config.Timeouts
	return &cluster.WorkRequest{
		Claim: a.Claim, Previous: a.Subtask.Run, Base: code.BaseName(),
		Limits: cluster.Limits{Queue: max(t.Attempt/10, time.Second), Work: t.Attempt, Heartbeat: t.Heartbeat},
	}, code.CheckShared()
}

func (d *Dispatcher) newRemoteAttempt(s *state.View, dir *localrun.Dir) (a *remoteAttempt, err error) {
	a = &remoteAttempt{Dispatcher: d, dir: dir, request: *dir.Request}
	if m := s.Lookup(dir.Claim.Task.Mission); m != nil {
		a.code, err = coderepo.Open(s, m)
	}
	return a, err
}

// An unrunnable is an attempt that no worker could do. It blocks its subtask until a person mends the set-up.
type unrunnable struct {
	claim  coderepo.Claim
	reason error
	at     time.Time
	// language is that of the block.
	language i18n.Language
}

func (u unrunnable) Execute(context.Context, *localrun.BranchLock) (*coderepo.RunRecord, error) {
	_, hint := fault.Explain(u.reason)
	return &coderepo.RunRecord{
		Claim: u.claim, Status: coderepo.Blocked, Text: u.language.Sprintf("%v: %s", u.reason, hint),
		Usage: runner.Usage{Known: true}, Ended: u.at,
	}, nil
}

// maxRechecks is only reached if something outside this dispatcher keeps moving the branch.
const maxRechecks = 3

func (a *remoteAttempt) Execute(ctx context.Context, branch *localrun.BranchLock) (*coderepo.RunRecord, error) {
	if a.code != nil {
		defer a.code.Close()
	}
	a.dir.Logf("%s, attempt %d, by %s through %s, is for a worker",
		a.request.Task, a.request.Attempt, a.request.Agent, a.request.Partner)
	a.host.AwaitEnd(ctx, a.request.Previous)
	if err := a.collectTakeover(ctx); err != nil {
		return nil, err
	}
	record, err := a.run(ctx)
	// Workers do not wait for each other, so the branch may have moved under this one. Its work is then merged and
	// checked again, with no model, while the branch's lock holds the others back.
	for round := 0; err == nil && record.Status == coderepo.Done && record.Work != "" && round < maxRechecks; round++ {
		branch.Acquire()
		publishErr := runs.Publish(context.WithoutCancel(ctx), a.host.Store, record)
		if !errors.Is(publishErr, gitrepo.ErrBehind) {
			break
		}
		a.dir.Logf("%s has moved, so the work is merged and checked again", a.request.Task.Mission.Branch())
		a.request.Recheck = record.Commit
		var rechecked *coderepo.RunRecord
		rechecked, err = a.run(ctx)
		if err != nil || rechecked.Commit == "" {
			break
		}
		record = rechecked
	}
	if err != nil {
		return nil, err
	}
	a.dir.Logf("%s: %s", record.Status, document.Shorten(record.Text, 300))
	if record.Worker != "" {
		a.dir.Logf(`its output is on %s: run "mision run logs %s" there`,
			document.Shorten(record.Worker, 100), a.request.Task)
	}
	return record, nil
}

// collectTakeover sends the workers what a person left on this machine, if the last run was theirs.
func (a *remoteAttempt) collectTakeover(ctx context.Context) error {
	if a.code == nil || a.request.Previous == "" {
		return nil
	}
	s, err := a.host.Store.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return err
	}
	return localrun.CollectTakeover(ctx, s, a.code, a.request.Task, a.request.Previous)
}

// run returns the record of the request or, if no worker has left one, a record that says why.
func (a *remoteAttempt) run(ctx context.Context) (*coderepo.RunRecord, error) {
	a.progress = localdata.Progress{}
	a.host.Store.Local.Progress(a.request.Run).Write(a.progress)
	record, status := a.await(ctx)
	if record == nil && ctx.Err() != nil {
		if a.inDaemon && !localrun.Superseded(ctx) {
			return nil, errDetached
		}
		record, status = a.cancel(ctx)
	}
	if record != nil {
		return record, nil
	}
	record = &coderepo.RunRecord{
		Claim: a.request.Claim, Status: coderepo.Interrupted, Ended: a.host.Store.Now(),
		Usage: runner.Usage{Known: status == cluster.Declined || status == cluster.Untaken},
	}
	language := a.host.Store.Language(context.WithoutCancel(ctx))
	switch {
	case ctx.Err() != nil:
		record.Text = language.Sprintf("The run was stopped.")
	case status == cluster.Declined:
		record.Text = language.Sprintf("The workers declined it, and their logs say why.")
		schedule.StartCooldown(
			a.host.Store,
			a.request.Partner,
			"its workers declined an attempt, and their logs say why",
			time.Time{},
		)
	case status == cluster.Untaken:
		record.Text = language.Sprintf("No worker was free to take it in %s.", mission.FormatDuration(a.request.Limits.Queue))
	default:
		record.Text = language.Sprintf("Its worker was lost, and left no record.")
	}
	return record, nil
}

// await sends the request and waits, through any outage, until git has the record, the request has ended without
// one, or the context ends.
func (a *remoteAttempt) await(ctx context.Context) (*coderepo.RunRecord, cluster.DeliveryStatus) {
	var status cluster.DeliveryStatus
	var sent bool
	retry := backoff.New(firstRetry, a.request.Limits.Heartbeat/4)
	for {
		// The server's errors are left to listWorkers, which reports them once for all the runs.
		if client := a.workers.currentClient(); status == "" && client != nil {
			if !sent {
				err := client.Start(ctx, a.request)
				sent = err == nil
			}
			if sent {
				status, _ = client.Wait(ctx, a.request, a.onProgress)
			}
		}
		if ctx.Err() != nil {
			return nil, status
		}
		// Git is asked even when the server is down, as the worker needs only git to finish.
		record, err := a.fetchRecord(ctx)
		if record != nil || err == nil && status != "" {
			return record, status
		}
		if err != nil {
			a.logFailure(ctx, err)
		}
		if err := backoff.Sleep(ctx, retry.Next()); err != nil {
			return nil, status
		}
	}
}

// cancel cancels the request, and gives its worker a heartbeat's time to save the work.
// A worker that cannot be told learns of it from git.
func (a *remoteAttempt) cancel(ctx context.Context) (*coderepo.RunRecord, cluster.DeliveryStatus) {
	ctx = context.WithoutCancel(ctx)
	status := cluster.Lost
	if client := a.workers.currentClient(); client != nil {
		waitCtx, stop := context.WithTimeout(ctx, a.request.Limits.Heartbeat+10*time.Second)
		defer stop()
		err := client.Cancel(waitCtx, a.request)
		if err == nil {
			status, _ = client.Wait(waitCtx, a.request, a.onProgress)
		}
	}
	record, _ := a.fetchRecord(ctx) // without it, the run counts as its reservation
	return record, status
}

// fetchRecord returns the record that a worker has pushed for the request, or nil.
func (a *remoteAttempt) fetchRecord(ctx context.Context) (*coderepo.RunRecord, error) {
	if a.code == nil {
		return nil, nil
	}
	record, err := a.code.FetchRecord(ctx, a.request.Run)
	if record == nil || record.Commit == a.request.Recheck {
		return nil, err
	}
	// The worker is not trusted for the claim, or for a time in the future.
	record.Claim = a.request.Claim
	if record.Ended.After(a.host.Store.Now()) {
		record.Ended = a.host.Store.Now()
	}
	return record, nil
}

func (a *remoteAttempt) onProgress(progress localdata.Progress) {
	if progress == a.progress || progress.Worker == "" {
		return
	}
	a.progress = progress
	a.host.Store.Local.Progress(a.request.Run).Write(progress)
	if progress.Step != "" {
		a.dir.Logf("on %s: %s", document.Shorten(progress.Worker, 100), document.Shorten(progress.Step, 100))
	}
}

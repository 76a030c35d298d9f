package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/control"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
	"control-mision/internal/service/consult"
	"control-mision/internal/service/localrun"
	"control-mision/internal/store/gitrepo"
)

// An executor gets one claimed attempt done: a localrun.Attempt here, and a remoteAttempt on a worker.
type executor interface {
	// Execute returns the run's record. After an error, the run's directory stays as an orphan.
	Execute(ctx context.Context, branch *localrun.BranchLock) (*coderepo.RunRecord, error)
}

// startReady claims and starts subtasks until none can start. It returns when one might, if that is known.
func (d *Dispatcher) startReady(ctx context.Context) (next time.Time, err error) {
	for {
		// A run's directory is made before its claim is committed, so that a crash between the two leaves an orphan.
		var dirs []*localrun.Dir
		var requestErr error
		claimed, next, err := runs.ClaimNext(ctx, d.host.Store, d.Only, d.Debouncer, func(a *runs.Attempt) error {
			var request *cluster.WorkRequest
			requestErr = nil
			if a.View.Config.Executor == config.OnTemporal {
				request, requestErr = newWorkRequest(a)
			}
			dir, err := localrun.NewDir(d.host.Store.Local.RunsDir(), a.Claim, request)
			if err == nil {
				dirs = append(dirs, dir)
			}
			return err
		})
		var won *localrun.Dir
		for _, dir := range dirs {
			if claimed != nil && dir.Claim.Run == claimed.Run {
				won = dir
			} else { // that claim lost a race
				dir.Remove()
			}
		}
		if err != nil || claimed == nil {
			return next, err
		}
		d.host.Log.Commits(claimed.Commits)
		if won != nil { // a claim for an outbox has no run
			d.start(ctx, d.executorFor(claimed, won, requestErr), won)
		}
	}
}

func (d *Dispatcher) executorFor(a *runs.Attempt, dir *localrun.Dir, requestErr error) executor {
	if a.View.Config.Executor == config.Local {
		return &localrun.Attempt{Host: d.host, Attempt: a, Dir: dir}
	}
	if requestErr != nil {
		return unrunnable{a.Claim, requestErr, d.host.Store.Now(), a.View.Config.Language}
	}
	remote, err := d.newRemoteAttempt(a.View, dir)
	if err != nil {
		return unrunnable{a.Claim, err, d.host.Store.Now(), a.View.Config.Language}
	}
	return remote
}

// start executes a run in the background, and records its result.
func (d *Dispatcher) start(ctx context.Context, e executor, dir *localrun.Dir) {
	runCtx, done := d.host.Track(ctx, dir.Claim)
	task := dir.Claim.Task
	branch, leave := d.joinBranch(task.Mission)
	d.tasks.Go(func() {
		record, err := e.Execute(runCtx, branch)
		ctx := context.WithoutCancel(ctx)
		if err == nil {
			err = d.recordResult(ctx, dir, record)
		} else {
			dir.Unlock()
		}
		leave()
		if errors.Is(err, errDetached) {
			d.host.Log.Info(fmt.Sprintf("%s: %v, and the next daemon collects the result", task, err))
		} else if err != nil && !errors.Is(err, runs.ErrLater) {
			d.logFailure(ctx, fmt.Errorf("%s: %w", task, err))
		}
		done()
		d.Wake()
	})
}

// A sharedBranch is the mutex behind the localrun.BranchLock of a mission's runs, and how many of those there are.
type sharedBranch struct {
	mutex sync.Mutex
	runs  int
}

// joinBranch gives a run its lock on a mission's branch. leave releases it, and forgets the branch after its last run.
func (d *Dispatcher) joinBranch(id mission.ID) (lock *localrun.BranchLock, leave func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	branch := cmp.Or(d.branches[id], &sharedBranch{})
	branch.runs++
	d.branches[id] = branch
	lock = &localrun.BranchLock{Mutex: &branch.mutex}
	return lock, func() {
		lock.Release()
		d.mu.Lock()
		defer d.mu.Unlock()
		branch.runs--
		if branch.runs == 0 {
			delete(d.branches, id)
		}
	}
}

// recordResult records a run's result and, where no daemon will, syncs it. Other clones have seen its claim. Without
// the result they would count only its reservation, time it out, and pay for it again.
func (d *Dispatcher) recordResult(ctx context.Context, dir *localrun.Dir, record *coderepo.RunRecord) error {
	err := d.host.RecordResult(ctx, dir, record)
	if err == nil && !d.inDaemon && record.Attempt > 0 {
		d.syncResult(ctx)
	}
	return err
}

// syncTimeout bounds the wait for the remote after a run, which may be one that Ctrl-C has ended.
const syncTimeout = 20 * time.Second

func (d *Dispatcher) syncResult(ctx context.Context) {
	s, err := d.host.Store.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil || s.Config.Remote == "" {
		return
	}
	d.syncing.Lock()
	defer d.syncing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if _, err := control.Sync(ctx, d.host.Store, control.SyncOptions{}); err != nil {
		d.host.Log.Warn("other clones do not have this result yet: "+err.Error(), "hint", "mision sync")
	}
}

// adoptOrphans records the results of the orphans that ran here, and goes back to waiting for those on workers.
func (d *Dispatcher) adoptOrphans(ctx context.Context) error {
	var errs []error
	for dir := range localrun.Orphans(d.host.Store.Local.RunsDir()) {
		err := d.adopt(ctx, dir)
		if err != nil {
			dir.Unlock()
		}
		if _, busy := errors.AsType[*gitrepo.BusyError](err); !busy && !errors.Is(err, runs.ErrLater) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (d *Dispatcher) adopt(ctx context.Context, dir *localrun.Dir) error {
	if record, ok := dir.Record(); ok {
		return d.recordResult(ctx, dir, record)
	}
	inDoubt, err := runs.InDoubt(ctx, d.host.Store, dir.Claim)
	if err != nil {
		return err
	}
	if inDoubt {
		return runs.ErrLater
	}
	if dir.Request != nil {
		return d.resumeRemote(ctx, dir)
	}
	language := d.host.Store.Language(ctx)
	record := dir.Abort(d.host.Store.Now(), language)
	code, err := d.host.OpenCode(ctx, dir.Claim)
	if code != nil {
		defer code.Close()
		err = dir.Rescue(ctx, code, record, language)
	}
	if err != nil {
		return err
	}
	return d.recordResult(ctx, dir, record)
}

func (d *Dispatcher) resumeRemote(ctx context.Context, dir *localrun.Dir) error {
	s, err := d.host.Store.Read(ctx)
	if err != nil {
		return err
	}
	remote, err := d.newRemoteAttempt(s, dir)
	if err != nil {
		return err
	}
	d.start(ctx, remote, dir)
	d.Wake() // its claim may be superseded by now
	return nil
}

// answerQuestions has agents answer the questions that wait for them, one at a time for each agent.
func (d *Dispatcher) answerQuestions(ctx context.Context) error {
	s, err := d.host.Store.Read(ctx)
	if err != nil || s.HeldError() != nil {
		return err
	}
	unanswered, err := runs.Unanswered(ctx, s, d.Only)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range unanswered {
		if m.Kind == message.Question && !d.answering[m.To] && len(d.answering) < s.Config.Concurrency.Total {
			d.answering[m.To] = true
			d.tasks.Go(func() { d.answer(ctx, m) })
		}
	}
	return err
}

func (d *Dispatcher) answer(ctx context.Context, question state.Message) {
	err := consult.Consultant{Host: d.host}.Answer(ctx, question)
	if err != nil && !errors.Is(err, runs.ErrAnswered) {
		d.logFailure(ctx, err)
	}
	d.mu.Lock()
	delete(d.answering, question.To)
	d.mu.Unlock()
	if err == nil {
		d.Wake()
	}
}

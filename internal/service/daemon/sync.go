package daemon

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/core/control"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/store/gitrepo"
)

// A Poller asks an outside service for changes after each sync. It calls sync to have its commits pushed, and returns
// them.
type Poller interface {
	Poll(ctx context.Context, sync func() error) ([]txn.Commit, error)
}

// maxSyncRetry bounds the backoff while the remote or a poller fails.
const maxSyncRetry = 5 * time.Minute

// RemoteChanged makes the daemon sync now. A webhook calls it.
func (d *Daemon) RemoteChanged() { d.remoteChanged.Send() }

// A syncLoop syncs with the remote, and runs the pollers. It is apart from the passes, so that a slow network never
// delays a save.
type syncLoop struct {
	*Daemon
	// synced is the commit that the last sync left on the remote.
	synced gitrepo.ID
	// Each has a backoff of its own, so that a poller's failure does not put the sync off.
	syncRetry, pollRetry *backoff.Backoff
}

func (d *Daemon) runSyncLoop(ctx context.Context) {
	l := &syncLoop{
		Daemon: d, syncRetry: backoff.New(firstRetry, maxSyncRetry), pollRetry: backoff.New(firstRetry, maxSyncRetry),
	}
	for timer := time.NewTimer(0); ; {
		headMayHaveMoved, fetchDue := d.headMayHaveMoved, d.fetchDue
		if d.offline.Load() {
			headMayHaveMoved, fetchDue = nil, nil // neither is a reason to think that the remote is back
		}
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-d.remoteChanged:
		case <-fetchDue:
		case <-headMayHaveMoved:
			if head, _ := d.Store.Workspace.Head(); head.Commit == l.synced {
				continue
			}
		}
		wait, err := l.round(ctx)
		if ctx.Err() != nil {
			return
		}
		d.idle.Reset(idleAfter)
		logOutage(d.log, "remote", err, "in step with the remote again")
		wasOffline := d.offline.Swap(err != nil)
		if err != nil && !wasOffline {
			d.wentOffline.Send()
		}
		retryIn := l.syncRetry.After(err)
		timer.Reset(cmp.Or(retryIn, wait))
	}
}

// round looks for merged branches, syncs and polls. It returns the wait until the next round.
func (l *syncLoop) round(ctx context.Context) (wait time.Duration, err error) {
	s, err := l.Store.ReadScope(ctx, state.Scope{NoMissions: !l.unmerged.Load()})
	if err != nil {
		return 0, err
	}
	wait = s.Config.Timeouts.Poll
	l.synced = s.Head.Commit
	held := s.HeldError() != nil
	if !held {
		commits, _ := runs.NoticeMerges(ctx, s, true) // the next pass reports what keeps it from committing
		l.log.Commits(commits)
	}
	if s.Config.Remote == "" || held {
		return wait, nil // the pass reports why it is held
	}
	err = l.sync(ctx)
	var pollErr error
	for _, poller := range l.Pollers {
		commits, thisErr := poller.Poll(ctx, func() error {
			err = l.sync(ctx)
			return err
		})
		l.log.Commits(commits)
		pollErr = cmp.Or(pollErr, thisErr)
	}
	if ctx.Err() == nil {
		logOutage(l.log, "pollers", pollErr, "Gitea answers again")
	}
	// A change that a webhook announced must not wait for the next poll because one call failed.
	retryIn := l.pollRetry.After(pollErr)
	return min(wait, cmp.Or(retryIn, wait)), err
}

func (l *syncLoop) sync(ctx context.Context) error {
	result, err := control.Sync(ctx, l.Store, control.SyncOptions{Debouncer: l.debouncer})
	l.synced = result.Commit
	for _, report := range result.Reports {
		logReport(l.log, report)
	}
	if result.Pulled+result.Pushed > 0 {
		l.log.Info(fmt.Sprintf("%s/%s: pulled %d, pushed %d", result.Remote, result.Branch, result.Pulled, result.Pushed),
			"pulled", result.Pulled, "pushed", result.Pushed)
	}
	for _, file := range result.Conflicts {
		l.log.Warn("two clones changed the same thing, and both versions are kept", "hint", "see "+file)
	}
	return err
}

package daemon

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/store/gitrepo"
)

// A Door is an outside service that is polled after each sync. It returns the commits that it made.
type Door interface {
	Poll(ctx context.Context) ([]control.Made, error)
}

// lastRemoteRetry bounds the backoff while the remote is away.
const lastRemoteRetry = 5 * time.Minute

// A backoff is the pause before the next try, and is zero after a success.
type backoff time.Duration

// note doubles the pause after a failure, and returns it.
func (b *backoff) note(err error) time.Duration {
	*b = min(max(2**b, backoff(firstRetry)), backoff(lastRemoteRetry))
	if err == nil {
		*b = 0
	}
	return time.Duration(*b)
}

// A signal wakes a loop. Several that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Delivered tells the daemon that something has changed on the remote.
func (d *Daemon) Delivered() { d.delivered.send() }

// keepInStep syncs and polls. It has a loop of its own, so that a slow network never delays a save.
func (d *Daemon) keepInStep(ctx context.Context) {
	log := teller{log: d.Log}
	var retry, doorRetry backoff
	var synced gitrepo.ID
	for timer := time.NewTimer(0); ; {
		moved, due := d.moved, d.due
		if retry > 0 {
			moved, due = nil, nil // neither is a reason to think that the remote is back
		}
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-d.delivered:
		case <-due:
		case <-moved:
			if head, _ := d.Control.Workspace().Head(); head.Commit == synced {
				continue
			}
		}
		wait := lastRetry
		look := d.Control.SurveyCatalog
		if d.unmerged.Load() {
			look = d.Control.Survey
		}
		s, err := look(ctx)
		if err == nil {
			wait = s.Config.Timeouts.Poll
			if d.Control.Held(s) == nil {
				made, _ := d.Control.NoticeMerges(ctx, s, true) // what keeps it from committing, the next pass reports
				log.commits(made)
			}
			synced = s.Head.Commit
			if s.Config.Remote != "" && d.Control.Held(s) == nil {
				synced, err = d.exchange(ctx, &log, &doorRetry)
				// What a delivery told of must not wait for the next poll because one call failed.
				wait = min(wait, cmp.Or(time.Duration(doorRetry), wait))
			}
		}
		if ctx.Err() != nil {
			return
		}
		log.tellRemote(err)
		wasOffline := d.offline.Swap(err != nil)
		if err != nil && !wasOffline {
			d.lost.send()
		}
		timer.Reset(cmp.Or(retry.note(err), wait))
	}
}

// exchange returns the commit that the remote has from us. A door's own failure does not back the sync off.
func (d *Daemon) exchange(ctx context.Context, log *teller, doorRetry *backoff) (gitrepo.ID, error) {
	sync := func() (gitrepo.ID, error) {
		done, err := d.Control.Sync(ctx, control.SyncOptions{Patience: d.patience})
		for _, report := range done.Reports {
			log.notices(report.Notices)
			log.commits(report.Made)
		}
		if done.Pulled+done.Pushed > 0 {
			d.Log.Info(fmt.Sprintf("%s/%s: pulled %d, pushed %d", done.Remote, done.Branch, done.Pulled, done.Pushed), "pulled",
				done.Pulled, "pushed", done.Pushed)
		}
		for _, note := range done.Conflicts {
			d.Log.Warn("two clones changed the same thing, and both versions are kept", "hint", "see "+note)
		}
		return done.Commit, err
	}
	synced, err := sync()
	var doorErr error
	for _, door := range d.Doors {
		made, failure := door.Poll(ctx)
		log.commits(made)
		doorErr = cmp.Or(doorErr, failure)
		if len(made) > 0 && err == nil {
			synced, err = sync()
		}
	}
	doorRetry.note(doorErr)
	if ctx.Err() == nil {
		log.tellDoor(doorErr)
	}
	return synced, err
}

// announce runs the event scripts, apart from the passes, so that a slow one delays nothing.
func (d *Daemon) announce(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.passed:
			for _, err := range d.Control.Announce(ctx) {
				if ctx.Err() == nil {
					d.Log.Warn(err.Error())
				}
			}
		}
	}
}

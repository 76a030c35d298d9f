package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// errAgain starts a write over because the branch has moved, by its own doing or while it was unlocked.
var errAgain = errors.New("the remote keeps moving")

// startOver returns an error, or errAgain if there is none.
func startOver(err error) error {
	if err != nil {
		return err
	}
	return errAgain
}

// commandFetchTimeout is shorter than a sync's, as someone is waiting for the command.
const commandFetchTimeout = 15 * time.Second

// landOwn lands a command's plan, whose first caughtUp commits were due anyway.
// With a remote, a plan that starts a subtask is pushed before the branch moves, so that of two clones one wins.
func landOwn(ctx context.Context, tx *Tx, p *plan, caughtUp int, by actor) ([]Made, error) {
	s := tx.View
	starts := slices.ContainsFunc(p.records[caughtUp:], func(r history.Record) bool { return r.Event == mission.Start })
	if !starts || slices.ContainsFunc(p.records, hasSource) || s.Config.Remote == "" || s.held() != nil {
		return tx.land(ctx, p)
	}
	if tx.Unreachable == nil {
		made, err := claim(ctx, tx, p, caughtUp)
		if !isSyncError(err) {
			return made, err
		}
		tx.Unreachable = err
	}
	if s.Agents.Named(by.name) != nil {
		_, hint := Explain(tx.Unreachable)
		return nil, &SyncError{fmt.Sprintf("an agent's claim must reach the remote first, and %s", tx.Unreachable), hint}
	}
	// A person is never kept from their work by the network. If two take the same subtask, the merge says so.
	return tx.land(ctx, p)
}

func isSyncError(err error) bool {
	_, is := errors.AsType[*SyncError](err)
	return is
}

// claim pushes a plan's commits, and then brings them into the branch as it would anyone's.
func claim(ctx context.Context, tx *Tx, p *plan, caughtUp int) ([]Made, error) {
	c, s := tx.Store, tx.View
	l, err := c.link(s)
	if err != nil {
		return nil, err
	}
	if caughtUp > 0 {
		due := *p
		due.commits, due.records = p.commits[:caughtUp], p.records[:caughtUp]
		if _, err := tx.land(ctx, &due); err != nil {
			return nil, err
		}
		tx.Warnings = append(tx.Warnings, p.warnings()...)
		return nil, errAgain
	}
	if !tx.Pulled {
		if err := pull(ctx, tx, l); err != nil {
			return nil, err
		}
	}
	head, err := c.ws.Head()
	if err != nil || head != s.Head {
		return nil, startOver(err)
	}
	// Two clones that made the same commit in the same second would both push it with success.
	claimed := *p
	claimed.commits, claimed.records = slices.Clone(p.commits), slices.Clone(p.records)
	claimed.annotate(0, history.Trailer{Key: history.Claim, Value: rand.Text()})
	ids, err := c.ws.Build(ctx, s.Head.Commit, c.Now(), claimed.commits...)
	if err != nil {
		return nil, err
	}
	tip, last := tx.RemoteTip, ids[len(ids)-1]
	var pushErr error
	lockErr := tx.Unlocked(ctx, func() { pushErr = c.push(ctx, l, tip, last) })
	switch {
	case pushErr != nil && lockErr != nil:
		return nil, lockErr
	case errors.Is(pushErr, gitrepo.ErrBehind):
		tx.Pulled = false
		return nil, errAgain
	case pushErr != nil:
		return nil, pushErr
	}
	// The claim is won. If it cannot be checked out now, the next sync brings it.
	for try := 0; lockErr == nil && try < maxTries; try++ {
		err := integrate(context.WithoutCancel(ctx), tx, l, last, &Synced{})
		if !errors.Is(err, gitrepo.ErrMoved) {
			break
		}
	}
	made := make([]Made, len(ids))
	for i, id := range ids {
		made[i] = Made{id, c.Now(), claimed.records[i]}
	}
	return made, nil
}

// pull fetches and merges from inside a write, which is unlocked during the fetch.
func pull(ctx context.Context, tx *Tx, l link) error {
	c := tx.Store
	asked := c.Now()
	var tip gitrepo.ID
	var fetchErr error
	lockErr := tx.Unlocked(ctx, func() {
		hurried, cancel := context.WithTimeout(ctx, commandFetchTimeout)
		defer cancel()
		tip, fetchErr = c.fetch(hurried, l, false)
	})
	if err := cmp.Or(lockErr, fetchErr); err != nil {
		return err
	}
	if err := integrate(ctx, tx, l, tip, &Synced{}); err != nil {
		return err
	}
	tx.Pulled, tx.RemoteTip = true, tip
	c.noteFetched(asked)
	return nil
}

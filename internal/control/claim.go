package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/gitrepo"
	"control-mision/internal/history"
	"control-mision/internal/mission"
)

// errAgain starts a write over because it has itself moved the branch.
var errAgain = errors.New("the remote keeps moving")

// landOwn lands a command's plan, whose first caughtUp commits were due anyway.
// With a remote, a plan that starts a subtask is pushed before the branch moves, so that of two clones one wins.
func (c *Control) landOwn(ctx context.Context, s *Survey, p *plan, caughtUp int, by actor) ([]Made, error) {
	starts := slices.ContainsFunc(p.records[caughtUp:], func(r history.Record) bool { return r.Event == mission.Start })
	if !starts || slices.ContainsFunc(p.records, hasSource) || s.Config.Remote == "" || c.held(s) != nil {
		return c.land(ctx, s.Head, p)
	}
	made, err := c.claim(ctx, s, p, caughtUp)
	// A person is never kept from their work by the network. If two take the same subtask, the merge says so.
	if failure, ok := errors.AsType[*SyncError](err); ok && s.Agents.Named(by.name) == nil {
		if head, _ := c.ws.Head(); head != s.Head {
			return nil, errAgain
		}
		return c.land(ctx, s.Head, p)
	} else if ok {
		return nil, &SyncError{fmt.Sprintf("an agent's claim must reach the remote first, and %s", failure.Message), failure.Hint}
	}
	return made, err
}

func (c *Control) claim(ctx context.Context, s *Survey, p *plan, caughtUp int) ([]Made, error) {
	again := func(err error) error { return firstError(err, func() error { return errAgain }) }
	l, err := c.link(s)
	if err != nil {
		return nil, err
	}
	// Saves wait meanwhile, so a network that does not answer is given up on sooner than in a sync.
	hurried, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	tip, err := c.fetch(hurried, l, false)
	if err != nil {
		return nil, err
	}
	if has, err := c.ws.Contains(s.Head.Commit, tip); err != nil || !has {
		return nil, again(firstError(err, func() error { return c.integrate(ctx, l, tip, &Synced{}) }))
	}
	if caughtUp > 0 {
		due := *p
		due.commits, due.records = p.commits[:caughtUp], p.records[:caughtUp]
		_, err := c.land(ctx, s.Head, &due)
		return nil, again(err)
	}
	// Two clones that made the same commit in the same second would both push it with success.
	p.annotate(0, history.Trailer{Key: history.Claim, Value: rand.Text()})
	ids, err := c.ws.Build(ctx, s.Head.Commit, c.Now(), p.commits...)
	if err != nil {
		return nil, err
	}
	if err := c.push(ctx, l, tip, ids[len(ids)-1]); errors.Is(err, gitrepo.ErrBehind) {
		return nil, errAgain
	} else if err != nil {
		return nil, err
	}
	// The claim is won. If it cannot be checked out now, the next sync brings it.
	for range maxTries {
		if !errors.Is(c.integrate(context.WithoutCancel(ctx), l, ids[len(ids)-1], &Synced{}), gitrepo.ErrMoved) {
			break
		}
	}
	made := make([]Made, len(ids))
	for i, id := range ids {
		made[i] = Made{id, c.Now(), p.records[i]}
	}
	return made, nil
}

package gitsync

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// commandFetchTimeout is shorter than a sync's, as someone is waiting for the command.
const commandFetchTimeout = 15 * time.Second

// CommitOwn commits a command's changeset, whose first caughtUp commits were due anyway. With a remote, a changeset
// that starts a subtask is pushed before the branch moves, so that only one of two clones can win.
func CommitOwn(ctx context.Context, tx *txn.Tx, p *txn.Changeset, caughtUp int, by state.Actor) ([]txn.Commit, error) {
	s := tx.View
	starts := slices.ContainsFunc(p.Records[caughtUp:], func(r history.Record) bool { return r.Event == mission.Start })
	if !starts || slices.ContainsFunc(p.Records, history.Record.HasSource) || s.Config.Remote == "" || s.Held() != nil {
		return tx.Commit(ctx, p)
	}
	if tx.Unreachable == nil {
		made, err := claim(ctx, tx, p, caughtUp)
		if !fault.IsExternal(err) {
			return made, err
		}
		tx.Unreachable = err
	}
	if s.Agents.Named(by.Name) != nil {
		_, hint := fault.Explain(tx.Unreachable)
		return nil, &fault.External{
			Message: i18n.Textf("an agent's claim must reach the remote first, and %s", tx.Unreachable),
			Hint:    hint,
		}
	}
	// A person is never kept from their work by the network. If two take the same subtask, the merge says so.
	return tx.Commit(ctx, p)
}

// claim pushes a changeset's commits, and then merges them into the branch as it would anyone's.
func claim(ctx context.Context, tx *txn.Tx, p *txn.Changeset, caughtUp int) ([]txn.Commit, error) {
	c, s := tx.Store, tx.View
	remote, err := OpenRemote(s)
	if err != nil {
		return nil, err
	}
	if caughtUp > 0 {
		due := *p
		due.Commits, due.Records = p.Commits[:caughtUp], p.Records[:caughtUp]
		if _, err := tx.Commit(ctx, &due); err != nil {
			return nil, err
		}
		tx.Warnings = append(tx.Warnings, p.Warnings()...)
		return nil, fault.ErrRetry
	}
	if !tx.Pulled {
		if err := pull(ctx, tx, remote); err != nil {
			return nil, err
		}
	}
	head, err := c.Workspace.Head()
	if err != nil || head != s.Head {
		return nil, fault.RetryUnless(err)
	}
	// Two clones that made the same commit in the same second would both push it with success.
	claimed := *p
	claimed.Commits, claimed.Records = slices.Clone(p.Commits), slices.Clone(p.Records)
	claimed.Annotate(0, history.Trailer{Key: history.Claim, Value: rand.Text()})
	ids, err := c.Workspace.Build(ctx, s.Head.Commit, c.Now(), claimed.Commits...)
	if err != nil {
		return nil, err
	}
	tip, last := tx.RemoteTip, ids[len(ids)-1]
	var pushErr error
	lockErr := tx.Unlocked(ctx, func() { pushErr = Push(ctx, c, remote, tip, last) })
	switch {
	case pushErr != nil && lockErr != nil:
		return nil, lockErr
	case errors.Is(pushErr, gitrepo.ErrBehind):
		tx.Pulled = false
		return nil, fault.ErrRetry
	case pushErr != nil:
		return nil, pushErr
	}
	// The claim is won. If it cannot be checked out now, the next sync brings it.
	for try := 0; lockErr == nil && try < txn.MaxTries; try++ {
		err := integrate(context.WithoutCancel(ctx), tx, remote, last, &Result{})
		if !errors.Is(err, gitrepo.ErrMoved) {
			break
		}
	}
	made := make([]txn.Commit, len(ids))
	for i, id := range ids {
		made[i] = txn.Commit{Commit: id, Time: c.Now(), Record: claimed.Records[i]}
	}
	return made, nil
}

// pull fetches and merges from inside a write, which is unlocked during the fetch.
func pull(ctx context.Context, tx *txn.Tx, remote Remote) error {
	c := tx.Store
	asked := c.Now()
	var tip gitrepo.ID
	var fetchErr error
	lockErr := tx.Unlocked(ctx, func() {
		hurried, cancel := context.WithTimeout(ctx, commandFetchTimeout)
		defer cancel()
		tip, fetchErr = Fetch(hurried, c, remote, false)
	})
	if err := cmp.Or(lockErr, fetchErr); err != nil {
		return err
	}
	if err := integrate(ctx, tx, remote, tip, &Result{}); err != nil {
		return err
	}
	tx.Pulled, tx.RemoteTip = true, tip
	c.NoteFetched(asked)
	return nil
}

// PullForTimers brings in the remote's commits, once in a write, and then starts the write over.
// It returns nil if that was done already: the write then goes on, with whatever timers are still held.
func PullForTimers(ctx context.Context, tx *txn.Tx) error {
	c, s := tx.Store, tx.View
	mayPull := !tx.Pulled && tx.Unreachable == nil && s.Held() == nil
	if !mayPull {
		return nil
	}
	remote, err := OpenRemote(s)
	if err == nil {
		err = pull(ctx, tx, remote)
	}
	if !fault.IsExternal(err) {
		return fault.RetryUnless(err)
	}
	tx.Unreachable = err
	c.Local.NoteTrouble(localdata.TroubleSync, err)
	return fault.ErrRetry
}

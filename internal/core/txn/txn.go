// Package txn is the one way to commit to the workspace: take the lock, read, build changesets, commit them as a batch,
// and start over if a person was first.
package txn

import (
	"context"
	"errors"
	"maps"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A Tx is one try of a transaction: the write lock is held, and View is the workspace as it was read under it.
type Tx struct {
	Store  *state.Store
	View   *state.View
	Caller state.Caller
	// Actor is the caller, as commits name them.
	Actor state.Actor
	*Session
}

// A Session is what a transaction keeps over all its tries.
type Session struct {
	// Unreachable is why the remote failed. Later tries do not wait for it again.
	Unreachable error
	// Pulled is set once RemoteTip has been merged, so that starting over costs no second fetch.
	Pulled    bool
	RemoteTip gitrepo.ID
	// Warnings tell of the saves that earlier tries committed.
	Warnings document.Diagnostics

	// unlock is nil while the write lock is not held, and unlockIndex while git's index is not.
	unlock, unlockIndex func()
}

const (
	// MaxTries is how many races with a person a transaction may lose before it gives up.
	MaxTries = 40
	// After politeTries lost races, a transaction locks git's index before it reads, so that it cannot lose again.
	politeTries = 2
)

// Update runs a function under the write lock. If the function loses a race with a person or their editor
// (gitrepo.ErrMoved) or asks to start over (fault.ErrRetry), it runs again on a new view.
func Update(ctx context.Context, c *state.Store, options Options, do func(*Tx) error) (err error) {
	tx := &Tx{Store: c, Caller: c.Caller(options.Caller), Session: &Session{}}
	if tx.Caller.InRun() && !options.AgentsMay {
		return tx.Caller.NotInRun("do that")
	}
	tx.unlock, err = c.Lock(ctx)
	if err != nil {
		return err
	}
	defer tx.release()
	c.Workspace.Refresh()
	lostRaces := 0
	for try := 1; ; try++ {
		err = tx.try(ctx, options, lostRaces >= politeTries, do)
		if errors.Is(err, gitrepo.ErrMoved) {
			lostRaces++
		} else if !errors.Is(err, fault.ErrRetry) {
			return err
		}
		if try == MaxTries {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(try) * 2 * time.Millisecond):
		}
	}
}

func (tx *Tx) try(ctx context.Context, options Options, lockIndex bool, do func(*Tx) error) error {
	ws := tx.Store.Workspace
	if head, err := ws.Head(); lockIndex && err == nil && tx.Store.Unwritable(head) == nil {
		tx.unlockIndex, err = ws.Reserve(ctx)
		if err != nil {
			return err
		}
		defer tx.releaseIndex()
	}
	if options.NoView {
		return do(tx)
	}
	if options.Scope.Mission != "" {
		ws.Prepare()
	}
	for scope := options.Scope; ; scope.Mission = "" {
		withView, err := tx.Read(ctx, scope)
		if err != nil {
			return err
		}
		if reason := tx.Store.Unwritable(withView.View.Head); reason != nil {
			return reason
		}
		err = do(withView)
		if !withView.View.Partial || !state.NeedsAll(err) {
			return err
		}
	}
}

// Read reads the workspace, and returns the same transaction with that view.
func (tx *Tx) Read(ctx context.Context, scope state.Scope) (*Tx, error) {
	next := *tx
	var err error
	next.View, err = tx.Store.ReadLocked(ctx, scope)
	if err != nil {
		return nil, err
	}
	next.Actor, err = actorFor(next.View, tx.Caller)
	return &next, err
}

// Unlocked releases the write lock while a function uses the network, so that a slow remote delays no save.
// The workspace may have changed by the time that it returns. After an error the lock is not held,
// and the caller must write nothing more.
func (tx *Tx) Unlocked(ctx context.Context, useNetwork func()) (err error) {
	tx.release()
	useNetwork()
	tx.unlock, err = tx.Store.Lock(context.WithoutCancel(ctx))
	return err
}

func (s *Session) release() {
	s.releaseIndex()
	if s.unlock != nil {
		s.unlock()
		s.unlock = nil
	}
}

func (s *Session) releaseIndex() {
	if s.unlockIndex != nil {
		s.unlockIndex()
		s.unlockIndex = nil
	}
}

// Commit commits changesets as one batch, on top of the view's commit.
func (tx *Tx) Commit(ctx context.Context, plans ...*Changeset) ([]Commit, error) {
	batch := gitrepo.Batch{Head: tx.View.Head, Time: tx.Store.Now(), Seen: map[string][]byte{}}
	var made []Commit
	for _, p := range plans {
		if len(p.Commits) == 0 && p.restores {
			if err := tx.Store.Workspace.Replace(p.Path, p.Seen[p.Path], p.File.Data); err != nil {
				return nil, err
			}
			continue
		}
		batch.Commits = append(batch.Commits, p.Commits...)
		maps.Copy(batch.Seen, p.Seen)
		for _, record := range p.Records {
			made = append(made, Commit{Time: batch.Time, Record: record})
		}
	}
	if len(made) == 0 {
		return nil, nil
	}
	if cursor := tx.Store.Local.Propagated(); cursor.Get() == "" { // commands may come before any pass
		cursor.Set(batch.Head.Commit)
	}
	ids, err := tx.Store.Workspace.Commit(ctx, batch)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		made[i].Commit = id
	}
	return made, nil
}

// Options configure a transaction.
type Options struct {
	Caller state.Caller
	// AgentsMay lets a running agent make the transaction. The function must then judge each step itself.
	AgentsMay bool
	// Scope is how much of the workspace the function's view has.
	Scope state.Scope
	// NoView leaves reading to the function, with Tx.Read. It then runs even while nothing can be committed.
	NoView bool
}

// actorFor resolves a caller. In a run, that is the run's agent and nobody else.
func actorFor(s *state.View, caller state.Caller) (state.Actor, error) {
	if !caller.InRun() {
		return s.ActorNamed(caller.Name), nil
	}
	by := s.ActorNamed(caller.Run.Agent)
	if !s.IsAgent(by.Name) || caller.Name != "" && s.ActorNamed(caller.Name).Name != by.Name {
		return by, caller.NotInRun("act in another's name")
	}
	return by, nil
}

// A Commit is a commit that was made.
type Commit struct {
	Commit gitrepo.ID
	Time   time.Time
	history.Record
}

// Entry is the commit as the log shows it.
func (m Commit) Entry() history.Entry {
	return history.Entry{
		Commit: m.Commit, Time: m.Time.UTC().Truncate(time.Second), Mission: m.Mission, Subtask: m.Subtask,
		Event: m.Event, From: m.From, To: m.To, Actor: m.Actor, Subject: m.Subject(), Body: m.Body,
	}
}

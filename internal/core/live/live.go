// Package live keeps one read-only snapshot of the workspace up to date, which the requests of a server share.
package live

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/team"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

const (
	// exactUpTo is the number of missions up to which every read looks at the files. Past it, reads share a recent refresh.
	exactUpTo = 250
	// refreshEvery is the shortest pause between two refreshes that no write has asked for.
	refreshEvery = 200 * time.Millisecond
	// tooOld is the age past which a read waits for a new refresh.
	tooOld = 5 * time.Second
)

// Live is a workspace for many readers at once. It has a cache of its own, so no
// read waits for a commit, and it looks at the files only while someone is asking.
type Live struct {
	*state.Store
	reader *state.Store
	// refreshing and writing each let one goroutine in, in the order of arrival.
	refreshing, writing chan struct{}
	last                atomic.Pointer[reading]

	recent  memo[[2]gitrepo.ID, []history.Entry]
	metrics memo[string, *metrics.Metrics]
}

// A reading is the result of one refresh. Refreshes that find nothing new share a snapshot.
type reading struct {
	snapshot     *Snapshot
	err          error
	began, ended time.Time
}

// due is when the next refresh may start. The pause is as long as a refresh takes, so that watching a large workspace
// never takes a whole core.
func (s *reading) due() time.Time { return s.ended.Add(max(refreshEvery, s.ended.Sub(s.began))) }

// Follow opens the workspace for many readers. Stop releases it.
func Follow(c *state.Store) (*Live, error) {
	reader, err := state.Open(c.Workspace.Root)
	if err != nil {
		return nil, err
	}
	reader.Now = func() time.Time { return c.Now() }
	return &Live{Store: c, reader: reader, refreshing: make(chan struct{}, 1), writing: make(chan struct{}, 1)}, nil
}

// Stop waits for a refresh that is under way, and closes the reader.
func (l *Live) Stop() {
	l.refreshing <- struct{}{}
	defer func() { <-l.refreshing }()
	l.reader.Workspace.Close()
}

// Do carries out a request in its turn, and returns when every later read shows it.
func (l *Live) Do(ctx context.Context, request command.Request) (*command.Result, error) {
	select {
	case l.writing <- struct{}{}:
	case <-ctx.Done():
		return nil, &gitrepo.BusyError{Message: "too many writes were waiting, and this one was not made", Hint: "try again"}
	}
	result, err := func() (*command.Result, error) {
		defer func() { <-l.writing }()
		return command.Do(ctx, l.Store, request)
	}()
	if last := l.last.Load(); err == nil && last != nil && last.large() {
		_, _ = l.readSince(ctx, time.Now()) // the write stands, and the next read reports the fault
	}
	return result, err
}

func (s *reading) large() bool { return s.err == nil && len(s.snapshot.rows) > exactUpTo }

// Read returns the workspace as it is or, if it is large, as it was a moment ago.
func (l *Live) Read(ctx context.Context) (*Snapshot, error) {
	last, now := l.last.Load(), time.Now()
	if last == nil || !last.large() || now.Sub(last.due()) > tooOld {
		return l.readSince(ctx, now)
	}
	if now.After(last.due()) {
		select {
		case l.refreshing <- struct{}{}:
			go func() {
				defer func() { <-l.refreshing }()
				l.refresh(ctx)
			}()
		default:
		}
	}
	return last.snapshot, nil
}

// Await waits until the workspace is no longer at a revision, and returns the new one.
func (l *Live) Await(ctx context.Context, revision string) (string, error) {
	for asked := time.Now().Add(-refreshEvery); ; asked = time.Now().Add(-refreshEvery / 2) {
		snapshot, err := l.readSince(ctx, asked)
		if ctx.Err() != nil {
			return revision, ctx.Err()
		}
		if now := RevisionOf(snapshot, err); now != revision {
			return now, nil
		}
		select {
		case <-ctx.Done():
			return revision, ctx.Err()
		case <-time.After(time.Until(l.last.Load().due())):
		}
	}
}

// RevisionOf names what a read found, even if that is a workspace that cannot be read.
func RevisionOf(s *Snapshot, err error) string {
	if err != nil {
		return "unreadable"
	}
	return s.Revision
}

// AwaitCommit waits until the branch is no longer at a commit. Unlike Await, it costs nothing in a large workspace.
func (l *Live) AwaitCommit(ctx context.Context, commit gitrepo.ID) (*Snapshot, error) {
	tick := time.NewTicker(refreshEvery / 2)
	defer tick.Stop()
	for {
		if head, err := l.Workspace.Head(); err != nil {
			return nil, err
		} else if last := l.last.Load(); head.Commit != commit && last != nil && last.err == nil &&
			last.snapshot.Head == head {
			return last.snapshot, nil
		} else if head.Commit != commit {
			return l.readSince(ctx, time.Now())
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick.C:
		}
	}
}

// readSince returns the result of a refresh that began no earlier than a time. Those who wait together share one.
func (l *Live) readSince(ctx context.Context, t time.Time) (*Snapshot, error) {
	select {
	case l.refreshing <- struct{}{}:
		defer func() { <-l.refreshing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if last := l.last.Load(); last == nil || last.began.Before(t) {
		l.refresh(ctx)
	}
	last := l.last.Load()
	return last.snapshot, last.err
}

func (l *Live) refresh(ctx context.Context) {
	next, old := &reading{began: time.Now()}, (*Snapshot)(nil)
	if last := l.last.Load(); last != nil {
		old = last.snapshot
	}
	// Others share the result, so it must not end with the request that asked first.
	next.snapshot, next.err = l.snapshot(context.WithoutCancel(ctx), old)
	next.ended = time.Now()
	l.last.Store(next)
}

func (l *Live) snapshot(ctx context.Context, old *Snapshot) (*Snapshot, error) {
	s, err := l.reader.ReadScope(ctx, state.Scope{Library: true})
	if err != nil {
		return nil, err
	}
	if _, err := s.Mailboxes(); err != nil {
		return nil, err
	}
	same := old != nil && sameFiles(old.view, s)
	// Alerts also come of the time, and of what is outside the work tree.
	if same && time.Since(old.taken) < max(time.Second, time.Duration(len(s.Items))*time.Millisecond) {
		return old, nil
	}
	l.reader.Workspace.Refresh()
	status, err := status.Of(ctx, s)
	if err != nil {
		return nil, err
	}
	budget, err := team.ReadPartnerStatus(ctx, s)
	if err != nil {
		return nil, err
	}
	snap := newSnapshot(l, s, old)
	snap.Status, snap.Budget = status, budget
	if same && reflect.DeepEqual(outsideFiles(old.Status), outsideFiles(status)) && reflect.DeepEqual(old.Budget, budget) {
		snap.Revision = old.Revision
	}
	return snap, nil
}

// sameFiles reports whether two views read the same files. It relies on the cache, which gives the same pointer for a
// file that has not changed.
func sameFiles(a, b *state.View) bool {
	return a.Head == b.Head && slices.Equal(a.Scan.Entries, b.Scan.Entries) &&
		slices.EqualFunc(a.Files, b.Files, func(a, b *workspace.CatalogFile) bool {
			return a.Path == b.Path && bytes.Equal(a.Data, b.Data)
		}) &&
		slices.EqualFunc(a.Mail, b.Mail, func(a, b *state.Mailbox) bool {
			return slices.Equal(a.Files, b.Files) && slices.Equal(a.Warnings, b.Warnings)
		})
}

package lsp

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"control-mision/internal/base/wakeup"
	"control-mision/internal/core/assist"
	"control-mision/internal/core/state"
	"control-mision/internal/store/workspace"
)

const (
	// exactUpTo is the number of missions up to which the files are read again for each answer. Past it, answers come
	// from the last view, which is kept up to date in the background.
	exactUpTo = 100
	// tick is how often a follower looks for a new commit.
	tick = 500 * time.Millisecond
	// restFactor is how many times as long as a read takes a follower waits, when there is no save and no commit.
	restFactor = 50
)

// A follower keeps a recent view of one workspace.
type follower struct {
	store *state.Store
	last  atomic.Pointer[reading]
	saved wakeup.Signal
}

// A reading is the result of one read of the workspace.
type reading struct {
	view *state.View
	err  error
	// expires is when the files are read again, if nothing asks for it before.
	expires time.Time
}

// locate finds the workspace of a file on disk, and the file's path in it. It returns nil for a file that is not one
// of a workspace's own.
func (s *server) locate(file string) (*follower, string) {
	folders := strings.Split(filepath.ToSlash(state.ResolveLinks(file)), "/")
	if !slices.ContainsFunc(workspace.Dirs, func(dir string) bool { return slices.Contains(folders, dir) }) {
		return nil, ""
	}
	// A new mission's folder may not exist until it is saved.
	dir := filepath.Dir(file)
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	file = filepath.Join(state.ResolveLinks(dir), strings.TrimPrefix(file, dir))
	store, err := state.Open(state.ResolveLinks(dir))
	if err != nil {
		return nil, ""
	}
	path, inside := store.Relative(file)
	if !inside || !assist.Handles(path) {
		store.Close()
		return nil, ""
	}
	if known := s.workspaces[store.Workspace.Root]; known != nil {
		store.Close()
		return known, path
	}
	f := &follower{store: store, saved: wakeup.New()}
	f.read(s.session)
	s.workspaces[store.Workspace.Root] = f
	s.followers.Go(func() { f.follow(s.session, func() { s.republish(f) }) })
	return f, path
}

func exists(dir string) bool {
	_, err := os.Stat(dir)
	return err == nil
}

// view returns the workspace as it is or, if it is large, as it was a moment ago.
func (f *follower) view(ctx context.Context) (*state.View, error) {
	last := f.last.Load()
	if last.err != nil || len(last.view.Items) <= exactUpTo {
		last = f.read(ctx)
	}
	return last.view, last.err
}

func (f *follower) read(ctx context.Context) *reading {
	started := time.Now()
	f.store.Workspace.Refresh()
	view, err := f.store.ReadScope(ctx, state.Scope{Library: true, AnyConfig: true})
	rest := min(max(2*tick, restFactor*time.Since(started)), 10*time.Second)
	next := &reading{view, err, time.Now().Add(rest)}
	f.last.Store(next)
	return next
}

// follow reads the workspace after each save and each commit, and now and then besides. It closes the store at the end.
func (f *follower) follow(ctx context.Context, afterRead func()) {
	defer f.store.Close()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.saved:
		case <-ticker.C:
			if f.isRecent() {
				continue
			}
		}
		f.read(ctx)
		afterRead()
	}
}

func (f *follower) isRecent() bool {
	last := f.last.Load()
	head, err := f.store.Workspace.Head()
	return time.Now().Before(last.expires) && (err != nil || last.err != nil || head == last.view.Head)
}

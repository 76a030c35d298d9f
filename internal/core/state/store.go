// Package state reads the workspace at one moment. A Store is an open workspace, and a View is what it held when it
// was read, with each uncommitted edit judged. Nothing here commits.
package state

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/localdata"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Store is an open workspace, with what this process remembers about it. It is safe for concurrent use.
type Store struct {
	// Now is the clock. Tests replace it.
	Now func() time.Time
	// OnConfig, if set, is given the config in force each time that it is read.
	OnConfig func(*config.Config)
	// Unmerged has, for each base, the version of the waiting work that was last found not to be merged.
	Unmerged sync.Map
	// TimersHeld is set while the reconciler's last pass left timers waiting for a fetch.
	TimersHeld atomic.Bool

	// Local is what this machine knows, and does not commit.
	Local localdata.Dir
	// Workspace is the files and the repository. Only package txn commits to them.
	Workspace *workspace.Workspace
	// run is set when a running agent's process opened the store. It restricts every write, whoever asks for it.
	run Run

	// mu guards the workspace's cache, and the fields from here to wrote.
	mu sync.Mutex
	// before caches the version that preceded a mission's blob, which a daemon would look up on every pass.
	before  map[gitrepo.ID]*mission.Mission
	sources history.Sources
	idle    idleSet
	wrote   bool

	runs     usageMemo
	requests requestMemo
	// fetched is when the last fetch that was merged began. It is nil before the first.
	fetched atomic.Pointer[time.Time]
}

// Open finds the workspace that holds a folder.
func Open(dir string) (*Store, error) { return OpenAs(Caller{}, dir) }

// OpenAs is Open for a caller who may be a running agent. An agent gets its run's workspace, wherever it stands.
func OpenAs(caller Caller, dir string) (*Store, error) {
	ws, err := workspace.Find(cmp.Or(caller.Run.Workspace, dir))
	if err != nil {
		return nil, err
	}
	store := New(ws)
	store.run = caller.Run
	return store, nil
}

// New wraps a workspace, which need not have a config yet.
func New(ws *workspace.Workspace) *Store {
	return &Store{
		Now:       time.Now,
		Workspace: ws,
		Local:     localdata.Dir(ws.PrivateDir()),
		before:    map[gitrepo.ID]*mission.Mission{},
	}
}

// Caller completes a caller with the run that opened the store, if one did.
func (c *Store) Caller(caller Caller) Caller {
	caller.Run = cmp.Or(c.run, caller.Run)
	return caller
}

// InRun reports whether a running agent opened the store.
func (c *Store) InRun() bool { return c.run.ID != "" }

// Lock takes the workspace's write lock and keeps this process's readers out, until unlock is called.
func (c *Store) Lock(ctx context.Context) (unlock func(), err error) {
	unlockWorkspace, err := c.Workspace.Lock(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.wrote = true
	return func() {
		c.mu.Unlock()
		unlockWorkspace()
	}, nil
}

// WithCache runs a function that reads through the workspace's cache, as a view does for messages.
// It must not be called under Lock, which gives the same access.
func (c *Store) WithCache(read func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read()
}

// Wrote reports whether anything has been done that may have committed.
func (c *Store) Wrote() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wrote
}

// SaveCache writes the cache to disk. A long-lived process calls it when it is idle.
func (c *Store) SaveCache() { c.WithCache(c.Workspace.SaveCache) }

// Close saves the cache and releases the repository.
func (c *Store) Close() {
	c.SaveCache()
	c.Workspace.Close()
}

// Unwritable says why nothing can be committed now, or is nil.
func (c *Store) Unwritable(head gitrepo.Head) *gitrepo.BusyError {
	if operation := c.Workspace.Operation(); operation != "" {
		return &gitrepo.BusyError{
			Message: i18n.Textf("a git %s is under way", operation), Hint: `finish or abort it; "git status" says how`,
		}
	}
	if head.Branch == "" {
		return &gitrepo.BusyError{Message: "no branch is checked out", Hint: "switch to one: git switch -"}
	}
	return nil
}

// Held says why the reconciler may only validate, such as a rebase under way or another branch. It is nil if it may
// commit.
func (s *View) Held() *gitrepo.BusyError {
	if reason := s.Store.Unwritable(s.Head); reason != nil {
		return reason
	}
	if branch := s.Config.Branch; branch != "" && branch != s.Head.Branch {
		return &gitrepo.BusyError{
			Message: i18n.Textf("the branch %s is checked out, and the workspace's is %s", s.Head.Branch, branch),
			Hint:    i18n.Textf(`switch back with "git switch %s", or change "branch" in control-mision/config.yaml`, branch),
		}
	}
	return nil
}

// HeldError is Held as an error.
func (s *View) HeldError() error {
	if reason := s.Held(); reason != nil {
		return reason
	}
	return nil
}

package control

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Control is an open workspace, with what this process remembers about it. It is safe for concurrent use.
type Control struct {
	// Now is the clock. Tests replace it.
	Now func() time.Time
	// Unmerged holds the pairs of a base commit and a work commit that are known not to be merged.
	Unmerged sync.Map
	// TimersHeld is set while the reconciler's last pass left timers waiting for a fetch.
	TimersHeld atomic.Bool

	ws *workspace.Workspace
	// run is set when a running agent's process opened the store. It restricts every write, whoever asks for it.
	run Run

	// mu guards the workspace's cache, and the fields from here to wrote.
	mu sync.Mutex
	// before caches the version that preceded a mission's blob, which a daemon would look up on every pass.
	before  map[gitrepo.ID]*mission.Mission
	sources history.Sources
	still   stillness
	wrote   bool

	runs runMemo
	// fetched is when the last fetch that was merged began. It is nil before the first.
	fetched atomic.Pointer[time.Time]
}

// Open finds the workspace that holds a folder.
func Open(dir string) (*Control, error) { return OpenAs(Caller{}, dir) }

// OpenAs is Open for a caller who may be a running agent. An agent gets its run's workspace, wherever it stands.
func OpenAs(caller Caller, dir string) (*Control, error) {
	ws, err := workspace.Find(cmp.Or(caller.Run.Workspace, dir))
	if err != nil {
		return nil, err
	}
	store := newControl(ws)
	store.run = caller.Run
	return store, nil
}

// newControl wraps a workspace, which need not have a config yet.
func newControl(ws *workspace.Workspace) *Control {
	return &Control{Now: time.Now, ws: ws, before: map[gitrepo.ID]*mission.Mission{}}
}

// Workspace gives the files and the repository. Only package txn commits to them.
func (c *Control) Workspace() *workspace.Workspace { return c.ws }

// Caller completes a caller with the run that opened the store, if one did.
func (c *Control) Caller(caller Caller) Caller {
	caller.Run = cmp.Or(c.run, caller.Run)
	return caller
}

// InRun reports whether a running agent opened the store.
func (c *Control) InRun() bool { return c.run.ID != "" }

// Lock takes the workspace's write lock and keeps this process's readers out, until unlock is called.
func (c *Control) Lock(ctx context.Context) (unlock func(), err error) {
	unlockWorkspace, err := c.ws.Lock(ctx)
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
func (c *Control) WithCache(read func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read()
}

// Wrote reports whether anything has been done that may have committed.
func (c *Control) Wrote() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wrote
}

// Rest writes the cache to disk. A long-lived process calls it when it is idle.
func (c *Control) Rest() { c.WithCache(c.ws.SaveCache) }

// Close saves the cache and releases the repository.
func (c *Control) Close() {
	c.Rest()
	c.ws.Close()
}

// unwritable says why nothing can be committed now, or is nil.
func (c *Control) unwritable(head gitrepo.Head) *gitrepo.BusyError {
	if operation := c.ws.Operation(); operation != "" {
		return &gitrepo.BusyError{
			Message: fmt.Sprintf("a git %s is under way", operation), Hint: `finish or abort it; "git status" says how`,
		}
	}
	if head.Branch == "" {
		return &gitrepo.BusyError{Message: "no branch is checked out", Hint: "switch to one: git switch -"}
	}
	return nil
}

// held says why the reconciler may only validate, or is nil.
func (s *Survey) held() *gitrepo.BusyError {
	if reason := s.Store.unwritable(s.Head); reason != nil {
		return reason
	}
	if branch := s.Config.Branch; branch != "" && branch != s.Head.Branch {
		return &gitrepo.BusyError{
			Message: fmt.Sprintf("the branch %s is checked out, and the workspace's is %s", s.Head.Branch, branch),
			Hint:    fmt.Sprintf(`switch back with "git switch %s", or change "branch" in control-mision/config.yaml`, branch),
		}
	}
	return nil
}

// HeldError is Held as an error.
func (s *Survey) HeldError() error {
	if reason := s.held(); reason != nil {
		return reason
	}
	return nil
}

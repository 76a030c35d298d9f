// Package control is the core under every door: each command, and the
// reconciler. Nothing else writes to a workspace.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// Control operates one workspace. It is safe for concurrent use.
type Control struct {
	// Now is the clock. Tests replace it.
	Now func() time.Time

	// mu guards the workspace's cache and the memos.
	mu sync.Mutex
	ws *workspace.Workspace
	// before remembers the history's answers, which a daemon would ask for on every pass.
	before  map[gitrepo.ID]*mission.Mission
	sources history.Sources
	runs    runMemo
	still   stillness
	// unmerged has the pairs of a base and some work that are known not to be merged.
	unmerged sync.Map
	wrote    bool
	// lock is that of the write that holds mu, if any.
	lock *writeLock

	// fetched is when the last fetch that was merged began. It is nil before the first.
	fetched atomic.Pointer[time.Time]
	// timersHeld is set while the last pass left timers waiting for a fetch.
	timersHeld atomic.Bool
}

// Open finds the workspace that holds a folder.
func Open(dir string) (*Control, error) {
	if inRun() {
		dir = cmp.Or(os.Getenv(WorkspaceVariable), dir)
	}
	ws, err := workspace.Find(dir)
	if err != nil {
		return nil, err
	}
	return newControl(ws), nil
}

func newControl(ws *workspace.Workspace) *Control {
	return &Control{Now: time.Now, ws: ws, before: map[gitrepo.ID]*mission.Mission{}}
}

// Workspace is for doors and loops that need its place on disk. They never write to it.
func (c *Control) Workspace() *workspace.Workspace { return c.ws }

// Wrote reports whether anything has been done that may have committed.
func (c *Control) Wrote() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wrote
}

// Rest saves the cache. A process that lives long calls it when it is idle.
func (c *Control) Rest() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ws.SaveCache()
}

// Close saves the cache and releases the repository.
func (c *Control) Close() {
	c.Rest()
	c.ws.Close()
}

// An InvalidError refuses a command because of what is wrong in a file.
type InvalidError struct {
	Message     string
	Diagnostics document.Diagnostics
}

func (e *InvalidError) Error() string { return e.Message }

// Fault is the class of an error, from which each door takes its own code.
type Fault int

// The faults. Their numbers are the command line's exit codes.
const (
	Refused Fault = 1
	Busy    Fault = 3
	Failed  Fault = 4
)

// Explain classes an error, and gives its remedy if one is known.
func Explain(err error) (fault Fault, hint string) {
	if refusal, ok := errors.AsType[*mission.Refusal](err); ok {
		if refusal.Lost {
			return Busy, refusal.Hint
		}
		return Refused, refusal.Hint
	}
	if busy, ok := errors.AsType[*gitrepo.BusyError](err); ok {
		return Busy, busy.Hint
	}
	if failure, ok := errors.AsType[*SyncError](err); ok {
		return Failed, failure.Hint
	}
	_, invalid := errors.AsType[*InvalidError](err)
	switch {
	case invalid:
		return Refused, ""
	case errors.Is(err, gitrepo.ErrMoved), errors.Is(err, errAgain):
		return Busy, "try again"
	case errors.Is(err, gitrepo.ErrUnknownRevision):
		return Refused, `name a commit, as "mision log" shows them, or a branch`
	case causedBy(err, syscall.ENOSPC):
		return Failed, "free some disk space, and try again; nothing was lost"
	case errors.Is(err, fs.ErrPermission), causedBy(err, syscall.EACCES), causedBy(err, syscall.EROFS):
		return Failed, "make that folder writable, and try again; nothing was lost"
	case errors.Is(err, document.ErrTooLarge):
		return Refused, "move long text to another file, or split the mission"
	case errors.Is(err, document.ErrUneditable):
		return Refused, `write the frontmatter with one "key: value" a line`
	}
	return Failed, `"mision doctor" checks the set-up`
}

// causedBy also knows the system's error at the end of what git said.
func causedBy(err error, cause syscall.Errno) bool {
	return errors.Is(err, cause) || err != nil && strings.HasSuffix(strings.ToLower(strings.TrimSpace(err.Error())),
		": "+cause.Error())
}

// An actor is who a commit is by.
type actor struct {
	name   string
	author gitrepo.Identity
}

// actor resolves a name. With none, it is git's user.
func (c *Control) actor(rules *mission.Rules, name string) actor {
	user, _ := c.ws.User()
	name = document.Shorten(strings.TrimPrefix(name, "@"), 100)
	if name == "" {
		return actor{nameOf(rules, user), user}
	}
	name, _ = rules.Member(name)
	if rules.Agents.Named(name) == nil && name == nameOf(rules, user) {
		return actor{name, user}
	}
	if person, ok := rules.Config.Person(name); ok && person.Email != "" {
		return actor{name, gitrepo.Identity{Name: name, Email: person.Email}}
	}
	// The domain is reserved, so the address is nobody's.
	return actor{name, gitrepo.Identity{Name: name, Email: document.Slug(name, 60) + "@mision.invalid"}}
}

// ActorName is the name in which a command would act.
func (c *Control) ActorName(s *Survey, as string) string { return c.actor(&s.Rules, as).name }

// nameOf is how the workspace knows a git identity.
func nameOf(rules *mission.Rules, who gitrepo.Identity) string {
	for _, word := range []string{who.Email, who.Name} {
		if person, ok := rules.Config.Person(word); ok {
			return person.Name
		}
	}
	return document.OneLine(who.Name)
}

// A write starts over when something else changes first. After the polite tries it keeps git out while it reads.
const politeTries, maxTries = 2, 40

// write runs a function under the write lock, again if it loses a race with a person or their editor.
func (c *Control) write(ctx context.Context, attempt func() error) error {
	if err := notInRun("do that"); err != nil {
		return err
	}
	return c.writeGuarded(ctx, attempt)
}

// writeGuarded is write for what a running agent may also call, since it judges each step.
func (c *Control) writeGuarded(ctx context.Context, attempt func() error) error {
	lock := &writeLock{}
	err := c.acquire(ctx, lock)
	defer c.release(lock)
	if err != nil {
		return err
	}
	c.ws.Refresh()
	c.wrote = true
	for try, lost := 1, 0; ; try++ {
		err = c.try(ctx, lost >= politeTries, attempt)
		if errors.Is(err, gitrepo.ErrMoved) {
			lost++
		} else if !errors.Is(err, errAgain) {
			return err
		}
		if try == maxTries {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(try) * 2 * time.Millisecond):
		}
	}
}

// writeAs is writeGuarded for a function that starts from the whole workspace, and acts in a caller's name.
func (c *Control) writeAs(ctx context.Context, as string, attempt func(*Survey, actor) error) error {
	return c.writeGuarded(ctx, func() error {
		s, err := c.writable(ctx)
		if err != nil {
			return err
		}
		by, err := c.caller(s, as)
		if err != nil {
			return err
		}
		return attempt(s, by)
	})
}

func (c *Control) try(ctx context.Context, reserve bool, attempt func() error) error {
	if head, err := c.ws.Head(); reserve && err == nil && c.unwritable(head) == nil {
		c.lock.unreserve, err = c.ws.Reserve(ctx)
		if err != nil {
			return err
		}
		defer c.lock.freeIndex()
	}
	return attempt()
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

// Held says why the reconciler may only validate, or is nil.
func (c *Control) Held(s *Survey) error {
	if reason := c.held(s); reason != nil {
		return reason
	}
	return nil
}

// held says why the reconciler may only validate, or is nil.
func (c *Control) held(s *Survey) *gitrepo.BusyError {
	if reason := c.unwritable(s.Head); reason != nil {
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

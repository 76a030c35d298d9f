package control

import (
	"context"

	"control-mision/internal/base/document"
	"control-mision/internal/store/gitrepo"
)

// A writeLock is what one write holds, over all its tries: the workspace's lock and the Control's mutex.
type writeLock struct {
	// unlock is nil while the workspace's lock is not held.
	unlock func()
	// unreserve is set while git's index is locked ahead of a commit.
	unreserve func()
	// unreachable is why the remote failed this write. Later tries do not wait for it again.
	unreachable error
	// pulled is set once this write has merged the remote's tip, so that starting over costs no second fetch.
	pulled bool
	tip    gitrepo.ID
	// warnings tell of the saves that earlier tries committed.
	warnings document.Diagnostics
}

// acquire takes the mutex even if it fails, so that release can always follow.
func (c *Control) acquire(ctx context.Context, lock *writeLock) (err error) {
	lock.unlock, err = c.ws.Lock(ctx)
	c.mu.Lock()
	c.lock = lock
	return err
}

func (c *Control) release(lock *writeLock) {
	lock.freeIndex()
	c.lock = nil
	c.mu.Unlock()
	if lock.unlock != nil {
		lock.unlock()
		lock.unlock = nil
	}
}

func (lock *writeLock) freeIndex() {
	if lock.unreserve != nil {
		lock.unreserve()
		lock.unreserve = nil
	}
}

// unlocked lets go of the write lock while a function uses the network, so that a slow remote delays no save.
// The caller is inside write. What it read before may have changed by the time that this returns.
// After an error the workspace is not locked, and the caller must write nothing more.
func (c *Control) unlocked(ctx context.Context, useNetwork func()) error {
	lock := c.lock
	c.release(lock)
	useNetwork()
	return c.acquire(context.WithoutCancel(ctx), lock)
}

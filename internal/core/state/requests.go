package state

import (
	"context"
	"sync"

	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// requestMemo follows the idempotency keys in the log.
type requestMemo struct {
	mu       sync.Mutex
	requests history.Requests
}

// FindRequest returns the commit that a request with an idempotency key made in the history of head, or "".
func (c *Store) FindRequest(ctx context.Context, head gitrepo.ID, key string) (gitrepo.ID, error) {
	c.requests.mu.Lock()
	defer c.requests.mu.Unlock()
	if err := c.requests.requests.Update(ctx, c.Workspace, head); err != nil {
		return "", err
	}
	return c.requests.requests.Find(key), nil
}

// ReadRequests reads the keys that are new in the log. The first time, that is a walk of the whole history, so a
// writer calls it before it takes the lock.
func (c *Store) ReadRequests(ctx context.Context) error {
	c.requests.mu.Lock()
	defer c.requests.mu.Unlock()
	head, err := c.Workspace.Head()
	if err != nil {
		return err
	}
	return c.requests.requests.Update(ctx, c.Workspace, head.Commit)
}

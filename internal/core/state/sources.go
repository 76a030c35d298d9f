package state

import (
	"context"
	"maps"
	"slices"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// Sources maps the external events that have acted to their missions.
func (c *Store) Sources(ctx context.Context) (map[string]mission.ID, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.updateSources(ctx)
	return maps.Clone(c.sources.Acted), err
}

// HasActed reports whether a commit has the Source trailer of an external event. The caller holds Lock, or is in WithCache.
func (c *Store) HasActed(ctx context.Context, source string) (bool, error) {
	err := c.updateSources(ctx)
	_, acted := c.sources.Acted[source]
	return acted, err
}

// PendingCompletions lists the "Completes" lines in the branch's commits that have not acted yet.
func (c *Store) PendingCompletions(ctx context.Context) ([]history.Completion, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.updateSources(ctx)
	return slices.DeleteFunc(slices.Clone(c.sources.Completions), func(done history.Completion) bool {
		return c.sources.Acted[done.Source()] != ""
	}), err
}

func (c *Store) updateSources(ctx context.Context) error {
	head, err := c.Workspace.Head()
	if err != nil {
		return err
	}
	return c.sources.Update(ctx, c.Workspace, head.Commit)
}

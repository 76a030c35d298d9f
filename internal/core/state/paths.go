package state

import (
	"cmp"
	"context"
	"path/filepath"

	"control-mision/internal/rules/mission"
)

// PathOf returns the path of a mission's file. It also finds a mission that was deleted, by its whole id.
func (s *View) PathOf(ctx context.Context, id string) (string, error) {
	it, unknown := s.Mission(id)
	if unknown == nil && it.Origin != nil {
		return it.Origin.Path, nil
	} else if unknown == nil {
		return it.Path, nil
	}
	if !mission.ID(id).Valid() { // it would be given to git as part of a path
		return "", unknown
	}
	file, err := s.History.Locate(ctx, s.Head.Commit, mission.ID(id))
	if file == "" {
		return "", cmp.Or(err, unknown)
	}
	return file, nil
}

// Relative gives a path on disk as the workspace names it.
func (c *Store) Relative(file string) (string, bool) {
	abs, err := filepath.Abs(file)
	if err != nil {
		return "", false
	}
	for _, resolved := range []string{abs, ResolveLinks(abs),
		filepath.Join(ResolveLinks(filepath.Dir(abs)), filepath.Base(abs))} {
		if inside, err := filepath.Rel(c.Workspace.Root, resolved); err == nil && filepath.IsLocal(inside) {
			return filepath.ToSlash(inside), true
		}
	}
	return "", false
}

// ResolveLinks follows the symbolic links in a path. A path that does not exist is returned as it is.
func ResolveLinks(file string) string {
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		return resolved
	}
	return file
}

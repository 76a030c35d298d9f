package state

import (
	"cmp"
	"context"
	"path"
	"path/filepath"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// IsManaged reports whether the reconciler commits a file by itself.
func IsManaged(file string) bool {
	_, isMission := workspace.MissionID(file)
	return isMission || workspace.KindOf(file) != nil
}

func MissionPath(id mission.ID) string {
	return path.Join(workspace.MissionsDir, string(id), workspace.MissionFile)
}

func IsMission(file string) bool {
	_, ok := workspace.MissionID(file)
	return ok
}

const (
	SummaryFile = workspace.SummaryFile
	ProfilesDir = workspace.ProfilesDir
)

// PathOf also finds a mission that was deleted, by its whole id.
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

func IsMessage(file string) bool {
	_, ok := workspace.MessageOwner(file)
	return ok
}

func InWorkspace(file string) bool { return workspace.Contains(file) }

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

func ResolveLinks(file string) string {
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		return resolved
	}
	return file
}

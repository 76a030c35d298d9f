package treemerge

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// matchNewMissions settles the missions that both sides created, so that no id is left twice in the workspace,
// and none that was deleted comes back.
func (m *merger) matchNewMissions(ctx context.Context) error {
	for _, ours := range m.local.added {
		i := slices.IndexFunc(m.remote.added, func(theirs string) bool { return sameID(ours, theirs) })
		if i >= 0 {
			m.matchTwins(ours, m.remote.added[i])
		}
	}
	if err := m.dropDeleted(ctx, m.local, m.remote); err != nil {
		return err
	}
	return m.dropDeleted(ctx, m.remote, m.local)
}

// matchTwins takes two new missions with one id for the same, wherever each is, or else gives the local one a new id.
func (m *merger) matchTwins(ourFile, theirFile string) {
	ourEntry := m.local.changes[ourFile].After
	ours := m.version(ourFile, ourEntry)
	theirs := m.version(theirFile, m.remote.changes[theirFile].After)
	ourDir, theirDir := path.Dir(ourFile), path.Dir(theirFile)
	switch {
	case ours != nil && theirs != nil && !areOne(ours.Mission, theirs.Mission):
		aside := ourDir + "-" + ourEntry.ID.Short()[:4]
		m.moveAside(ourDir, aside)
		what := "Two different missions were created with one id. This clone's is now %s."
		m.note(theirFile, fmt.Sprintf(what, path.Join(aside, path.Base(ourFile))), "")
	case ourDir == theirDir:
	// The deeper folder is the one to which someone moved it, as into the archive.
	case strings.Count(ourDir, "/") > strings.Count(theirDir, "/"):
		m.local.moves[theirDir] = ourDir
	default:
		m.remote.moves[ourDir] = theirDir
	}
}

func areOne(a, b *mission.Mission) bool {
	return a.Name == b.Name || a.Origin != "" && a.Origin == b.Origin
}

// moveAside treats a new local mission, with all its files, as if it had been created in another folder.
func (m *merger) moveAside(dir, aside string) {
	for file, change := range maps.Clone(m.local.changes) {
		rest, inside := strings.CutPrefix(file, dir+"/")
		if !inside || change.Before.ID != "" {
			continue
		}
		m.put(file, gitrepo.Entry{})
		delete(m.local.changes, file)
		change.Path = path.Join(aside, rest)
		m.local.changes[change.Path] = change
	}
}

// dropDeleted leaves out the copies of recurring missions that one side made, and that the other made and deleted.
// One on which someone has worked stays, with a note.
func (m *merger) dropDeleted(ctx context.Context, maker, other *side) error {
	for _, file := range maker.added {
		made := m.version(file, maker.changes[file].After)
		isThere := slices.ContainsFunc(other.added, func(theirs string) bool { return sameID(file, theirs) })
		if made == nil || made.Origin == "" || isThere {
			continue
		}
		theirCommits, err := m.commits(ctx, other)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(theirCommits, func(rev gitrepo.Revision) bool { return removes(rev, file) }) {
			continue
		}
		ourCommits, err := m.commits(ctx, maker)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(ourCommits, func(rev gitrepo.Revision) bool { return m.worksOn(rev, path.Dir(file)) }) {
			m.note(file, "One clone deleted it while another worked on it. It was kept.", "")
		} else {
			maker.dropped = append(maker.dropped, path.Dir(file))
		}
	}
	return nil
}

// removes reports whether a commit deletes the mission with a file's id, wherever it is.
func removes(rev gitrepo.Revision, file string) bool {
	return slices.ContainsFunc(rev.Files, func(change gitrepo.FileChange) bool {
		return change.After == "" && workspace.IsMission(change.Path) && sameID(change.Path, file)
	})
}

// worksOn reports whether a commit changes a folder, and is anyone's but the coordinator's.
func (m *merger) worksOn(rev gitrepo.Revision, dir string) bool {
	if history.ParseTrailers(rev.Message)[history.Actor] == m.Coordinator {
		return false
	}
	return slices.ContainsFunc(rev.Files, func(change gitrepo.FileChange) bool {
		return strings.HasPrefix(change.Path, dir+"/")
	})
}

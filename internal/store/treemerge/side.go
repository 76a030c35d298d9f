package treemerge

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A side is what one clone did since the base.
type side struct {
	commit gitrepo.ID
	// changes are by path.
	changes map[string]gitrepo.Difference
	// moves maps the file and the folder of each mission that the side moved to where they are now.
	moves map[string]string
	// added are the files of the missions that are new on this side.
	added []string
	// dropped are the folders of the missions that the merge leaves out.
	dropped []string
	// log is read when it is first needed.
	log []gitrepo.Revision
}

func (m *merger) readSide(commit gitrepo.ID) (*side, error) {
	changes, err := m.Repo.Diff(m.Base, commit, "")
	if err != nil {
		return nil, err
	}
	s := &side{commit: commit, changes: map[string]gitrepo.Difference{}, moves: map[string]string{}}
	var gone []gitrepo.Difference
	for _, change := range changes {
		s.changes[change.Path] = change
		switch {
		case !workspace.IsMission(change.Path):
		case change.Before.ID == "":
			s.added = append(s.added, change.Path)
		case change.After.ID == "":
			gone = append(gone, change)
		}
	}
	// A mission that kept its id is paired first, so that a look-alike cannot take its place.
	gone = slices.DeleteFunc(gone, func(old gitrepo.Difference) bool {
		return s.takeAsMove(old.Path, func(file string) bool { return sameID(file, old.Path) })
	})
	for _, old := range gone {
		was := m.version(old.Path, old.Before)
		s.takeAsMove(old.Path, func(file string) bool {
			is := m.version(file, s.changes[file].After)
			return was != nil && is != nil && mission.Same(was.Mission, is.Mission)
		})
	}
	return s, nil
}

// takeAsMove records that a mission moved to the first added one that matches, and reports whether any does.
func (s *side) takeAsMove(from string, matches func(file string) bool) bool {
	i := slices.IndexFunc(s.added, matches)
	if i < 0 {
		return false
	}
	s.moves[from] = s.added[i]
	s.moves[path.Dir(from)] = path.Dir(s.added[i])
	s.added = slices.Delete(s.added, i, i+1)
	return true
}

// A place is where one side has a file, and what it has there.
type place struct {
	path string
	gitrepo.Entry
}

// A pair is one file as the base and each side have it, and the path that it has after the merge.
type pair struct {
	path          string
	base          gitrepo.Entry
	local, remote place
}

// pairFiles lists every file that either side changed or moved.
func (m *merger) pairFiles() ([]pair, error) {
	local, err := m.byOldPath(m.local)
	if err != nil {
		return nil, err
	}
	remote, err := m.byOldPath(m.remote)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(local)
	maps.Copy(all, remote)
	var pairs []pair
	for _, old := range slices.Sorted(maps.Keys(all)) {
		base := m.local.changes[old].Before
		if base.ID == "" {
			base = m.remote.changes[old].Before
		}
		p := pair{base: base, local: place{old, base}, remote: place{old, base}}
		if changed, ok := local[old]; ok {
			p.local = changed
		}
		if changed, ok := remote[old]; ok {
			p.remote = changed
		}
		// A folder that either side moved is where that side put it. If both did, the remote's place stands.
		p.path = m.follow(m.remote.moves, old)
		if p.path == old {
			p.path = m.follow(m.local.moves, old)
		}
		if isDropped(m.local, p.local.path) {
			p.local.Entry = gitrepo.Entry{}
		}
		if isDropped(m.remote, p.remote.path) {
			p.remote.Entry = gitrepo.Entry{}
		}
		pairs = append(pairs, p)
	}
	return pairs, nil
}

func isDropped(s *side, file string) bool {
	return slices.ContainsFunc(s.dropped, func(dir string) bool { return strings.HasPrefix(file, dir+"/") })
}

// byOldPath keys a side's changes by the path that each file had, or would have had, before its folder moved.
func (m *merger) byOldPath(s *side) (map[string]place, error) {
	back := map[string]string{}
	for from, to := range s.moves {
		back[to] = from
	}
	places := map[string]place{}
	for file, change := range s.changes {
		places[file] = place{file, change.After}
	}
	for file, change := range s.changes {
		old := m.follow(back, file)
		if old == file || change.Before.ID != "" {
			continue
		}
		left, err := m.Repo.Find(s.commit, old)
		if err != nil {
			return nil, err
		}
		// A file that is still in the old folder is another than this one.
		if left.ID == "" {
			delete(places, file)
			places[old] = place{file, change.After}
		}
	}
	return places, nil
}

// follow returns a file's path after some moves. A file goes with the nearest mission above it.
func (m *merger) follow(moves map[string]string, file string) string {
	if to, moved := moves[file]; moved {
		return to
	}
	for dir := path.Dir(file); len(moves) > 0 && strings.HasPrefix(dir, workspace.MissionsDir+"/"); dir = path.Dir(dir) {
		if to, moved := moves[dir]; moved {
			return to + strings.TrimPrefix(file, dir)
		}
		if kept, _ := m.Repo.Find(m.Base, path.Join(dir, workspace.MissionFile)); kept.IsFile() {
			break
		}
	}
	return file
}

// commits returns the side's commits since the base.
func (m *merger) commits(ctx context.Context, s *side) ([]gitrepo.Revision, error) {
	if s.log != nil {
		return s.log, nil
	}
	for rev, err := range m.Repo.Log(ctx, gitrepo.Since(m.Base, s.commit)) {
		if err != nil {
			return nil, err
		}
		s.log = append(s.log, rev)
	}
	return s.log, nil
}

// isGenerated reports whether a side's version of a file is as the rules wrote it, with no word of a person's.
// It goes by the commits that brought the content, as a hand edit leaves a page's name and its first line as they were.
func (m *merger) isGenerated(ctx context.Context, s *side, at place) (bool, error) {
	_, isMessage := workspace.MessageOwner(at.path)
	isPage := path.Base(at.path) == workspace.SummaryFile || path.Dir(at.path) == workspace.ProfilesDir
	isCaused := isMessage && message.ParseID(at.path).Caused()
	if !isPage && !isCaused {
		return false, nil
	}
	commits, err := m.commits(ctx, s)
	for _, rev := range commits {
		event := mission.Event(history.ParseTrailers(rev.Message)[history.Event])
		for _, file := range rev.Files {
			// mision commits hand edits of messages itself, and never edits a message that the rules wrote.
			byHand := event == "" || isMessage && file.Before[0] != ""
			if file.After == at.ID && byHand {
				return false, nil
			}
		}
	}
	return true, err
}

package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// ShowAt returns a mission as it was at a revision or a date, even if it has since moved or gone.
func (s *Survey) ShowAt(ctx context.Context, id, revision string) (Detail, error) {
	commit, err := s.commitAt(ctx, id, revision)
	if err != nil {
		return Detail{}, err
	}
	file, err := s.pathOf(ctx, id)
	if err != nil {
		return Detail{}, err
	}
	paths, err := s.history.Paths(ctx, s.Head.Commit, file)
	if err != nil {
		return Detail{}, err
	}
	for _, file := range paths {
		entry, err := s.ws.Find(commit, file)
		if err != nil {
			return Detail{}, err
		}
		if f, err := s.history.LastValid(ctx, commit, file, entry.ID); err != nil {
			return Detail{}, err
		} else if f != nil {
			return detail(s.view(file, f.Mission)), nil
		}
	}
	found, _ := workspace.MissionID(file)
	return Detail{}, mission.Refuse(fmt.Sprintf(`"mision log %s" lists its commits`, found), "%s did not exist at %s",
		found, commit.Short())
}

// commitAt reads a revision or, failing that, a date: then it finds the mission's last commit by the end of it.
func (s *Survey) commitAt(ctx context.Context, id, revision string) (gitrepo.ID, error) {
	commit, unknown := s.ws.Resolve(revision)
	if !errors.Is(unknown, gitrepo.ErrUnknownRevision) {
		return commit, unknown
	}
	date, err := s.moment(revision, true)
	if err != nil && strings.Trim(revision, "0123456789/-. :") == "" && strings.ContainsAny(revision, "/-.") {
		return "", err
	} else if err != nil {
		return "", unknown
	}
	file, err := s.pathOf(ctx, id)
	if err != nil {
		return "", err
	}
	for e, err := range s.history.Of(ctx, s.Head.Commit, file) {
		if err != nil || !e.Time.After(date) {
			return e.Commit, err
		}
	}
	return "", mission.Refuse(fmt.Sprintf(`"mision log %s" lists its commits`, id), "%s did not exist at %s",
		id, s.when(date))
}

// pathOf also finds a mission that was deleted, by its whole id.
func (s *Survey) pathOf(ctx context.Context, id string) (string, error) {
	it, unknown := s.Mission(id)
	if unknown == nil && it.origin != nil {
		return it.origin.Path, nil
	} else if unknown == nil {
		return it.Path, nil
	}
	if !mission.ID(id).Valid() { // it would be given to git as part of a path
		return "", unknown
	}
	file, err := s.history.Locate(ctx, s.Head.Commit, mission.ID(id))
	if file == "" {
		return "", cmp.Or(err, unknown)
	}
	return file, nil
}

// Log returns what happened to "ID", to "ID/SUB" or, with neither, to every mission. A limit of zero is none.
func (s *Survey) Log(ctx context.Context, target string, limit int) ([]history.Entry, error) {
	ref, all := mission.ParseRef(target), s.history.All(ctx, s.Head.Commit)
	if target != "" {
		file, err := s.pathOf(ctx, string(ref.Mission))
		if err != nil {
			return nil, err
		}
		if err := s.useTrail(ctx); err != nil {
			return nil, err
		}
		all = s.history.Of(ctx, s.Head.Commit, file)
	}
	entries := []history.Entry{}
	for e, err := range all {
		if err != nil {
			return nil, err
		}
		if e.Author != nil {
			e.Actor = s.nameOf(*e.Author)
		}
		if ref.Subtask == "" || ref.Subtask == e.Subtask {
			entries = append(entries, e)
			if len(entries) == limit {
				break
			}
		}
	}
	return entries, nil
}

const (
	trailCache = "trail"
	// trailKey changes with the trail's layout. It owes nothing to how missions are read, so it outlasts an upgrade.
	trailKey = "1"
	// trailRewrite is how many new commits cost about as much to read again as the trail does to save.
	trailRewrite = 20
)

// useTrail is for a command, which can show progress. No request to a server is kept waiting while the whole history is read.
func (s *Survey) useTrail(ctx context.Context) error {
	if !s.ws.ShortLived {
		return nil
	}
	s.ws.Prepare()
	trail, commits := &history.PathIndex{}, 0
	if s.ws.ReadCache(trailCache, trailKey, trail.Pack) != nil {
		trail = &history.PathIndex{}
	}
	err := s.history.UsePathIndex(ctx, trail, s.Head.Commit, func(read int) {
		commits = read
		s.ws.ReportProgress("reading the history", read)
	})
	if err == nil && commits >= trailRewrite {
		s.ws.WriteCache(trailCache, trailKey, trail.Pack)
	}
	return err
}

// Package timeline answers from the git history: the log, old versions, metrics and the audit.
package timeline

import (
	"context"
	"errors"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// ShowAt returns a mission as it was at a revision or a date, even if it has since moved or gone.
func ShowAt(ctx context.Context, s *state.View, id, revision string) (state.Detail, error) {
	commit, err := commitAt(ctx, s, id, revision)
	if err != nil {
		return state.Detail{}, err
	}
	file, err := s.PathOf(ctx, id)
	if err != nil {
		return state.Detail{}, err
	}
	paths, err := s.History.Paths(ctx, s.Head.Commit, file)
	if err != nil {
		return state.Detail{}, err
	}
	for _, file := range paths {
		entry, err := s.Workspace.Find(commit, file)
		if err != nil {
			return state.Detail{}, err
		}
		if f, err := s.History.LastValid(ctx, commit, file, entry.ID); err != nil {
			return state.Detail{}, err
		} else if f != nil {
			return state.NewDetail(s.NewMission(file, f.Mission)), nil
		}
	}
	found, _ := workspace.MissionID(file)
	return state.Detail{}, mission.Refuse(
		i18n.Textf(`"mision log %s" lists its commits`, found),
		"%s did not exist at %s",
		found,
		commit.Short(),
	)
}

// commitAt reads a revision or, failing that, a date: then it finds the mission's last commit by the end of it.
func commitAt(ctx context.Context, s *state.View, id, revision string) (gitrepo.ID, error) {
	commit, unknown := s.Workspace.Resolve(revision)
	if !errors.Is(unknown, gitrepo.ErrUnknownRevision) {
		return commit, unknown
	}
	date, err := ParseTime(s, revision, true)
	if err != nil && strings.Trim(revision, "0123456789/-. :") == "" && strings.ContainsAny(revision, "/-.") {
		return "", err
	} else if err != nil {
		return "", unknown
	}
	file, err := s.PathOf(ctx, id)
	if err != nil {
		return "", err
	}
	for e, err := range s.History.Of(ctx, s.Head.Commit, file) {
		if err != nil || !e.Time.After(date) {
			return e.Commit, err
		}
	}
	return "", mission.Refuse(i18n.Textf(`"mision log %s" lists its commits`, id), "%s did not exist at %s",
		id, s.FormatTime(date))
}

// Log returns what happened to "ID", to "ID/SUB" or, with neither, to every mission. A limit of zero is none.
func Log(ctx context.Context, s *state.View, target string, limit int) ([]history.Entry, error) {
	ref, all := mission.ParseRef(target), s.History.All(ctx, s.Head.Commit)
	if target != "" {
		file, err := s.PathOf(ctx, string(ref.Mission))
		if err != nil {
			return nil, err
		}
		if err := usePathIndex(ctx, s); err != nil {
			return nil, err
		}
		all = s.History.Of(ctx, s.Head.Commit, file)
	}
	entries := []history.Entry{}
	for e, err := range all {
		if err != nil {
			return nil, err
		}
		if e.Author != nil {
			e.Actor = s.NameOf(*e.Author)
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
	pathIndexName = "trail"
	// pathIndexKey changes with the index's layout. It owes nothing to how missions are read, so it outlasts an upgrade.
	pathIndexKey = "1"
	// pathIndexRewrite is how many new commits cost about as much to read again as the index does to save.
	pathIndexRewrite = 20
)

// usePathIndex loads and updates the index that makes one mission's log quick. Only a command does so, since it can
// show progress, and a server's request must not wait while the whole history is read.
func usePathIndex(ctx context.Context, s *state.View) error {
	if !s.Workspace.ShortLived {
		return nil
	}
	s.Workspace.Prepare()
	index, commits := &history.PathIndex{}, 0
	if s.Workspace.ReadCache(pathIndexName, pathIndexKey, index.Pack) != nil {
		index = &history.PathIndex{}
	}
	err := s.History.UsePathIndex(ctx, index, s.Head.Commit, func(read int) {
		commits = read
		s.Workspace.ReportProgress("reading the history", read)
	})
	if err == nil && commits >= pathIndexRewrite {
		s.Workspace.WriteCache(pathIndexName, pathIndexKey, index.Pack)
	}
	return err
}

package setup

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

const archiveDir = workspace.MissionsDir + "/archivo"

// An Archived is a finished mission that Archive moved, or had to leave.
type Archived struct {
	ID   mission.ID `json:"id"`
	From string     `json:"from"`
	Path string     `json:"path"`
	// Skipped says why it stays where it is.
	Skipped string `json:"skipped,omitempty"`
}

// Archive moves the missions that finished before a date, or all that have, into folders by month, in one commit.
func Archive(
	ctx context.Context,
	c *state.Store,
	caller state.Caller,
	before string,
) (list []Archived, made []txn.Commit, err error) {
	err = txn.Update(ctx, c, txn.Options{Caller: caller}, func(tx *txn.Tx) (err error) {
		s := tx.View
		limit, err := timeline.ParseTime(s, before, false)
		if err != nil {
			return err
		}
		list = []Archived{}
		p := txn.NewChangeset(s)
		committed, err := committedBeside(s)
		if err != nil {
			return err
		}
		var changes []gitrepo.Change
		var moved []string
		for _, it := range s.Items {
			m := it.Current
			if m == nil || m.State.Open() || strings.HasPrefix(path.Dir(it.Path), archiveDir+"/") {
				continue
			}
			finished := cmp.Or(m.CompletedAt, m.CancelledAt)
			if !limit.IsZero() && !finished.Before(limit) {
				continue
			}
			to := path.Join(archiveDir, finished.In(s.Config.Calendar.Zone).Format("2006-01"), string(it.ID()))
			entry := Archived{ID: it.ID(), From: it.Path, Path: it.Path}
			if finished.IsZero() || it.Dirty() {
				entry.Skipped = `its last change is not on record yet: run "mision reconcile"`
			} else if move, err := move(c, p, path.Dir(it.Path), to, committed[path.Dir(it.Path)]); err != nil {
				entry.Skipped = err.Error()
			} else {
				entry.Path = path.Join(to, path.Base(it.Path))
				changes = append(changes, move...)
				moved = append(moved, "- "+string(it.ID()))
			}
			list = append(list, entry)
		}
		if len(moved) > 0 {
			p.Add(history.Record{
				Topic: "missions", Transition: mission.Transition{Event: mission.Archive},
				Summary: "archive " + mission.Plural(len(moved), "mission"), Body: strings.Join(moved, "\n"),
			}, s.ActorNamed(caller.Name), changes...)
		}
		made, err = tx.Commit(ctx, p)
		return err
	})
	return list, made, err
}

// committedBeside gives the committed files under each folder of missions.
func committedBeside(s *state.View) (map[string]map[string]gitrepo.Entry, error) {
	files, err := s.Workspace.Diff("", s.Head.Commit, workspace.MissionsDir)
	byDir := map[string]map[string]gitrepo.Entry{}
	for _, file := range files {
		for dir := path.Dir(file.Path); len(dir) > len(workspace.MissionsDir); dir = path.Dir(dir) {
			if byDir[dir] == nil {
				byDir[dir] = map[string]gitrepo.Entry{}
			}
			byDir[dir][file.Path] = file.After
		}
	}
	return byDir, err
}

// move plans to move a folder whole. It refuses one with anything uncommitted, which would be left behind or committed unasked.
func move(
	c *state.Store, p *txn.Changeset, from, to string, committed map[string]gitrepo.Entry,
) (changes []gitrepo.Change, err error) {
	if _, err := os.Lstat(c.Workspace.Abs(to)); err == nil {
		return nil, errors.New(to + " exists: remove it")
	}
	seen := map[string][]byte{}
	err = filepath.WalkDir(c.Workspace.Abs(from), func(abs string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		rest := filepath.ToSlash(strings.TrimPrefix(abs, c.Workspace.Abs(from)))
		file, entry := from+rest, committed[from+rest]
		_, isMission := workspace.MissionID(file)
		switch {
		case entry.ID == "" && workspace.IsScratch(d.Name()):
			return nil
		case isMission && path.Dir(file) != from:
			return errors.New("it holds another mission, " + file + ": move that out first")
		case !entry.IsFile() || !d.Type().IsRegular():
			return errors.New(file + " is not a committed file: commit or remove it")
		}
		data, err := os.ReadFile(abs)
		if err != nil {
			return err
		}
		if blob, err := c.Workspace.Hash(file, data, entry.ID); err != nil || blob != entry.ID {
			return cmp.Or(err, errors.New(file+" has changes: commit or restore it"))
		}
		seen[file], seen[to+rest] = data, nil
		changes = append(changes, gitrepo.Change{Path: file},
			gitrepo.Change{Path: to + rest, Data: data, Entry: gitrepo.Entry{Mode: entry.Mode}})
		return nil
	})
	if err == nil && len(changes) != 2*len(committed) {
		err = errors.New("a committed file is missing from its folder: commit the deletion, or restore it")
	}
	if err == nil {
		maps.Copy(p.Seen, seen)
	}
	return changes, err
}

package setup

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// Pages is what Docs did.
type Pages struct {
	// Written and Removed are the pages that changed. Kept are those that a person has made their own.
	Written []string     `json:"written"`
	Removed []string     `json:"removed"`
	Kept    []string     `json:"kept"`
	Made    []txn.Commit `json:"-"`
}

// Docs brings the agents' pages up to date, in one commit. If they are, it makes none.
func Docs(ctx context.Context, c *state.Store, caller state.Caller) (done *Pages, err error) {
	err = txn.Update(ctx, c, txn.Options{Caller: caller}, func(tx *txn.Tx) (err error) {
		s := tx.View
		pages, err := profiles(ctx, s)
		if err != nil {
			return err
		}
		done = &Pages{Written: []string{}, Removed: []string{}, Kept: []string{}}
		p := txn.NewChangeset(s)
		var changes []gitrepo.Change
		for _, file := range slices.Sorted(maps.Keys(pages)) {
			data := pages[file]
			committed, err := c.Workspace.Find(s.Head.Commit, file)
			if err != nil {
				return err
			}
			blob, err := c.Workspace.Hash(file, data, committed.ID)
			if err != nil {
				return err
			}
			ours := p.MayGenerate(file)
			switch {
			case !ours && data != nil:
				done.Kept = append(done.Kept, file)
			case !ours:
			case data == nil:
				done.Removed = append(done.Removed, file)
				changes = append(changes, gitrepo.Change{Path: file})
			case blob != committed.ID:
				done.Written = append(done.Written, file)
				changes = append(changes, gitrepo.Change{Path: file, Data: data})
			case !bytes.Equal(bytes.ReplaceAll(p.Seen[file], []byte("\r\n"), []byte("\n")), data):
				// Only the working file was behind.
				if err := c.Workspace.Replace(file, p.Seen[file], data); err != nil {
					return err
				}
				p.Seen[file], done.Written = data, append(done.Written, file)
			}
		}
		if len(changes) > 0 {
			p.Add(history.Record{
				Topic: "docs", Transition: mission.Transition{Event: mission.Edit}, Summary: "update the agents' pages",
			}, s.ActorNamed(caller.Name), changes...)
		}
		done.Made, err = tx.Commit(ctx, p)
		return err
	})
	return done, err
}

// profiles gives each agent's page by its path. A committed page of no agent has no data.
func profiles(ctx context.Context, s *state.View) (map[string][]byte, error) {
	changes, open, err := timeline.SubtaskChanges(ctx, s)
	if err != nil {
		return nil, err
	}
	committed, err := s.Workspace.Diff("", s.Head.Commit, workspace.ProfilesDir)
	pages := map[string][]byte{}
	for _, file := range committed {
		pages[file.Path] = nil
	}
	for _, a := range s.Agents.Roster {
		figures := metrics.Compute(changes, open, metrics.Filter{Agent: a.Name})
		pages[path.Join(workspace.ProfilesDir, a.Name+".md")] = report.Writer{Rules: &s.Rules}.Profile(a, figures).Markdown()
	}
	return pages, err
}

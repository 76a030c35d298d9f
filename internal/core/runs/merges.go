package runs

import (
	"context"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// NoticeMerges records the missions whose work has reached its base branch, by a merge, a squash or a rebase.
func NoticeMerges(ctx context.Context, s *state.View, fetch bool) (made []txn.Commit, err error) {
	for waiting := range coderepo.AwaitingMerge(ctx, s, fetch) {
		// A repository that cannot be read now is looked at again on the next pass, and "why" says what is wrong with it.
		if waiting.Err != nil {
			continue
		}
		key, version := waiting.Code.Root+" "+waiting.Base, waiting.Version()
		if seen, _ := s.Store.Unmerged.Load(key); seen == version {
			continue
		}
		standings, err := waiting.Standings(ctx)
		if err != nil {
			continue
		}
		for _, m := range waiting.Missions {
			if standing := standings[m.ID]; standing == nil || !standing.Merged {
				continue
			}
			if s.ByID[m.ID].Invalid() {
				version = ""
				continue
			}
			merge := Merge{Mission: m, Base: waiting.Base, Commits: standings[m.ID].Squash}
			commits, err := RecordMerge(ctx, s.Store, state.As(s.Coordinator()), merge)
			made = append(made, commits...)
			if err != nil {
				return made, err
			}
		}
		s.Store.Unmerged.Store(key, version)
	}
	return made, nil
}

// A Merge is the arrival of a mission's work in its base.
type Merge struct {
	// Tip is the commit of the branch that was merged, if that is not the mission's recorded work.
	Tip     gitrepo.ID
	Mission *mission.Mission
	Base    string
	// Commits are those of the base before and after, if they are known. Checks are those that passed on the second.
	Commits gitrepo.Range
	Checks  string
}

// RecordMerge commits that a mission is merged, unless it has had more work since.
func RecordMerge(ctx context.Context, c *state.Store, caller state.Caller, merge Merge) ([]txn.Commit, error) {
	m := merge.Mission
	c.Local.MergeFailure(m.ID).Delete()
	result, err := command.Do(ctx, c, command.Request{
		Caller: caller, Target: string(m.ID),
		Trailers: []history.Trailer{
			{Key: history.BaseCommit, Value: string(merge.Commits.From)},
			{Key: history.MergeCommit, Value: string(merge.Commits.To)},
			{Key: history.MergedTip, Value: string(merge.Tip)},
			{Key: history.Checks, Value: merge.Checks},
		},
		Rule: func(call *command.Call) error {
			if call.Mission().Work == m.Work {
				call.Merged(call.Localize("%s is in %s.", m.ID.Branch(), merge.Base))
			}
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	return result.Commits, nil
}

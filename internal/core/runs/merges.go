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
		commits, err := noticeMerges(ctx, s, waiting)
		made = append(made, commits...)
		if err != nil {
			return made, err
		}
	}
	return made, nil
}

// noticeMerges compares with the base only the missions for which the last answer may no longer hold.
func noticeMerges(ctx context.Context, s *state.View, waiting *coderepo.Waiting) (made []txn.Commit, err error) {
	key := waiting.Code.Root + " " + waiting.Base
	stored, _ := s.Store.Unmerged.Load(key)
	last, _ := stored.(unmergedWork)
	still := last.stillUnmerged(ctx, waiting)
	found := unmergedWork{baseTip: waiting.Tip, works: map[string]bool{}}
	doubtful := *waiting
	doubtful.Missions = nil
	for _, m := range waiting.Missions {
		if still[m.Work] {
			found.works[m.Work] = true
		} else if waiting.Code.HasCommit(gitrepo.ID(m.Work)) {
			doubtful.Missions = append(doubtful.Missions, m)
		}
	}
	standings, err := doubtful.Standings(ctx)
	if err != nil {
		return nil, nil //nolint:nilerr // as with a repository that cannot be read
	}
	for _, m := range doubtful.Missions {
		switch standing := standings[m.ID]; {
		case standing == nil:
		case !standing.Merged:
			found.works[m.Work] = true
		case !s.ByID[m.ID].Invalid() && !s.Store.Local.Landing(m.ID).UnderWay():
			merge := Merge{Mission: m, Base: waiting.Base, Commits: standing.Squash}
			commits, err := RecordMerge(ctx, s.Store, state.As(s.Coordinator()), merge)
			made = append(made, commits...)
			if err != nil {
				return made, err
			}
		}
	}
	s.Store.Unmerged.Store(key, found)
	return made, nil
}

// unmergedWork has the commits of the missions that were found not to be merged, when a base was at some commit.
type unmergedWork struct {
	baseTip gitrepo.ID
	works   map[string]bool
}

// stillUnmerged returns the work if the base cannot have taken any of it since: it has the same code, as it does after
// the workspace's own commits, and none of those commits is new in its history. In doubt, it returns nothing.
func (u unmergedWork) stillUnmerged(ctx context.Context, waiting *coderepo.Waiting) map[string]bool {
	if len(u.works) == 0 || u.baseTip == waiting.Tip {
		return u.works
	}
	if changed, err := waiting.Code.BaseChanged(u.baseTip, waiting.Tip); err != nil || changed {
		return nil
	}
	added, err := waiting.Code.NotIn(ctx, u.baseTip, []gitrepo.ID{waiting.Tip})
	if err != nil {
		return nil
	}
	for commit := range added {
		if u.works[string(commit)] {
			return nil
		}
	}
	return u.works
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

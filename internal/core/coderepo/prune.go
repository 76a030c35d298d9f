package coderepo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// abandonedAfter is how long the runs of a mission that was cancelled or deleted are kept.
const abandonedAfter = 30 * 24 * time.Hour

// Prune deletes the branches of merged missions, and the records of runs that nothing needs any more, here and upstream.
// It returns their refs. What was set aside is nowhere else, and stays.
func (code *Repo) Prune(ctx context.Context, s *state.View) (pruned []string, err error) {
	kept, pruned, err := code.pruneBranches(ctx, s)
	if err != nil {
		return pruned, err
	}
	refs, err := code.Refs(RunRef(""))
	if err != nil {
		return pruned, err
	}
	maps.DeleteFunc(refs, func(ref string, _ gitrepo.ID) bool {
		r, _ := code.ReadRecord(strings.TrimPrefix(ref, RunRef(""))) // one that cannot be read stays
		return r == nil || kept[r.Task.Mission] || isNeeded(s, r)
	})
	if code.Upstream != nil && len(refs) > 0 {
		theirs, err := code.RemoteRefs(ctx, *code.Upstream, RunRef("*"))
		if err != nil {
			return pruned, err
		}
		maps.DeleteFunc(theirs, func(ref string, commit gitrepo.ID) bool { return refs[ref] != commit })
		if err := code.DeleteRemoteRefs(ctx, *code.Upstream, theirs); err != nil {
			return pruned, err
		}
	}
	if err := code.DeleteRefs(ctx, refs); err != nil {
		return pruned, err
	}
	return append(pruned, slices.Sorted(maps.Keys(refs))...), nil
}

func isNeeded(s *state.View, r *RunRecord) bool {
	it := s.ByID[r.Task.Mission]
	if it == nil || it.Current != nil && it.Current.State == mission.Cancelled {
		return s.Store.Now().Sub(r.Ended) < abandonedAfter
	}
	return it.Current == nil || it.Current.State.Open() || it.Current.AwaitsMerge()
}

// pruneBranches leaves the branch of a merged mission if its changes could not be shown without it, or if it has more
// commits. It returns those missions, and the refs that it deleted.
func (code *Repo) pruneBranches(
	ctx context.Context, s *state.View,
) (kept map[mission.ID]bool, pruned []string, err error) {
	branches, err := code.MissionBranches()
	kept = map[mission.ID]bool{}
	for _, id := range slices.Sorted(maps.Keys(branches)) {
		m := s.Lookup(id)
		if m == nil || m.State != mission.Completed || m.MergedAt.IsZero() {
			continue
		}
		if repo, _ := s.Config.Repo(m.Repo); repo.Name != code.Name {
			continue
		}
		kept[id] = !code.isShownByBase(ctx, s, m) || code.DeleteBranch(ctx, id, gitrepo.ID(m.Work)) != nil
		if tip, _ := code.Ref(gitrepo.BranchRef(id.Branch())); !kept[id] && tip == "" {
			pruned = append(pruned, gitrepo.BranchRef(id.Branch()))
		}
	}
	return kept, pruned, err
}

// isShownByBase reports whether the base's own history has the commits of a merged mission, or their squash.
func (code *Repo) isShownByBase(ctx context.Context, s *state.View, m *mission.Mission) bool {
	work, err := code.mergedRange(ctx, s, s.ByID[m.ID])
	if err != nil {
		return false
	}
	baseTip, err := code.Tip(ctx, cmp.Or(m.Base, code.BaseName()), false)
	if err != nil {
		return false
	}
	has, err := code.Contains(baseTip, cmp.Or(work.To, gitrepo.ID(m.Work)))
	return err == nil && has
}

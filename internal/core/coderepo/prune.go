package coderepo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// abandonedAfter is how long the runs of a mission that was cancelled or deleted are kept.
const abandonedAfter = 30 * 24 * time.Hour

// A Pruning is the refs that Prune has deleted, and the branches of merged missions that it has left.
type Pruning struct {
	Deleted []string
	Kept    []KeptRef
}

// A KeptRef is a ref that stays, and why.
type KeptRef struct {
	Ref    string
	Reason i18n.Text
}

// Prune deletes the branches of merged missions, and the records of runs that nothing needs any more, here and upstream.
// What was set aside is nowhere else, and stays.
func (code *Repo) Prune(ctx context.Context, s *state.View) (Pruning, error) {
	out, needed, err := code.pruneBranches(ctx, s)
	if err != nil {
		return out, err
	}
	refs, err := code.Refs(RunRef(""))
	if err != nil {
		return out, err
	}
	maps.DeleteFunc(refs, func(ref string, _ gitrepo.ID) bool {
		r, _ := code.ReadRecord(strings.TrimPrefix(ref, RunRef(""))) // one that cannot be read stays
		return r == nil || needed[r.Task.Mission] || isNeeded(s, r)
	})
	if err := code.deleteRecords(ctx, refs); err != nil {
		return out, err
	}
	out.Deleted = append(out.Deleted, slices.Sorted(maps.Keys(refs))...)
	return out, nil
}

// deleteRecords deletes the refs of some runs, upstream first.
func (code *Repo) deleteRecords(ctx context.Context, refs map[string]gitrepo.ID) error {
	if len(refs) == 0 {
		return nil
	}
	if code.Upstream != nil {
		theirs, err := code.RemoteRefs(ctx, *code.Upstream, RunRef("*"))
		if err != nil {
			return err
		}
		maps.DeleteFunc(theirs, func(ref string, commit gitrepo.ID) bool { return refs[ref] != commit })
		if err := code.DeleteRemoteRefs(ctx, *code.Upstream, theirs); err != nil {
			return err
		}
	}
	return code.DeleteRefs(ctx, refs)
}

func isNeeded(s *state.View, r *RunRecord) bool {
	it := s.ByID[r.Task.Mission]
	if it == nil || it.Current != nil && it.Current.State == mission.Cancelled {
		return s.Store.Now().Sub(r.Ended) < abandonedAfter
	}
	return it.Current == nil || it.Current.State.Open() || it.Current.AwaitsMerge()
}

// pruneBranches deletes the branches of merged missions. It also returns the missions whose runs must stay.
func (code *Repo) pruneBranches(ctx context.Context, s *state.View) (out Pruning, needed map[mission.ID]bool, _ error) {
	branches, err := code.MissionBranches()
	needed = map[mission.ID]bool{}
	for _, id := range slices.Sorted(maps.Keys(branches)) {
		m := s.Lookup(id)
		if m == nil || m.State != mission.Completed || m.MergedAt.IsZero() {
			continue
		}
		if repo, _ := s.Config.Repo(m.Repo); repo.Name != code.Name {
			continue
		}
		ref, obstacle := gitrepo.BranchRef(id.Branch()), code.pruneBranch(ctx, s, m)
		needed[id] = obstacle != ""
		if tip, _ := code.Ref(ref); tip != "" {
			out.Kept = append(out.Kept, KeptRef{ref, cmp.Or(obstacle, "it has commits that were not merged")})
		} else if obstacle == "" {
			out.Deleted = append(out.Deleted, ref)
		}
	}
	return out, needed, err
}

// pruneBranch deletes a merged mission's branch unless it has later commits, or says what prevents that.
func (code *Repo) pruneBranch(ctx context.Context, s *state.View, m *mission.Mission) (obstacle i18n.Text) {
	if !code.isShownByBase(ctx, s, m) {
		return "it is the only copy of the mission's commits"
	}
	if err := code.DeleteBranch(ctx, m.ID, mergedTip(ctx, s, m)); err != nil {
		return i18n.Of(err)
	}
	return ""
}

// mergedTip is the commit at which a mission's branch was merged. It is past the mission's work if a person added to it.
func mergedTip(ctx context.Context, s *state.View, m *mission.Mission) gitrepo.ID {
	for trailers := range lastProofs(ctx, s, s.ByID[m.ID]) { // if the history cannot be read, a longer branch stays
		if tip := trailers[history.MergedTip]; tip != "" {
			return gitrepo.ID(tip)
		}
	}
	return gitrepo.ID(m.Work)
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

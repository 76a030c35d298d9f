package coderepo

import (
	"context"
	"slices"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// ExpireRecords is the part of Prune that is safe when nobody has asked for it. It deletes the records of runs that
// nothing needs, and that have no work which the base has not taken. It leaves every branch alone.
//
// It skips the missions in unshown, and adds to it those whose merge the base's history does not show, as finding that
// out takes a walk of the log.
func (code *Repo) ExpireRecords(ctx context.Context, s *state.View, unshown map[mission.ID]bool) error {
	refs, err := code.Refs(RunRef(""))
	if err != nil {
		return err
	}
	var records []*RunRecord
	for ref := range refs {
		r, _ := code.ReadRecord(strings.TrimPrefix(ref, RunRef(""))) // one that cannot be read stays
		if r != nil && !unshown[r.Task.Mission] && hasExpired(s, r) {
			records = append(records, r)
		}
	}
	if len(records) == 0 {
		return nil
	}
	outside, err := code.workOutsideBase(ctx, s, records)
	if err != nil {
		return err
	}
	expired := map[string]gitrepo.ID{}
	for _, r := range records {
		if _, isOutside := outside[r.Work]; isOutside {
			m := mergedMission(s, r)
			if m == nil || !isPartOf(m, r.Work, outside) {
				continue
			}
			if !code.isShownByBase(ctx, s, m) {
				unshown[m.ID] = true
				continue
			}
		}
		expired[RunRef(r.Run)] = r.Commit
	}
	return code.deleteRecords(ctx, expired)
}

// hasExpired is true of a merged mission's run, and of an old one of any other mission that has ended. Until then, a
// rework may go on with the run's conversation.
func hasExpired(s *state.View, r *RunRecord) bool {
	age := s.Board.Now.Sub(r.Ended)
	if age < 0 || isNeeded(s, r) { // the view says nothing of a run that ended after it was read
		return false
	}
	return mergedMission(s, r) != nil || age >= abandonedAfter
}

// mergedMission returns a run's mission if a commit says that it is merged, and otherwise nil.
func mergedMission(s *state.View, r *RunRecord) *mission.Mission {
	m := s.Lookup(r.Task.Mission)
	if m == nil || s.ByID[m.ID].Dirty() || m.State != mission.Completed || m.MergedAt.IsZero() {
		return nil
	}
	return m
}

// workOutsideBase has the commits of some runs, and of their merged missions, that the base's history lacks.
func (code *Repo) workOutsideBase(ctx context.Context, s *state.View, records []*RunRecord) (gitrepo.Graph, error) {
	_, baseTip, err := code.Base(ctx, false)
	if err != nil {
		return nil, err
	}
	var works []gitrepo.ID
	for _, r := range records {
		if r.Work != "" {
			works = append(works, r.Work)
		}
		if m := mergedMission(s, r); m != nil && code.HasCommit(gitrepo.ID(m.Work)) {
			works = append(works, gitrepo.ID(m.Work))
		}
	}
	return code.NotIn(ctx, baseTip, works)
}

// isPartOf reports whether a commit is in the history of a mission's work.
func isPartOf(m *mission.Mission, commit gitrepo.ID, graph gitrepo.Graph) bool {
	history, _ := graph.Walk(gitrepo.ID(m.Work))
	return slices.Contains(history, commit)
}

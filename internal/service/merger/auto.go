package merger

import (
	"context"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/trust"
)

// Due lists the missions that "merge.auto" is to merge now, and says when one that was left out is next tried.
func Due(ctx context.Context, c *state.Store, only mission.ID) (due []mission.ID, next time.Time, err error) {
	if trust.Load(c.Workspace.Root)[state.SettingMerge] == "" {
		return nil, next, nil
	}
	s, err := c.Read(ctx)
	if err != nil || s.Held() != nil || len(s.Untrusted()) > 0 {
		return nil, next, err
	}
	for _, it := range s.InOrder(func(it *state.Item) bool { return it.Current.AwaitsMerge() && !it.Dirty() }) {
		m := it.Current
		if only != "" && m.ID != only || !s.MergesByItself(m) {
			continue
		}
		failure, failed := c.Local.MergeFailure(m.ID).Read()
		retry := failure.At.Add(s.Config.Timeouts.Poll)
		switch {
		case !failed || failure.Work != m.Work:
		case retry.After(c.Now()):
			next = state.Earliest(next, retry)
			continue
		case failure.Base != "" && !hasBaseChanged(ctx, s, m, failure.Base): // it would fail again
			continue
		}
		due = append(due, m.ID)
	}
	return due, next, nil
}

func hasBaseChanged(ctx context.Context, s *state.View, m *mission.Mission, since gitrepo.ID) bool {
	code, err := coderepo.Open(s, m)
	if err != nil {
		return false
	}
	defer code.Close()
	_, tip, err := code.Base(ctx, false)
	if err != nil {
		return false
	}
	changed, err := code.BaseChanged(since, tip)
	return err == nil && changed
}

// MergeDue merges some missions in the coordinator's name. One that conflicts, or fails a check, gets a subtask for that.
func (mg *Merger) MergeDue(ctx context.Context, due []mission.ID) ([]Outcome, error) {
	s, err := mg.Store.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return nil, err
	}
	request := Request{Caller: state.As(s.Coordinator()), automatic: true}
	for _, id := range due {
		request.Missions = append(request.Missions, string(id))
	}
	outcomes, err := mg.Merge(ctx, request)
	for i, outcome := range outcomes {
		if outcome.Problem == nil || outcome.Problem.BaseFails || err != nil {
			continue
		}
		update := &Update{Mission: outcome.Mission}
		err = mg.addSubtask(ctx, request.Caller, update, *outcome.Problem)
		outcomes[i].Commits = update.Commits
		outcomes[i].Hint = ""
	}
	return outcomes, err
}

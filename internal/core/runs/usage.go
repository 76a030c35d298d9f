package runs

import (
	"context"
	"fmt"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// recordUsage commits what a run spent, where it causes no transition. A run whose claim was never committed has spent
// nothing.
func recordUsage(ctx context.Context, tx *txn.Tx, r *coderepo.RunRecord) ([]txn.Commit, error) {
	s := tx.View
	runs, err := s.Runs(ctx)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run.ID == r.Run && !run.Recorded {
			p := txn.NewChangeset(s)
			record := usageRecord(r.Claim, fmt.Sprintf("usage of %s by %s", r.Partner, r.Agent))
			record.More = r.UsageTrailers(s.Partners)
			p.Add(record, s.ActorNamed(r.Agent))
			return tx.Commit(ctx, p)
		}
	}
	return nil, nil
}

func usageRecord(claim coderepo.Claim, summary string) history.Record {
	return history.Record{
		Mission: claim.Task.Mission, Topic: "usage",
		Transition: mission.Transition{Subtask: claim.Task.Subtask, Event: mission.Usage}, Summary: summary,
	}
}

package runs

import (
	"context"
	"fmt"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// recordUsage is for spending with no transition. A run whose claim was never committed has spent nothing.
func recordUsage(ctx context.Context, tx *txn.Tx, r *coderepo.RunRecord) ([]txn.Commit, error) {
	s := tx.View
	runs, err := s.Runs(ctx)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run.ID == r.Run && !run.Recorded {
			p, record := txn.NewChangeset(s), usageRecord(r.Claim, fmt.Sprintf("usage of %s by %s", r.Partner, r.Agent))
			record.More = r.UsageTrailers(s.Partners)
			p.Add(record, s.ActorNamed(r.Agent))
			return tx.Commit(ctx, p)
		}
	}
	return nil, nil
}

func usageRecord(cl coderepo.Claim, summary string) history.Record {
	return history.Record{
		Mission: cl.Task.Mission, Topic: "usage",
		Transition: mission.Transition{Subtask: cl.Task.Subtask, Event: mission.Usage}, Summary: summary,
	}
}

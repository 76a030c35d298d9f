package control

import (
	"context"
	"fmt"
	"strconv"

	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/history"
)

// usage is the trailers of what a run spent. What is unknown counts as the reservation, and never as zero.
// A run that reports no cost is charged at its partner's price, so that a later change of price leaves it alone.
func (r *RunRecord) usage(partners []*partner.Partner) []history.Trailer {
	trailers := r.trailers()
	add := func(key history.Key, value string) {
		trailers = append(trailers, history.Trailer{Key: key, Value: value})
	}
	add(history.Model, r.Model)
	in := min(max(r.Usage.TokensIn, 0), metrics.MaxTokens)
	out := min(max(r.Usage.TokensOut, 0), metrics.MaxTokens)
	cached := min(max(r.Usage.TokensCached, 0), in)
	if !r.Usage.Known || r.Usage.TokensIn < 0 || r.Usage.TokensOut < 0 {
		in += max(0, r.Reserved-metrics.Weigh(in+out, cached))
		add(history.Estimated, "true")
	}
	add(history.TokensIn, strconv.FormatInt(in, 10))
	if cached > 0 {
		add(history.TokensCached, strconv.FormatInt(cached, 10))
	}
	add(history.TokensOut, strconv.FormatInt(out, 10))
	cost, p := 0.0, partner.Find(partners, r.Partner)
	if r.Usage.CostUSD > 0 {
		cost = r.Usage.CostUSD
	} else if p != nil && p.Price != nil {
		cost = p.Price.Of(in, cached, out)
	}
	if cost > 0 {
		add(history.CostUSD, strconv.FormatFloat(min(cost, metrics.MaxUSD), 'f', -1, 64))
	}
	return trailers
}

// recordUsage is for spending with no transition. A run whose claim was never committed has spent nothing.
func recordUsage(ctx context.Context, tx *Tx, r *RunRecord) ([]Made, error) {
	s := tx.View
	runs, err := s.Runs(ctx)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run.ID == r.Run && !run.Recorded {
			p, record := newPlan(s), usageRecord(r.Claim, fmt.Sprintf("usage of %s by %s", r.Partner, r.Agent))
			record.More = r.usage(s.Partners)
			p.add(record, s.actor(r.Agent))
			return tx.land(ctx, p)
		}
	}
	return nil, nil
}

func usageRecord(cl Claim, summary string) history.Record {
	return history.Record{
		Mission: cl.Task.Mission, Topic: "usage",
		Transition: mission.Transition{Subtask: cl.Task.Subtask, Event: mission.Usage}, Summary: summary,
	}
}

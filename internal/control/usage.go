package control

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"control-mision/internal/history"
	"control-mision/internal/mission"
)

// usage counts what is unknown as the reservation, and never as zero.
func (r *RunRecord) usage() []history.Trailer {
	in, out := r.Usage.TokensIn, r.Usage.TokensOut
	trailers := append(r.trailers(), history.Trailer{Key: history.Model, Value: r.Model})
	if !r.Usage.Known {
		in = max(in, r.Reserved-out)
		trailers = append(trailers, history.Trailer{Key: history.Estimated, Value: "true"})
	}
	trailers = append(trailers, history.Trailer{Key: history.TokensIn, Value: strconv.FormatInt(in, 10)}, history.Trailer{Key: history.TokensOut, Value: strconv.FormatInt(out, 10)})
	if r.Usage.CostUSD > 0 {
		trailers = append(trailers, history.Trailer{Key: history.CostUSD, Value: strconv.FormatFloat(r.Usage.CostUSD, 'f', -1, 64)})
	}
	return trailers
}

// recordUsage is for spending with no transition. A run whose claim was never committed has spent nothing.
func (c *Control) recordUsage(ctx context.Context, s *Survey, r *RunRecord) ([]Made, error) {
	runs, err := c.runs.since(ctx, s, r.made().Add(-time.Hour))
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run.ID == r.Run && !run.Settled {
			p, record := &plan{}, usageRecord(r.Claim, fmt.Sprintf("usage of %s by %s", r.Partner, r.Agent))
			record.More = r.usage()
			p.add(record, c.actor(&s.Rules, r.Agent))
			return c.land(ctx, s.Head, p)
		}
	}
	return nil, nil
}

func usageRecord(cl Claim, summary string) history.Record {
	return history.Record{Mission: cl.Task.Mission, Topic: "usage", Transition: mission.Transition{Subtask: cl.Task.Subtask, Event: mission.Usage}, Summary: summary}
}

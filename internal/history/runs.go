package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"control-mision/internal/gitrepo"
	"control-mision/internal/metrics"
	"control-mision/internal/mission"
)

// Runs sums the usage in the trailers, once for each run. Pending are commits still to be made, oldest first.
func (h *History) Runs(ctx context.Context, from gitrepo.ID, since time.Time, pending ...Record) ([]metrics.Run, error) {
	revisions, err := h.repo.WithTrailer(ctx, from, string(Run), since)
	slices.Reverse(revisions)
	for _, record := range pending {
		revisions = append(revisions, gitrepo.Revision{Message: record.Message()})
	}
	var runs []metrics.Run
	index, settled := map[string]int{}, map[string]bool{}
	for _, rev := range revisions {
		t := ParseTrailers(rev.Message)
		id := t[Run]
		if _, known := index[id]; id == "" {
			continue
		} else if !known {
			index[id], runs = len(runs), append(runs, metrics.Run{ID: id})
		}
		run := &runs[index[id]]
		run.Mission, run.Partner, run.Time = cmp.Or(mission.ID(t[Mission]), run.Mission), cmp.Or(t[Partner], run.Partner), rev.Time
		if t[TokensIn] != "" || t[TokensOut] != "" {
			run.Tokens, settled[id] = int64(amount(t[TokensIn])+amount(t[TokensOut])), true
		} else if t[ReservedTokens] != "" && !settled[id] {
			run.Tokens = int64(amount(t[ReservedTokens]))
		}
		if run.Settled = settled[id]; t[Tier] != "" {
			run.Tiered, run.Local = true, t[Tier] == "local"
		}
		run.USD = cmp.Or(amount(t[CostUSD]), run.USD)
	}
	return runs, err
}

// amount reads as zero what a hand has made into no number, or no likely one.
func amount(text string) float64 {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 && n < math.MaxInt64/(1<<20) {
		return n
	}
	return 0
}

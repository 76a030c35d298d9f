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
	var u Usage
	_, err := u.Update(ctx, h.repo, from, since)
	for _, record := range pending {
		u.commits = append(u.commits, usage{Trailers: ParseTrailers(record.Message())})
	}
	return u.sum(), err
}

// Usage is what the log says of runs, as of one commit and at least since a time.
type Usage struct {
	head  gitrepo.ID
	since time.Time
	// commits is oldest first.
	commits []usage
	runs    []metrics.Run
}

type usage struct {
	Trailers
	commit gitrepo.ID
	time   time.Time
}

// Update reads the commits that are new since the last call, and returns the runs. They must not be changed.
func (u *Usage) Update(ctx context.Context, repo *gitrepo.Repo, head gitrepo.ID, since time.Time) ([]metrics.Run, error) {
	if since.Before(u.since) {
		*u = Usage{}
	}
	if head == u.head {
		return u.runs, nil
	}
	waist, after := repo.Waist(ctx, u.head, head)
	if waist == "" {
		*u = Usage{since: since}
	}
	var newer []usage
	for rev, err := range repo.WithTrailer(ctx, gitrepo.Since(waist, head), string(Run), u.since) {
		if err != nil {
			return nil, err
		}
		newer = append(newer, usage{ParseTrailers(rev.Message), rev.ID, rev.Time})
	}
	slices.Reverse(newer)
	u.commits = append(slices.DeleteFunc(u.commits, func(c usage) bool { return after[c.commit] }), newer...)
	u.head, u.runs = head, u.sum()
	return u.runs, nil
}

func (u *Usage) sum() []metrics.Run {
	var runs []metrics.Run
	index, settled := map[string]int{}, map[string]bool{}
	for _, c := range u.commits {
		t := c.Trailers
		id := t[Run]
		if _, known := index[id]; id == "" {
			continue
		} else if !known {
			index[id], runs = len(runs), append(runs, metrics.Run{ID: id})
		}
		run := &runs[index[id]]
		run.Mission, run.Partner, run.Time = cmp.Or(mission.ID(t[Mission]), run.Mission), cmp.Or(t[Partner], run.Partner), c.time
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
	return runs
}

// amount reads as zero what a hand has made into no number, or no likely one.
func amount(text string) float64 {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 && n < math.MaxInt64/(1<<20) {
		return n
	}
	return 0
}

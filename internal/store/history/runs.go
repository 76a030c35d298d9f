package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// Usage is what the log says of runs, as of one commit.
type Usage struct {
	commits search[runCommit]
	// Shallow is set when the clone lacks part of the history, and with it perhaps some runs.
	Shallow bool
}

// A runCommit is the trailers of one commit of a run, as they were written.
type runCommit struct {
	Time                                        time.Time
	Run, Mission, Partner, Tier                 string
	Reserved, TokensIn, TokensOut, TokensCached string
	USD, Estimate                               string
}

var runQuery = query[runCommit]{cache: "usage", pattern: "^" + string(Run) + ": ", read: newRunCommit}

func newRunCommit(rev gitrepo.Revision) runCommit {
	t := ParseTrailers(rev.Message)
	return runCommit{
		Time: rev.Time, Run: t[Run], Mission: t[Mission], Partner: t[Partner], Tier: t[Tier],
		Reserved: t[ReservedTokens], TokensIn: t[TokensIn], TokensOut: t[TokensOut], TokensCached: t[TokensCached],
		USD: t[CostUSD], Estimate: t[Estimated],
	}
}

// Update reads the commits that are new since the last call, and reports whether that changed the runs.
func (u *Usage) Update(ctx context.Context, ws *workspace.Workspace, head gitrepo.ID) (changed bool, err error) {
	if head == u.commits.head && ws.ShallowBoundary() == u.commits.boundary {
		return false, nil
	}
	u.Shallow, err = ws.Shallow(head)
	if err != nil {
		return false, err
	}
	before := len(u.commits.matches)
	kept, err := u.commits.update(ctx, ws, runQuery, head)
	return kept != before || kept != len(u.commits.matches), err
}

// Runs sums the trailers, once for each run, oldest first. Pending are commits still to be made.
func (u *Usage) Runs(pending ...Record) []metrics.Run {
	commits := slices.Clip(u.commits.matches)
	for _, record := range pending {
		commits = append(commits, match[runCommit]{value: newRunCommit(gitrepo.Revision{Message: record.Message()})})
	}
	runs := make([]metrics.Run, 0, len(commits)/2)
	index := make(map[string]int, len(commits)/2)
	for i := range commits {
		c := &commits[i].value
		if c.Run == "" {
			continue
		}
		at, known := index[c.Run]
		if !known {
			at = len(runs)
			index[c.Run] = at
			runs = append(runs, metrics.Run{ID: c.Run})
		}
		c.addTo(&runs[at])
	}
	return runs
}

// addTo gives a run what one of its commits says. A later figure replaces an earlier one, so a commit can correct it.
func (c *runCommit) addTo(run *metrics.Run) {
	run.Mission = cmp.Or(mission.ID(c.Mission), run.Mission)
	run.Partner = cmp.Or(c.Partner, run.Partner)
	if c.Time.After(run.Time) {
		run.Time = c.Time
	}
	if c.Tier != "" {
		run.HasTier, run.Local = true, c.Tier == "local"
	}
	if c.TokensIn != "" || c.TokensOut != "" {
		c.recordUsage(run)
	} else if c.Reserved != "" && !run.Recorded {
		reserved, ok := metrics.ParseTokens(c.Reserved)
		run.Tokens, run.Unreadable = reserved, !ok
	}
	if c.USD != "" {
		run.USD, run.HasCost = metrics.ParseUSD(c.USD)
	}
}

// recordUsage records a run's usage. If a figure cannot be read, the run keeps at least its reservation.
func (c *runCommit) recordUsage(run *metrics.Run) {
	in, inOK := metrics.ParseTokens(cmp.Or(c.TokensIn, "0"))
	out, outOK := metrics.ParseTokens(cmp.Or(c.TokensOut, "0"))
	run.Recorded = true
	run.Unreadable = !inOK || !outOK
	run.Estimated = run.Unreadable || c.Estimate != ""
	if run.Unreadable {
		in = max(in, run.Tokens-out)
	}
	run.Tokens, run.TokensOut, run.TokensCached = in+out, out, 0
	// A cached part that cannot be believed earns no discount.
	cached, cachedOK := metrics.ParseTokens(cmp.Or(c.TokensCached, "0"))
	if cachedOK && !run.Unreadable && cached <= in && in < metrics.MaxTokens {
		run.TokensCached = cached
	}
}

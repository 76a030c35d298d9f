package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
)

// Usage is what the log says of runs, as of one commit. It covers the whole history: a walk
// that stopped at a date would stop at any commit from a machine with a wrong clock.
type Usage struct {
	head gitrepo.ID
	// boundary is where a shallow clone's history was cut when it was read. A fetch can move it while head stays.
	boundary string
	// Shallow is set when the clone lacks part of the history, and with it perhaps some runs.
	Shallow bool
	// commits is oldest first.
	commits []runCommit
}

// A runCommit is the trailers of one commit of a run, as they were written.
type runCommit struct {
	id                                           gitrepo.ID
	time                                         time.Time
	run, mission, partner, tier                  string
	reserved, tokensIn, tokensOut, usd, estimate string
	cached                                       string
}

func newRunCommit(id gitrepo.ID, at time.Time, message string) runCommit {
	t := ParseTrailers(message)
	return runCommit{
		id: id, time: at, run: t[Run], mission: t[Mission], partner: t[Partner], tier: t[Tier],
		reserved: t[ReservedTokens], tokensIn: t[TokensIn], tokensOut: t[TokensOut], usd: t[CostUSD],
		estimate: t[Estimated], cached: t[TokensCached],
	}
}

// Pack is for the cache.
func (u *Usage) Pack(p *codec.Codec) {
	codec.String(p, &u.head)
	codec.String(p, &u.boundary)
	codec.Bool(p, &u.Shallow)
	codec.Slice(p, &u.commits, func(p *codec.Codec, c *runCommit) {
		codec.String(p, &c.id)
		codec.Time(p, &c.time)
		for _, text := range []*string{
			&c.run, &c.mission, &c.partner, &c.tier, &c.reserved, &c.tokensIn, &c.tokensOut, &c.usd, &c.estimate, &c.cached,
		} {
			codec.String(p, text)
		}
	})
}

// Update reads the commits that are new since the last call, and reports whether there were any.
func (u *Usage) Update(ctx context.Context, repo *gitrepo.Repo, head gitrepo.ID) (changed bool, err error) {
	boundary := repo.ShallowBoundary()
	if boundary != u.boundary {
		*u = Usage{boundary: boundary}
	}
	if head == u.head {
		return false, nil
	}
	shallow, err := repo.Shallow(head)
	if err != nil {
		return false, err
	}
	base, keep := u.shared(ctx, repo, head)
	var newer []runCommit
	for rev, err := range repo.WithTrailer(ctx, gitrepo.Since(base, head), string(Run)) {
		if err != nil {
			return false, err
		}
		newer = append(newer, newRunCommit(rev.ID, rev.Time, rev.Message))
	}
	slices.Reverse(newer)
	keep = append(keep, newer...)
	u.head, u.Shallow, u.commits = head, shallow, keep
	return true, nil
}

// shared finds the commit up to which what was read still holds for a new head, and the run commits up to it.
func (u *Usage) shared(ctx context.Context, repo *gitrepo.Repo, head gitrepo.ID) (gitrepo.ID, []runCommit) {
	if u.head == "" || head == "" {
		return "", nil
	}
	grown, err := repo.Contains(head, u.head)
	if err == nil && grown {
		return u.head, u.commits
	}
	base, after := repo.CommonDominator(ctx, u.head, head)
	if base == "" {
		return "", nil
	}
	return base, slices.DeleteFunc(slices.Clone(u.commits), func(c runCommit) bool { return after[c.id] })
}

// Runs sums the trailers, once for each run, oldest first. Pending are commits still to be made.
func (u *Usage) Runs(pending ...Record) []metrics.Run {
	commits := slices.Clip(u.commits)
	for _, record := range pending {
		commits = append(commits, newRunCommit("", time.Time{}, record.Message()))
	}
	runs := make([]metrics.Run, 0, len(commits)/2)
	index := make(map[string]int, len(commits)/2)
	for i := range commits {
		c := &commits[i]
		if c.run == "" {
			continue
		}
		at, known := index[c.run]
		if !known {
			at = len(runs)
			index[c.run] = at
			runs = append(runs, metrics.Run{ID: c.run})
		}
		c.addTo(&runs[at])
	}
	return runs
}

// addTo gives a run what one of its commits says. A later figure replaces an earlier one, so a commit can correct it.
func (c *runCommit) addTo(run *metrics.Run) {
	run.Mission = cmp.Or(mission.ID(c.mission), run.Mission)
	run.Partner = cmp.Or(c.partner, run.Partner)
	if c.time.After(run.Time) {
		run.Time = c.time
	}
	if c.tier != "" {
		run.HasTier, run.Local = true, c.tier == "local"
	}
	if c.tokensIn != "" || c.tokensOut != "" {
		c.recordUsage(run)
	} else if c.reserved != "" && !run.Recorded {
		reserved, ok := metrics.ParseTokens(c.reserved)
		run.Tokens, run.Unreadable = reserved, !ok
	}
	if c.usd != "" {
		run.USD, run.HasCost = metrics.ParseUSD(c.usd)
	}
}

// recordUsage records a run's usage. If a figure cannot be read, the run keeps at least its reservation.
func (c *runCommit) recordUsage(run *metrics.Run) {
	in, inOK := metrics.ParseTokens(cmp.Or(c.tokensIn, "0"))
	out, outOK := metrics.ParseTokens(cmp.Or(c.tokensOut, "0"))
	run.Recorded = true
	run.Unreadable = !inOK || !outOK
	run.Estimated = run.Unreadable || c.estimate != ""
	if run.Unreadable {
		in = max(in, run.Tokens-out)
	}
	run.Tokens, run.TokensOut, run.TokensCached = in+out, out, 0
	// A cached part that cannot be believed earns no discount.
	cached, cachedOK := metrics.ParseTokens(cmp.Or(c.cached, "0"))
	if cachedOK && !run.Unreadable && cached <= in && in < metrics.MaxTokens {
		run.TokensCached = cached
	}
}

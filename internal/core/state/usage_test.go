package state_test

import (
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/partner"
)

func budgeted(t *testing.T) *coretest.Workspace {
	b := coretest.New(t)
	b.Write("control-mision/config.yaml",
		b.Read("control-mision/config.yaml")+"budget: {tokens: 1000, usd: 10, reserve: 700}\n")
	b.Commit("Set a budget")
	return b
}

// emptyCommit makes an empty commit on a machine whose clock is some days off.
func emptyCommit(b *coretest.Workspace, days int, message string) {
	date := b.Now.AddDate(0, 0, days).Format(time.RFC3339)
	b.Run("env", "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date, "git", "commit", "--allow-empty", "-qm", message)
}

// spending also checks that a process that has followed the log agrees with one that starts from the cache.
func spending(b *coretest.Workspace) partner.Spending {
	b.T.Helper()
	var seen []partner.Spending
	for _, c := range []*state.Store{b.Store, coretest.Open(b.Dir).Store} {
		s, err := c.Read(b.T.Context())
		testbed.Must(b.T, err)
		status, err := team.ReadPartnerStatus(b.T.Context(), s)
		testbed.Must(b.T, err)
		seen = append(seen, status.Spending)
	}
	if seen[0].Spent != seen[1].Spent || seen[0].Zone != seen[1].Zone {
		b.T.Fatalf("two processes disagree: %+v", seen)
	}
	return seen[0]
}

func wantZone(b *coretest.Workspace, what string, want partner.Zone) {
	b.T.Helper()
	if got := spending(b); got.Zone != want {
		b.T.Errorf("%s: want zone %d, got %+v", what, want, got)
	}
}

const runTrailers = "usage\n\nRun: r\nPartner: claude\nTier: premium\n"

func TestNoDateHidesSpending(t *testing.T) {
	b := budgeted(t)
	emptyCommit(b, 0, runTrailers+"Reserved-Tokens: 700")
	emptyCommit(b, -40, runTrailers+"Tokens-In: 900")
	for _, days := range []int{-40, -41, -42, -43, -44, -45, -4000, 4000, 0} {
		emptyCommit(b, days, "From another clock")
	}
	wantZone(b, "read at once", partner.Stopped)
	emptyCommit(b, -40, "One more")
	wantZone(b, "read in steps", partner.Stopped)
	b.Git("reset", "--hard", "HEAD~11")
	wantZone(b, "with only the claim left", partner.LocalOnly)
}

func TestFiguresThatAreNoNumbersNeverCountAsNothing(t *testing.T) {
	b := budgeted(t)
	for figures, want := range map[string]partner.Zone{
		"Tokens-In: 9223372036854775807\nTokens-Out: 9223372036854775807": partner.Stopped,
		"Tokens-In: 900\nTokens-Cached: 600":                              partner.PreferCheap,
		"Tokens-In: 900\nTokens-Cached: 901":                              partner.Stopped,
		"Tokens-In: 1e999":                                                partner.Stopped,
		"Tokens-In: 1\nCost-USD: 1e300":                                   partner.Stopped,
		"Tokens-In: 1\nCost-USD: +Inf":                                    partner.Stopped,
		"Tokens-In: 900\nTokens-Out: -900":                                partner.Stopped,
		"Tokens-In: NaN\nCost-USD: NaN":                                   partner.LocalOnly,
		"Tokens-In: -5\nCost-USD: -100":                                   partner.LocalOnly,
	} {
		emptyCommit(b, 0, runTrailers+figures)
		wantZone(b, figures, want)
		b.Git("commit", "--allow-empty", "--only", "-m", "Correct a run's usage", "--trailer", "Run:r",
			"--trailer", "Tokens-In:0", "--trailer", "Tokens-Out:0", "--trailer", "Cost-USD:0")
		wantZone(b, "corrected after "+figures, partner.Open)
	}
}

func TestAShallowCloneCountsOnceItIsWhole(t *testing.T) {
	b := budgeted(t)
	emptyCommit(b, 0, runTrailers+"Tokens-In: 350\nCost-USD: 1")
	emptyCommit(b, 0, "Later")
	dir := testbed.NewDir(t)
	dir.Git("clone", "--quiet", "--depth=1", "--no-local", b.Root, ".")
	clone := coretest.Open(dir)
	if got := spending(clone); got.Zone != partner.LocalOnly || len(got.Warnings) != 1 {
		t.Errorf("while shallow: %+v", got)
	}
	// Git still calls this clone shallow, though it has every commit.
	clone.Git("fetch", "--quiet", "--depth="+b.Git("rev-list", "--count", "HEAD"))
	if got := spending(clone); got.Zone != partner.PreferCheap || len(got.Warnings) != 0 {
		t.Errorf("once whole: %+v", got)
	}
}

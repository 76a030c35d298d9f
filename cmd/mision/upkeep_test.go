//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

func TestTheDaemonRemovesWhatRunsLeaveAndLosesNoWork(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "merged", "squashed", "waiting")
	// This one's run fails after it has made something, which no branch ever gets.
	p.Notes.Write("partner.sh", p.AgentScript("echo half > half; exit 1"))
	p.WriteMission("dropped", e2e.OneCodeSubtask)
	p.Configure("retries: 1", "retries: 0")
	p.Try("mision", "run")
	p.Run("mision", "cancel", "dropped")
	p.Run("mision", "merge", "merged")
	p.Run("mision", "merge", "--method=squash", "squashed")
	records := func() string { return p.Code.Git("for-each-ref", "--format=%(subject)", "refs/mision/runs") }
	if n := strings.Count(records(), ": run "); n != 4 {
		t.Fatalf("%d records of four runs:\n%s", n, records())
	}
	logsDir := filepath.Join(p.Git("rev-parse", "--absolute-git-dir"), "mision", "runs")
	var commits strings.Builder
	for i := range runs.KeptLogs + 10 {
		run := fmt.Sprint("run-", i)
		testbed.Must(t, os.Mkdir(filepath.Join(logsDir, run), 0o755))
		testbed.Must(t, os.WriteFile(filepath.Join(logsDir, run, "log"), nil, 0o644))
		text := "Usage\n\nMission: merged\nEvent: usage\nRun: " + run + "\nPartner: script\nTokens-In: 1\nTokens-Out: 1\n"
		fmt.Fprintf(&commits, "commit refs/heads/misiones\ncommitter A <a@example.com> 0 +0000\ndata %d\n%s", len(text), text)
		if i == 0 {
			commits.WriteString("from refs/heads/misiones^0\n")
		}
	}
	p.Notes.Write("commits", commits.String())
	p.Run("sh", "-c", `git fast-import --quiet < "$0"`, p.Notes.Path("commits"))

	p.Serve()
	testbed.Eventually(t, "the old logs to go", func() bool {
		left, _ := os.ReadDir(logsDir)
		return len(left) == runs.KeptLogs+1 // the other is that of the mission which waits
	})
	if left := records(); strings.Count(left, ": run ") != 2 || !strings.Contains(left, "waiting/a") ||
		!strings.Contains(left, "dropped/a") {
		t.Errorf("only the records of work that is not in the base must stay:\n%s", left)
	}
	p.Code.Git("reflog", "expire", "--expire-unreachable=now", "--all")
	p.Code.Git("prune", "--expire=now")
	for _, id := range []string{"merged", "squashed", "waiting"} {
		p.Expect(p.Try("mision", "diff", id), 0, "+++ b/"+id)
		p.Run("mision", "audit", id)
	}
}

func TestAMergeIsNoticedAfterItsWorkWasFoundUnmerged(t *testing.T) {
	t.Parallel()
	code := e2e.NewCodeRepo(t, nil)
	code.Run("mision", "init")
	p := e2e.Project{Workspace: e2e.In(code), Code: code, Notes: testbed.NewDir(t)}
	p.AddPartner(mergeAgent)
	finish(p, "squashed", "ours", "waiting")
	c, err := state.Open(p.Root)
	testbed.Must(t, err)
	defer c.Close()
	notice := func(want ...mission.ID) {
		t.Helper()
		s, err := c.Read(t.Context())
		testbed.Must(t, err)
		commits, err := runs.NoticeMerges(t.Context(), s, false)
		testbed.Must(t, err)
		var got []mission.ID
		for _, commit := range commits {
			got = append(got, commit.Mission)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the merges of %v were noticed, want those of %v", got, want)
		}
	}
	notice()
	p.Run("git", "commit", "--quiet", "--allow-empty", "--message=No code")
	notice()
	code.Git("merge", "--quiet", "--squash", "mision/squashed")
	code.Git("commit", "--quiet", "--message=Squash")
	notice("squashed")
	code.Git("merge", "--quiet", "--no-edit", "--strategy=ours", "mision/ours") // it changes no file
	notice("ours")
}

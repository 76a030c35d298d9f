//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

func concurrently(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

// tryUntilUnlocked runs a command again if it timed out waiting for the write lock, as it may on a loaded machine. If
// no other writer committed meanwhile, the lock is stuck, and the refusal is returned.
func tryUntilUnlocked(ws e2e.Workspace, args ...string) testbed.Result {
	last := func() string { return ws.Try("git", "log", "-1", "--format=%H", "--grep=^Event: ").Stdout }
	for {
		before, r := last(), ws.Try("mision", args...)
		if r.Code != 3 || !strings.Contains(r.Stderr, "another mision is writing") || last() == before {
			return r
		}
	}
}

func TestSixteenAtOnce(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	codes := make([]int, 16)
	concurrently(16, func(i int) { codes[i] = ws.Try("mision", "new", "Same name", "--approve").Code })
	missions := e2e.JSON[[]state.Mission](ws, "list")
	if slices.Max(codes) != 0 || len(missions) != 16 {
		t.Fatalf("%d missions, and the exit codes %v", len(missions), codes)
	}
	concurrently(16, func(i int) { codes[i] = ws.Try("mision", "task", "start", string(missions[0].ID)+"/idea").Code })
	slices.Sort(codes)
	if codes[0] != 0 || codes[1] != 3 || codes[15] != 3 {
		t.Fatal(codes)
	}
	taken := make([]string, 16)
	concurrently(16, func(i int) { taken[i] = ws.Try("mision", "task", "next", "--as=erwin", "--json").Stdout })
	slices.Sort(taken)
	if taken[0] != "null\n" || len(slices.Compact(taken)) != 16 {
		t.Fatal(taken)
	}
	ws.ExpectIntact()
}

func addMission(ws e2e.Workspace, id string, n int) {
	content := "---\nnombre: M\nestado: en_progreso\nsubtareas:\n"
	for i := range n {
		content += fmt.Sprintf("  - t%d\n", i)
	}
	ws.Write(e2e.MissionFile(id), content+"---\n")
	ws.Run("mision", "reconcile")
}

// expectCommittedOnce checks that no transition is in the log twice, and that the acknowledged ones are there.
func expectCommittedOnce(ws e2e.Workspace, acknowledged []string) {
	ws.T.Helper()
	count := map[string]int{}
	for _, subject := range ws.Subjects() {
		count[subject]++
		if count[subject] > 1 && !strings.HasSuffix(subject, "record the times") {
			ws.T.Errorf("%q is in the log twice", subject)
		}
	}
	for _, subject := range acknowledged {
		if count[subject] == 0 {
			ws.T.Errorf("%q is not in the log", subject)
		}
	}
}

func TestAPersonCommitsWhileEveryoneWrites(t *testing.T) {
	t.Parallel()
	const commits, writers, each = 200, 8, 8
	ws := e2e.NewWorkspace(t)
	for w := range writers + 1 {
		addMission(ws, fmt.Sprint("m", w), each)
	}
	d := ws.Serve()
	done := make([][]string, writers+2)
	concurrently(writers+2, func(w int) {
		for i := 0; w < writers && i < each; i++ {
			if r := tryUntilUnlocked(ws, "task", "done", fmt.Sprintf("m%d/t%d", w, i), "--result=ok"); r.Code != 0 {
				t.Errorf("%+v", r)
			}
			done[w] = append(done[w], fmt.Sprintf("m%d/t%d: en_progreso → completada", w, i))
		}
		for i := 0; w == writers && i < each; i++ {
			ws.Edit(e2e.MissionFile(fmt.Sprint("m", w)), "estado: pendiente", "estado: completada")
			done[w] = append(done[w], fmt.Sprintf("m%d/t%d: pendiente → completada", w, i))
			testbed.Eventually(t, "the daemon", func() bool { return slices.Contains(ws.Subjects(), done[w][i]) })
		}
		for i := 0; w > writers && i < commits; i++ {
			ws.Write("notes.txt", fmt.Sprint(i))
			retryGit(ws, "add", "notes.txt")
			retryGit(ws, "commit", "--quiet", "-m", fmt.Sprint("note ", i))
			done[w] = append(done[w], fmt.Sprint("note ", i))
		}
	})
	ws.Write("staged.txt", "staged")
	retryGit(ws, "add", "staged.txt")
	ws.Run("mision", "new", "Last")
	d.Stop()
	expectCommittedOnce(ws, slices.Concat(done...))
	theirs := ws.Git("log", "--format=", "--name-only", "--grep=^note ")
	ours := ws.Git("log", "--format=", "--name-only", "--grep=^Event: ")
	if strings.Count(theirs, "notes.txt") != commits || strings.Contains(theirs, "mision.md") ||
		strings.Contains(ours, ".txt") {
		t.Errorf("a commit took the other side's files:\n%s", theirs)
	}
	if status := ws.Git("status", "--porcelain"); status != "A  staged.txt" ||
		len(e2e.JSON[[]state.Mission](ws, "list", "--state=completada")) != writers+1 {
		t.Errorf("the status is:\n%s", status)
	}
	ws.ExpectIntact()
}

func TestKillsAtRandom(t *testing.T) {
	t.Parallel()
	const n = 30
	ws, random := e2e.NewWorkspace(t), rand.New(rand.NewPCG(3, 4))
	addMission(ws, "m", n)
	started := time.Now()
	ws.Run("mision", "task", "start", "m/t0")
	usual := time.Since(started)
	var acknowledged []string
	for i := range n {
		args := []string{"task", "done", fmt.Sprint("m/t", i), "--result=ok", "--as=rocket"}
		cmd := exec.CommandContext(t.Context(), "mision", args...)
		cmd.Dir = ws.Root
		testbed.Must(t, cmd.Start())
		// The delay only chooses where the kill lands: any outcome must pass.
		kill := time.AfterFunc(time.Duration(random.Float64()*1.3*float64(usual)), func() { _ = cmd.Process.Kill() })
		if cmd.Wait() != nil {
			if r := ws.Try("mision", args...); r.Code != 0 && !strings.Contains(r.Stderr, "is completada") {
				t.Fatalf("after a kill: %+v", r)
			}
		}
		kill.Stop()
		acknowledged = append(acknowledged, fmt.Sprintf("m/t%d: en_progreso → completada", i))
	}
	ws.Run("mision", "reconcile")
	expectCommittedOnce(ws, acknowledged)
	if authors := ws.Git("log", "--format=%an", "--grep=^Subtask: .*",
		"--grep=^To: completada", "--all-match"); authors != strings.TrimSpace(strings.Repeat("rocket\n", n)) {
		t.Errorf("the authors are %q", authors)
	}
	if status := ws.Git("status", "--porcelain"); status != "" || ws.Show("m").State != mission.Completed {
		t.Errorf("the status is:\n%s", status)
	}
	ws.ExpectIntact()
}

func TestTheDaemonIsKilledInTheMiddleOfABatch(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	var want []string
	for round := range 3 {
		d := ws.Serve()
		for i := range 15 {
			id := fmt.Sprintf("m%d-%d", round, i)
			ws.Write(e2e.MissionFile(id), "---\nnombre: M\nestado: en_progreso\n---\n")
			want = append(want, id+": create", id+": decompose into 6 subtasks")
		}
		testbed.Eventually(t, "a commit to begin", func() bool {
			return ws.Try("test", "-e", ".git/index.lock").Code == 0 || strings.Contains(d.Output(), "decompose")
		})
		d.Kill()
	}
	// A git that outlived its daemon may hold a lock through the first pass.
	d := ws.Serve()
	testbed.Eventually(t, "every mission to be decomposed", func() bool {
		return len(ws.Subjects("--grep=^Event: decompose")) >= len(want)/2
	})
	d.Stop()
	expectCommittedOnce(ws, want)
	ws.ExpectIntact()
}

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

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func together(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

// inTurn runs a command again if it tired of waiting for the other writers, as it may on a loaded machine.
// If none of them committed in all that time, the lock is stuck, and the refusal stands.
func (s space) inTurn(args ...string) testbed.Result {
	last := func() string { return s.Try("git", "log", "-1", "--format=%H", "--grep=^Event: ").Stdout }
	for {
		before, r := last(), s.Try("mision", args...)
		if r.Code != 3 || !strings.Contains(r.Stderr, "another mision is writing") || last() == before {
			return r
		}
	}
}

func TestSixteenAtOnce(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	codes := make([]int, 16)
	together(16, func(i int) { codes[i] = s.Try("mision", "new", "Same name", "--approve").Code })
	missions := decode[[]control.Mission](s, "list")
	if slices.Max(codes) != 0 || len(missions) != 16 {
		t.Fatalf("%d missions, and the exit codes %v", len(missions), codes)
	}
	together(16, func(i int) { codes[i] = s.Try("mision", "task", "start", string(missions[0].ID)+"/idea").Code })
	slices.Sort(codes)
	if codes[0] != 0 || codes[1] != 3 || codes[15] != 3 {
		t.Fatal(codes)
	}
	taken := make([]string, 16)
	together(16, func(i int) { taken[i] = s.Try("mision", "task", "next", "--as=erwin", "--json").Stdout })
	slices.Sort(taken)
	if taken[0] != "null\n" || len(slices.Compact(taken)) != 16 {
		t.Fatal(taken)
	}
	s.Sound()
}

func (s space) withSubtasks(id string, n int) {
	content := "---\nnombre: M\nestado: en_progreso\nsubtareas:\n"
	for i := range n {
		content += fmt.Sprintf("  - t%d\n", i)
	}
	s.Write(missionFile(id), content+"---\n")
	s.Run("mision", "reconcile")
}

// expectOnce checks that no transition is in the log twice, and that the acknowledged ones are there.
func (s space) expectOnce(acknowledged []string) {
	s.T.Helper()
	count := map[string]int{}
	for _, subject := range s.Subjects() {
		count[subject]++
		if count[subject] > 1 && !strings.HasSuffix(subject, "record the times") {
			s.T.Errorf("%q is in the log twice", subject)
		}
	}
	for _, subject := range acknowledged {
		if count[subject] == 0 {
			s.T.Errorf("%q is not in the log", subject)
		}
	}
}

func TestAPersonCommitsWhileEveryoneWrites(t *testing.T) {
	t.Parallel()
	const commits, writers, each = 200, 8, 8
	s := newSpace(t)
	for w := range writers + 1 {
		s.withSubtasks(fmt.Sprint("m", w), each)
	}
	d := s.serve()
	done := make([][]string, writers+2)
	together(writers+2, func(w int) {
		for i := 0; w < writers && i < each; i++ {
			if r := s.inTurn("task", "done", fmt.Sprintf("m%d/t%d", w, i), "--result=ok"); r.Code != 0 {
				t.Errorf("%+v", r)
			}
			done[w] = append(done[w], fmt.Sprintf("m%d/t%d: en_progreso → completada", w, i))
		}
		for i := 0; w == writers && i < each; i++ {
			s.Edit(missionFile(fmt.Sprint("m", w)), "estado: pendiente", "estado: completada")
			done[w] = append(done[w], fmt.Sprintf("m%d/t%d: pendiente → completada", w, i))
			testbed.Eventually(t, "the daemon", func() bool { return slices.Contains(s.Subjects(), done[w][i]) })
		}
		for i := 0; w > writers && i < commits; i++ {
			s.Write("notes.txt", fmt.Sprint(i))
			s.retry("add", "notes.txt")
			s.retry("commit", "--quiet", "-m", fmt.Sprint("note ", i))
			done[w] = append(done[w], fmt.Sprint("note ", i))
		}
	})
	s.Write("staged.txt", "staged")
	s.retry("add", "staged.txt")
	s.Run("mision", "new", "Last")
	d.stop()
	s.expectOnce(slices.Concat(done...))
	theirs := s.Git("log", "--format=", "--name-only", "--grep=^note ")
	ours := s.Git("log", "--format=", "--name-only", "--grep=^Event: ")
	if strings.Count(theirs, "notes.txt") != commits || strings.Contains(theirs, "mision.md") ||
		strings.Contains(ours, ".txt") {
		t.Errorf("a commit took the other side's files:\n%s", theirs)
	}
	if status := s.Git("status", "--porcelain"); status != "A  staged.txt" ||
		len(decode[[]control.Mission](s, "list", "--state=completada")) != writers+1 {
		t.Errorf("the status is:\n%s", status)
	}
	s.Sound()
}

func TestKillsAtRandom(t *testing.T) {
	t.Parallel()
	const n = 30
	s, random := newSpace(t), rand.New(rand.NewPCG(3, 4))
	s.withSubtasks("m", n)
	started := time.Now()
	s.Run("mision", "task", "start", "m/t0")
	usual := time.Since(started)
	var acknowledged []string
	for i := range n {
		args := []string{"task", "done", fmt.Sprint("m/t", i), "--result=ok", "--as=rocket"}
		cmd := exec.CommandContext(t.Context(), "mision", args...)
		cmd.Dir = s.Root
		testbed.Must(t, cmd.Start())
		// The delay only chooses where the kill lands: any outcome must pass.
		kill := time.AfterFunc(time.Duration(random.Float64()*1.3*float64(usual)), func() { _ = cmd.Process.Kill() })
		if cmd.Wait() != nil {
			if r := s.Try("mision", args...); r.Code != 0 && !strings.Contains(r.Stderr, "is completada") {
				t.Fatalf("after a kill: %+v", r)
			}
		}
		kill.Stop()
		acknowledged = append(acknowledged, fmt.Sprintf("m/t%d: en_progreso → completada", i))
	}
	s.Run("mision", "reconcile")
	s.expectOnce(acknowledged)
	if authors := s.Git("log", "--format=%an", "--grep=^Subtask: .*",
		"--grep=^To: completada", "--all-match"); authors != strings.TrimSpace(strings.Repeat("rocket\n", n)) {
		t.Errorf("the authors are %q", authors)
	}
	if status := s.Git("status", "--porcelain"); status != "" || s.show("m").State != mission.Completed {
		t.Errorf("the status is:\n%s", status)
	}
	s.Sound()
}

func TestTheDaemonIsKilledInTheMiddleOfABatch(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	var want []string
	for round := range 3 {
		d := s.serve()
		for i := range 15 {
			id := fmt.Sprintf("m%d-%d", round, i)
			s.Write(missionFile(id), "---\nnombre: M\nestado: en_progreso\n---\n")
			want = append(want, id+": create", id+": decompose into 6 subtasks")
		}
		testbed.Eventually(t, "a commit to begin", func() bool {
			return s.Try("test", "-e", ".git/index.lock").Code == 0 || strings.Contains(d.log(), "decompose")
		})
		testbed.Must(t, d.cmd.Process.Kill())
		_, err := d.cmd.Process.Wait()
		testbed.Must(t, err)
	}
	// A git that outlived its daemon may hold a lock through the first pass.
	d := s.serve()
	testbed.Eventually(t, "every mission to be decomposed", func() bool {
		return len(s.Subjects("--grep=^Event: decompose")) >= len(want)/2
	})
	d.stop()
	s.expectOnce(want)
	s.Sound()
}

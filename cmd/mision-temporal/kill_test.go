//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

// Each kill comes while one chosen subtask is held in its first run. The others are wherever they happen to be.
func TestEverySubtaskCompletesOnceThroughKills(t *testing.T) {
	t.Parallel()
	const missions, each = 20, 5
	f := newFleet(
		t,
		startService(t),
		"concurrency: {total: 6, agent: 6, partner: 6}\ntimeouts: {settle: 200ms, poll: 5s, heartbeat: 10s}\nchecks: {there: {run: [test, -f, README], types: [codigo]}}",
		`touch "$NOTES/$here.works"; for w in w1 w2 w3; do hold $w.works; done
case $sub.$n in m03-a.1|m09-a.1|m15-a.1) echo $$ > "$NOTES/$sub.pid"; hold $sub.go ;; esac
echo $MISION_RUN > $sub; echo ok`,
	)
	for i := range missions {
		f.mission(
			fmt.Sprintf("m%02d", i),
			"[{id: a, tipo: codigo}, {id: b, tipo: codigo, depende_de: a}, {id: c, tipo: codigo, depende_de: a}, {id: d, tipo: codigo, depende_de: [b, c]}, {id: e, tipo: codigo, depende_de: d}]",
		)
	}
	f.publish()
	clones, workers := map[string]*testbed.Dir{}, map[string]*process{}
	for _, name := range []string{"w1", "w2", "w3"} {
		clones[name] = f.trustedClone(name)
		workers[name] = work(clones[name], nil, "--slots=2")
	}
	d := f.serve()

	f.awaitNote("m03-a.pid")
	victim := f.awaitNote("m03-a.runs")
	workers[victim].end(syscall.SIGKILL)
	f.awaitNote("m03-a.2.prompt")
	workers[victim] = work(clones[victim], nil, "--slots=2")
	f.awaitEnd("m03-a.pid")

	f.awaitNote("m09-a.pid")
	d.end(syscall.SIGKILL)
	f.notes.Write("m09-a.go", "")
	f.awaitEnd("m09-a.pid")
	d = f.serve()

	f.awaitNote("m15-a.pid")
	f.server.end(syscall.SIGKILL)
	f.notes.Write("m15-a.go", "")
	f.awaitTask("m15/a", mission.Completed)
	f.server.start()

	for i := range missions {
		testbed.Eventually(t, "the missions to end", func() bool {
			return strings.Contains(f.Read(missionFile(fmt.Sprintf("m%02d", i))), "\nestado: completada")
		})
	}
	if d.end(syscall.SIGTERM) != 0 {
		t.Error("the daemon failed")
	}
	f.Run("mision", "sync")

	// All is judged from the remote, as a newcomer would find it.
	judge := &fleet{Dir: f.clone("judge")}
	completions, attempts := map[string]int{}, 0
	for line := range strings.Lines(judge.Git("log",
		"--grep=^Event: complete$", "--format=%(trailers:key=Mission,key=Subtask,valueonly,separator=/)") + "\n") {
		completions[strings.TrimSpace(line)]++
	}
	all := read[[]control.Mission](judge, "list")
	for _, m := range all {
		for _, sub := range m.Subtasks {
			ref := fmt.Sprint(m.ID, "/", sub.ID)
			if landed := f.remote.Git("show", fmt.Sprint(m.ID.Branch(), ":", m.ID, "-", sub.ID)); completions[ref] != 1 ||
				sub.State != mission.Completed || landed != sub.Run || sub.Failures != 0 {
				t.Errorf("%s is %s after %d completions and %d failures, by the run %s, and the branch has the work of %s",
					ref, sub.State, completions[ref], sub.Failures, sub.Run, landed)
			}
			attempts += sub.Attempt
		}
	}
	if len(all) != missions || len(completions) != missions*each+missions || attempts <= missions*each {
		t.Errorf("%d missions, %d completions and %d attempts", len(all), len(completions), attempts)
	}
	if reserved := judge.spending().Reserved; reserved != 0 {
		t.Errorf("%d tokens are still reserved", reserved)
	}
	expect(t, judge.Try("mision", "audit"), 0, "0 faults")
	t.Logf("%d subtasks took %d attempts", missions*each, attempts)
}

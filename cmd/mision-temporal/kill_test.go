//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// Each kill comes while one chosen subtask is held in its first run. The others are wherever they happen to be.
func TestEverySubtaskCompletesOnceThroughKills(t *testing.T) {
	t.Parallel()
	const missions, each = 20, 5
	c := newDeployment(
		t,
		e2e.StartTemporal(t),
		"concurrency: {total: 6, agent: 6, partner: 6}\ntimeouts: {settle: 200ms, poll: 5s, heartbeat: 10s}\nchecks: {there: {run: [test, -f, README], types: [codigo]}}",
		`touch "$NOTES/$here.works"; for w in w1 w2 w3; do await_note $w.works; done
case $task.$n in m03-a.1|m09-a.1|m15-a.1) echo $$ > "$NOTES/$task.pid"; await_note $task.go ;; esac
echo $MISION_RUN > $task; echo ok`,
	)
	for i := range missions {
		c.WriteMission(
			fmt.Sprintf("m%02d", i),
			"subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo, depende_de: a}, {id: c, tipo: codigo, depende_de: a}, {id: d, tipo: codigo, depende_de: [b, c]}, {id: e, tipo: codigo, depende_de: d}]",
		)
	}
	c.publish()
	clones, workers := map[string]e2e.Workspace{}, map[string]*e2e.Process{}
	for _, name := range []string{"w1", "w2", "w3"} {
		clones[name] = c.trustedClone(name)
		workers[name] = startWorker(clones[name], nil, "--slots=2")
	}
	d := c.Serve()

	c.AwaitNote("m03-a.pid")
	victim := c.AwaitNote("m03-a.runs")
	workers[victim].Kill()
	c.AwaitNote("m03-a.2.prompt")
	workers[victim] = startWorker(clones[victim], nil, "--slots=2")
	c.AwaitExit("m03-a.pid")

	c.AwaitNote("m09-a.pid")
	d.Kill()
	c.Notes.Write("m09-a.go", "")
	c.AwaitExit("m09-a.pid")
	d = c.Serve()

	c.AwaitNote("m15-a.pid")
	c.server.Kill()
	c.Notes.Write("m15-a.go", "")
	c.AwaitSubtask("m15/a", mission.Completed)
	c.server.Start()

	for i := range missions {
		testbed.Eventually(t, "the missions to end", func() bool {
			return strings.Contains(c.Read(e2e.MissionFile(fmt.Sprintf("m%02d", i))), "\nestado: completada")
		})
	}
	if d.StopWith(syscall.SIGTERM) != 0 {
		t.Error("the daemon failed")
	}
	c.Run("mision", "sync")

	// Check the result in a fresh clone, so that only what reached the remote counts.
	fresh := c.clone("fresh")
	completions, attempts := map[string]int{}, 0
	for line := range strings.Lines(fresh.Git("log",
		"--grep=^Event: complete$", "--format=%(trailers:key=Mission,key=Subtask,valueonly,separator=/)") + "\n") {
		completions[strings.TrimSpace(line)]++
	}
	all := e2e.JSON[[]state.Mission](fresh, "list")
	for _, m := range all {
		for _, sub := range m.Subtasks {
			ref := fmt.Sprint(m.ID, "/", sub.ID)
			if landed := c.remote.Git("show", fmt.Sprint(m.ID.Branch(), ":", m.ID, "-", sub.ID)); completions[ref] != 1 ||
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
	if reserved := fresh.PartnerStatus().Reserved; reserved != 0 {
		t.Errorf("%d tokens are still reserved", reserved)
	}
	c.Expect(fresh.Try("mision", "audit"), 0, "0 faults")
	t.Logf("%d subtasks took %d attempts", missions*each, attempts)
}

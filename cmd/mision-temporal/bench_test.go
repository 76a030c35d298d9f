//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// BenchmarkCeiling times the steps of an attempt that one daemon does in turn, which no number of workers shortens.
// Workers and daemon share the cores here, so each side is paused while the other is timed.
func BenchmarkCeiling(b *testing.B) {
	server := e2e.StartTemporal(b)
	for _, size := range []struct{ missions, runs int }{{100, 0}, {1000, 0}, {10_000, 0}, {100, 10_000}} {
		b.Run(fmt.Sprintf("missions=%d,runs=%d", size.missions, size.runs), func(b *testing.B) {
			c := newDeployment(b, server,
				"concurrency: {total: 999, agent: 999, partner: 999}\ntimeouts: {poll: 1h, heartbeat: 10m}", "echo x > x; echo ok")
			c.addHistory(size.missions, size.runs)
			n := 0
			for ; b.Loop(); n++ {
				c.WriteMission(fmt.Sprint("m", n), e2e.OneCodeSubtask)
			}
			c.publish()
			w := startWorker(c.trustedClone("w1"), nil, "--slots=1")
			c.AwaitOutput("doctor", "script on w1")

			w.Signal(syscall.SIGSTOP)
			d := c.Serve().Await("/a: pendiente → en_progreso")
			claim := timeEach(d, "/a: pendiente → en_progreso", n)
			testbed.Eventually(b, "the orders", func() bool {
				return strings.Count(server.RunCLI(c.Dir, "workflow", "list", "--query=TaskQueue='"+c.queue+"'"),
					`"workflowId"`) >= n &&
					strings.Count(server.RunCLI(c.Dir, "task-queue", "describe", "--task-queue="+c.queue),
						`"approximateBacklogCount": 0`) == 2
			})
			d.Signal(syscall.SIGSTOP)
			w.Signal(syscall.SIGCONT)
			attempt := timeEach(w.Await("/a: done"), "/a: done", n)
			d.Signal(syscall.SIGCONT)
			settle := timeEach(d, "/a: en_progreso → completada", n)

			started := time.Now()
			for range n {
				c.Code.Git("commit", "--quiet", "--allow-empty", "--message=x")
				c.Code.Git("push", "--quiet", "origin", "main")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(claim.Seconds()*1000, "claim-ms")
			b.ReportMetric(settle.Seconds()*1000, "settle-ms")
			b.ReportMetric(attempt.Seconds()*1000, "worker-ms")
			b.ReportMetric(1/(claim+settle).Minutes(), "attempts/min")
			b.ReportMetric(float64(n)*(claim+settle).Seconds()/time.Since(started).Seconds(), "×git-commit+push")
		})
	}
}

// timeEach waits until a text has been printed n times, and returns the mean time for those that it waited for.
func timeEach(p *e2e.Process, text string, n int) time.Duration {
	started, before := time.Now(), strings.Count(p.Output(), text)
	testbed.Eventually(p.T, fmt.Sprint(n, " × ", text), func() bool { return strings.Count(p.Output(), text) >= n })
	return time.Since(started) / time.Duration(max(n-before, 1))
}

// addHistory adds unapproved missions, and past runs that count in the budget's current window.
func (c *deployment) addHistory(missions, runs int) {
	for i := range missions {
		c.Write(e2e.MissionFile(fmt.Sprintf("g%d/old%d", i/100, i)),
			"---\nnombre: Old\nprioridad: media\ncreada_por: ana\ncreada_en: 2026-01-01T00:00:00Z\nestado: pendiente\n---\n")
	}
	c.Commit("Add missions")
	var stream strings.Builder
	from := "from " + c.Git("rev-parse", "HEAD") + "\n"
	for i := range 2 * runs {
		message := fmt.Sprintf("usage: x\n\nEvent: usage\nRun: r%d\nPartner: script\n%s: 1\n",
			i/2, []string{"Reserved-Tokens", "Tokens-In"}[i%2])
		fmt.Fprintf(&stream, "commit refs/heads/misiones\ncommitter a <a@example.com> %d +0000\ndata %d\n%s%s\n",
			time.Now().Unix(), len(message), message, from)
		from = ""
	}
	c.Notes.Write("stream", stream.String())
	c.Run("sh", "-c", `git fast-import --quiet < "$0" && git gc --quiet`, c.Notes.Path("stream"))
}

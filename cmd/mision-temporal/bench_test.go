//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
)

// BenchmarkCeiling times the steps of an attempt that one daemon does in turn, which no number of workers shortens.
// Workers and daemon share the cores here, so each side is paused while the other is timed.
func BenchmarkCeiling(b *testing.B) {
	server := startService(b)
	for _, size := range []struct{ missions, runs int }{{100, 0}, {1000, 0}, {10_000, 0}, {100, 10_000}} {
		b.Run(fmt.Sprintf("missions=%d,runs=%d", size.missions, size.runs), func(b *testing.B) {
			f := newFleet(b, server,
				"concurrency: {total: 999, agent: 999, partner: 999}\ntimeouts: {poll: 1h, heartbeat: 10m}", "echo x > x; echo ok")
			f.age(size.missions, size.runs)
			n := 0
			for ; b.Loop(); n++ {
				f.mission(fmt.Sprint("m", n), oneTask)
			}
			f.publish()
			w := work(f.trustedClone("w1"), nil, "--slots=1")
			awaitSaying(f.Dir, "doctor", "script on w1")

			w.pause(syscall.SIGSTOP)
			d := f.serve().await("/a: pendiente → en_progreso")
			claim := d.timeEach("/a: pendiente → en_progreso", n)
			testbed.Eventually(b, "the orders", func() bool {
				return strings.Count(server.ask(f.Dir, "workflow", "list", "--query=TaskQueue='"+f.queue+"'"),
					`"workflowId"`) >= n &&
					strings.Count(server.ask(f.Dir, "task-queue", "describe", "--task-queue="+f.queue),
						`"approximateBacklogCount": 0`) == 2
			})
			d.pause(syscall.SIGSTOP)
			w.pause(syscall.SIGCONT)
			attempt := w.await("/a: done").timeEach("/a: done", n)
			d.pause(syscall.SIGCONT)
			settle := d.timeEach("/a: en_progreso → completada", n)

			started := time.Now()
			for range n {
				f.code.Git("commit", "--quiet", "--allow-empty", "--message=x")
				f.code.Git("push", "--quiet", "origin", "main")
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

func (p *process) pause(signal syscall.Signal) { testbed.Must(p.t, p.cmd.Process.Signal(signal)) }

// timeEach waits until a text has been printed n times, and returns the mean time for those that it waited for.
func (p *process) timeEach(text string, n int) time.Duration {
	started, before := time.Now(), strings.Count(p.log(), text)
	testbed.Eventually(p.t, fmt.Sprint(n, " × ", text), func() bool { return strings.Count(p.log(), text) >= n })
	return time.Since(started) / time.Duration(max(n-before, 1))
}

// age gives the workspace missions that are not approved, and runs that were paid for in this budget's window.
func (f *fleet) age(missions, runs int) {
	for i := range missions {
		f.Write(missionFile(fmt.Sprintf("g%d/old%d", i/100, i)),
			"---\nnombre: Old\nprioridad: media\ncreada_por: ana\ncreada_en: 2026-01-01T00:00:00Z\nestado: pendiente\n---\n")
	}
	f.Commit("Add missions")
	var stream strings.Builder
	from := "from " + f.Git("rev-parse", "HEAD") + "\n"
	for i := range 2 * runs {
		message := fmt.Sprintf("usage: x\n\nEvent: usage\nRun: r%d\nPartner: script\n%s: 1\n",
			i/2, []string{"Reserved-Tokens", "Tokens-In"}[i%2])
		fmt.Fprintf(&stream, "commit refs/heads/misiones\ncommitter a <a@example.com> %d +0000\ndata %d\n%s%s\n",
			time.Now().Unix(), len(message), message, from)
		from = ""
	}
	f.notes.Write("stream", stream.String())
	f.Run("sh", "-c", `git fast-import --quiet < "$0" && git gc --quiet`, f.notes.Path("stream"))
}

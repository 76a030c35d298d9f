//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// addMissions commits missions of six subtasks and a 600-byte body: a tenth approved, a tenth pending, and the rest completed.
func addMissions(ws e2e.Workspace, missions int) {
	templates := map[string]string{}
	for _, state := range []string{"pendiente", "en_progreso", "completada"} {
		ws.Write(e2e.MissionFile("m"),
			"---\nnombre: Mission N\nestado: pendiente\n---\n"+strings.Repeat("Some words. ", 50)+"\n")
		ws.Run("mision", "reconcile")
		if state != "pendiente" {
			ws.Run("mision", "approve", "m")
		}
		for i := 0; state == "completada" && i < 6; i++ {
			ws.Run("mision", "task", "done", "m/"+string(ws.Show("m").Subtasks[i].ID), "--result", "Done.")
		}
		templates[state] = ws.Read(e2e.MissionFile("m"))
		ws.Git("rm", "-rq", "control-mision/proyectos/m")
		ws.Git("commit", "-qm", "Drop the template")
	}
	for i := range missions {
		text := templates[[]string{"pendiente", "en_progreso", "completada"}[min(i%10, 2)]]
		ws.Write(e2e.MissionFile(fmt.Sprintf("m%05d", i)), strings.Replace(text, "Mission N", fmt.Sprint("Mission ", i), 1))
	}
	ws.Commit("Add the missions")
	ws.Run("mision", "reconcile")
}

// BenchmarkLoad has 50 clients read 10,000 missions, each five times a second, while two more write without a pause.
// A read is timed from when it was due, so one that is held up counts against those behind it. /healthz gives the machine's own floor.
func BenchmarkLoad(b *testing.B) {
	const missions, readers, writers, every = 10_000, 50, 2, 200 * time.Millisecond
	ws := e2e.NewWorkspace(b)
	addMissions(ws, missions)
	ws.Git("gc", "--quiet")
	c := newClient(ws, ws.Serve())
	c.call("GET missions?q=warm", "").want(200)
	var all sync.WaitGroup
	var stop atomic.Bool
	var mu sync.Mutex
	var reads, floor, writes timings
	var created []string
	note := func(list *timings, since time.Time, r response) {
		mu.Lock()
		defer mu.Unlock()
		*list = append(*list, time.Since(since))
		if r.status == http.StatusCreated {
			created = append(created, strings.TrimPrefix(r.header.Get("Location"), "/api/v1/missions/"))
		} else if r.status != http.StatusOK {
			b.Errorf("got %d: %.200s", r.status, r.body)
		}
	}
	for i := range readers + 5 {
		all.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for due := time.Now().Add(every * time.Duration(i) / readers); !stop.Load(); due = due.Add(every) {
				n := random.IntN(missions)
				paths, list := []string{
					fmt.Sprintf("missions/m%05d", n), fmt.Sprintf("missions/m%05d/why", n), "missions?limit=20&state=en_progreso",
					fmt.Sprintf("missions?limit=20&q=mission+%d", n), "status?limit=10", "ready?limit=20",
					fmt.Sprintf("/missions/m%05d", n), "/missions", "/",
				}, &reads
				if i >= readers {
					paths, list = []string{"/healthz"}, &floor
				}
				time.Sleep(time.Until(due))
				note(list, due, c.call("GET "+paths[random.IntN(len(paths))], ""))
			}
		})
	}
	for range writers {
		all.Go(func() {
			for !stop.Load() {
				note(&writes, time.Now(), c.call("POST missions", `{"nombre":"Under load","approve":true}`))
			}
		})
	}
	for b.Loop() {
		time.Sleep(every)
	}
	stop.Store(true)
	all.Wait()
	tree, lost := ws.Git("ls-tree", "-r", "--name-only", "HEAD"), 0
	for _, id := range created {
		if !strings.Contains(tree, e2e.MissionFile(id)) {
			lost++
			b.Errorf("%s was acknowledged, and is not committed", id)
		}
	}
	for unit, value := range map[string]float64{
		"reads": float64(len(reads)), "read-p50-ms": reads.ms(0.5), "read-p99-ms": reads.ms(0.99),
		"healthz-p99-ms": floor.ms(0.99),
		"writes":         float64(len(created)), "write-p50-ms": writes.ms(0.5), "lost": float64(lost),
	} {
		b.ReportMetric(value, unit)
	}
}

// BenchmarkSaveToPage times a save until a browser shows it, beside "git status" on the same repository.
func BenchmarkSaveToPage(b *testing.B) {
	for _, missions := range []int{100, 10_000} {
		b.Run(fmt.Sprint(missions), func(b *testing.B) {
			ws := e2e.NewWorkspace(b)
			addMissions(ws, missions)
			page := openBrowser(ws, ws.Serve())
			page.open("/missions/m00001")
			var ours, gits timings
			for i := 0; b.Loop(); i++ {
				// Vary the pause, so that saves fall at different moments between two refreshes.
				time.Sleep(time.Second + time.Duration(i%7)*50*time.Millisecond)
				ours.measure(func() {
					ws.Edit(e2e.MissionFile("m00001"), "Some words.", fmt.Sprintf("Some words. Save %d.", i))
					testbed.Eventually(b, "the save to show", func() bool {
						return strings.Contains(page.text("#text"), fmt.Sprintf("Save %d.", i))
					})
				})
			}
			for range ours {
				gits.measure(func() { ws.Git("status", "--porcelain") })
			}
			b.ReportMetric(ours.ms(0.5), "median-ms")
			b.ReportMetric(ours.ms(1), "worst-ms")
			b.ReportMetric(ours.ms(0.5)/gits.ms(0.5), "×git-status")
		})
	}
}

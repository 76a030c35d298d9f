package main

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var soakRuns = flag.Int("soak", 2000, `how many runs, each with its merge, in the part "soak"`)

// soakAhead is how many missions are under way while one is being merged.
const soakAhead = 4

// soak takes one daemon through many runs and merges, and compares what it holds after a fifth of them and at the end.
// The missions of each fifth are deleted before the next, so that every measure is of a workspace of the same size, and
// only the history grows.
func (b *bench) soak() {
	code, w := folder{b, filepath.Join(b.dir, "soak-code")}, folder{b, filepath.Join(b.dir, "soak")}
	must(os.RemoveAll(code.root))
	must(os.RemoveAll(w.root))
	code.write("README", "A project.\n")
	code.time("git", "init")
	code.time("git", "config", "gc.auto", "6700") // git's default, which the benchmark's own config turns off
	code.time("git", "add", ".")
	code.time("git", "commit", "--message", "Start")
	code.time(b.mision, "init", "--branch", "misiones", w.root)
	w.enablePartner()
	s := w.startDaemon()
	defer s.stop()
	total, fifth := *soakRuns, max(*soakRuns/5, 1)
	early := s.runAndMerge(0, fifth)
	for done := fifth; done < total-fifth; done += fifth {
		s.runAndMerge(done, min(done+fifth, total-fifth))
	}
	late := s.runAndMerge(total-fifth, total)
	for i, last := range late {
		first := early[i]
		ratio := ""
		if first.value > 0 {
			ratio = fmt.Sprintf("%.2f ×", last.value/first.value)
		}
		printRow(fmt.Sprintf("After %d runs and merges: %s", total, last.name), fmt.Sprintf("%.0f", last.value),
			fmt.Sprintf("after %d, %.0f", fifth, first.value), ratio)
	}
}

// A gauge is one measure of what a daemon holds or spends.
type gauge struct {
	name  string
	value float64
}

// runAndMerge has the daemon run and merge some missions, and measures it once its upkeep has caught up.
func (s *served) runAndMerge(from, to int) []gauge {
	for i := range from {
		must(os.RemoveAll(filepath.Dir(s.path(fileOfMission(id(i))))))
	}
	s.time(s.mision, "reconcile")
	started := time.Now()
	cpuBefore, _ := usage(s.daemon.Process.Pid)
	for i := from; i < to+soakAhead; i++ {
		if i < to {
			s.writeCodeMission(id(i))
		}
		if oldest := i - soakAhead; oldest >= from {
			s.waitFor("the run of "+id(oldest), func() bool { return s.isCompleted(id(oldest)) })
			mustValue(s.request(http.MethodPost, "/api/v1/missions/"+id(oldest)+"/merge", "{}"))
		}
	}
	perRun := func(d time.Duration) float64 { return d.Seconds() * 1000 / float64(to-from) }
	took := time.Since(started)
	cpu, _ := usage(s.daemon.Process.Pid)
	refs := func() float64 { return float64(len(strings.Fields(s.output("git", "for-each-ref", "--format=x")))) }
	const branches = 2              // the code's and the workspace's
	const upkeep = 70 * time.Second // a little more than the daemon's pause between two rounds of it
	for ended := time.Now(); refs() > branches && time.Since(ended) < upkeep; {
		time.Sleep(time.Second)
	}
	time.Sleep(3 * time.Second) // that round ends
	_, mb := usage(s.daemon.Process.Pid)
	metrics := mustValue(s.request(http.MethodGet, "/metrics", ""))
	folders, size := foldersAndBytes(filepath.Join(s.output("git", "rev-parse", "--absolute-git-dir"), "mision"))
	cacheFolders, _ := foldersAndBytes(filepath.Join(s.dir, ".cache/mision"))
	gauges := []gauge{
		{"memory, in MB", mb},
		{"descriptors", numberAfter(metrics, "process_open_fds ")},
		{"goroutines", numberAfter(metrics, "go_goroutines ")},
		{"folders under `.git/mision`", folders},
		{"kB under `.git/mision`", size / 1024},
		{"folders in the user's cache", cacheFolders},
		{"refs", refs()},
		{"loose objects", numberAfter(s.output("git", "count-objects", "-v"), "count: ")},
		{"ms for each run and merge", perRun(took)},
		{"ms of CPU time for each", perRun(cpu - cpuBefore)},
	}
	log.Printf("after %d: %.0f", to, valuesOf(gauges))
	return gauges
}

func valuesOf(gauges []gauge) (values []float64) {
	for _, g := range gauges {
		values = append(values, g.value)
	}
	return values
}

// numberAfter reads the number on the line of a text that starts with a label.
func numberAfter(text, label string) float64 {
	_, rest, _ := strings.Cut("\n"+text, "\n"+label)
	number, _, _ := strings.Cut(rest, "\n")
	return mustValue(strconv.ParseFloat(number, 64))
}

func foldersAndBytes(root string) (folders, size float64) {
	must(filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			folders++
		} else if info, err := entry.Info(); err == nil { // a file may be replaced meanwhile
			size += float64(info.Size())
		}
		return nil
	}))
	return folders, size
}

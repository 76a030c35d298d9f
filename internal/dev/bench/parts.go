package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

func (w *workspace) edit(i int, old, replacement string) {
	file := w.shape.file(i)
	w.write(file, strings.Replace(w.content(file), old, replacement, 1))
}

func (w *workspace) start(int) time.Duration {
	return w.time(w.mision, "task", "start", id(w.nextUnused())+"/t0")
}

func (w *workspace) gitCommit(int) time.Duration {
	i := w.nextUnused()
	w.edit(i, "nombre: ", "nombre: Otra ")
	return w.time("git", "commit", "--quiet", "--message", "Rename", "--", w.shape.file(i))
}

func (w *workspace) commands() {
	of := ""
	if w.shape.subtasks > 1 {
		of = fmt.Sprintf(", %d subtasks a mission", w.shape.subtasks)
	}
	t := medians(w.runs, w.trial("git", "status"), w.trial(w.mision, "list"), w.trial(w.mision, "ready"),
		w.trial(w.mision, "show", id(w.shape.missions/2)),
		w.trial("git", "grep", "-l", rareWord), w.trial(w.mision, "search", rareWord), w.trial(w.mision, "list", "--json"))
	printRatio("`list`"+of, t[1], "`git status`", t[0], 0.75)
	printRatio("`list --json`"+of, t[6], "`git status`", t[0], 0.75)
	printRatio("`ready`"+of, t[2], "`git status`", t[0], 0.75)
	printRatio("`show`"+of, t[3], "`git status`", t[0], 0.1)
	printRatio("`search`"+of, t[5], "`git grep -l`", t[4], 0.8)
	t = medians(w.runs, w.start, w.gitCommit)
	printRatio("`task start`"+of, t[0], "`git commit -- file`", t[1], 1)
}

// compareWithBacklog times Backlog.md once after a run to warm up, as each of its commands takes seconds.
func (w *workspace) compareWithBacklog() {
	cold := medians(3, func(int) time.Duration {
		must(os.RemoveAll(w.path(".git/mision")))
		return w.time(w.mision, "list")
	})[0]
	if w.backlog == "" {
		printRow("`list` with no cache", ms(cold))
		return
	}
	p := w.backlogProject()
	t := medians(w.runs, w.trial(w.mision, "list"), w.trial(w.mision, "ready"), w.trial(w.mision, "show", id(1)),
		w.trial(w.mision, "search", rareWord), w.start)
	list := medians(1, p.trial(w.backlog, "task", "list", "--json"))[0]
	printSpeedup("`list`", t[0], "Backlog.md", list, 50)
	printSpeedup("`list` with no cache", cold, "Backlog.md", list, 5)
	printSpeedup("`ready`", t[1], "Backlog.md", p.time(w.backlog, "task", "list", "--ready", "--plain"), 50)
	printSpeedup("`show`", t[2], "Backlog.md", p.time(w.backlog, "task", "2", "--plain"), 0)
	printSpeedup("`search`", t[3], "Backlog.md", p.time(w.backlog, "search", rareWord, "--plain"), 0)
	printSpeedup("`task start`", t[4], "Backlog.md", p.time(w.backlog, "task", "edit", "2", "-s", "In Progress"), 0)
}

func (w *workspace) commitCount() int {
	return mustValue(strconv.Atoi(w.output("git", "rev-list", "--count", "HEAD")))
}

// bulk approves by hand every mission that awaits it, and times the pass that commits them.
func (w *workspace) bulk() {
	loop := medians(w.runs, w.gitCommit)[0]
	w.time(w.mision, "reconcile")
	before, approved := w.commitCount(), 0
	for i := range w.shape.missions {
		if w.shape.pending(i) {
			w.edit(i, "estado: pendiente", "estado: en_progreso")
			approved++
		}
	}
	took := w.time(w.mision, "reconcile")
	made := w.commitCount() - before
	printSpeedup(fmt.Sprintf("%d approvals at once, for each of %d commits", approved, made), took/time.Duration(made),
		"`git commit` loop", loop, 20)
}

func (w *workspace) head() string {
	return w.content(".git/refs/heads/main")
}

func (w *workspace) daemon() {
	s := w.startDaemon()
	defer s.stop()
	w.timeSave(0)
	time.Sleep(2 * time.Second)
	times := make([]time.Duration, 5*w.runs)
	for i := range times {
		times[i] = w.timeSave(i)
		time.Sleep(250 * time.Millisecond) // the next save finds the daemon at rest
	}
	median, p99 := quantile(times, 0.5), quantile(times, 0.99)
	printRow(fmt.Sprintf("A save to its commit, of %d", len(times)), fmt.Sprintf("median %s, p99 %s",
		ms(median), ms(p99)), "",
		"",
		verdict("under 200 and 500 ms", median < 200*time.Millisecond && p99 < 500*time.Millisecond))

	time.Sleep(7 * time.Second) // the last save settles
	const idle = time.Minute    // two periods of timeouts.poll
	commits := w.commitCount()
	before, _ := usage(s.daemon.Process.Pid)
	time.Sleep(idle)
	after, mb := usage(s.daemon.Process.Pid)
	share, made := 100*float64(after-before)/float64(idle), w.commitCount()-commits
	printRow("The idle daemon, for a minute", fmt.Sprintf("%.2f%% of a core, %.0f MB, %d commits", share, mb, made), "",
		"",
		verdict("under 0.5% and 100 MB, none", share < 0.5 && mb < 100 && made == 0))
}

func (w *workspace) growth(large *workspace) {
	for _, args := range [][]string{{"list"}, {"ready"}, {"search", rareWord}, {"show", id(1)}} {
		argv := append([]string{w.mision}, args...)
		t := medians(min(w.runs, 7), large.trial(argv...), w.trial(argv...))
		peak := func(p folder) float64 {
			cmd := p.command(argv...)
			timeCommand(cmd)
			return peakMB(cmd.ProcessState)
		}
		mb := peak(large.folder)
		smallMB := peak(w.folder)
		ratio := float64(t[0]) / float64(t[1])
		goal := 12.0
		if args[0] == "show" {
			goal = 1.1 // no growth, within the noise
		}
		printRow(fmt.Sprintf("`%s` on %d missions", args[0], large.shape.missions), fmt.Sprintf("%s, %.0f MB", ms(t[0]), mb),
			fmt.Sprintf("on %d, %s, %.0f MB", w.shape.missions, ms(t[1]), smallMB), fmt.Sprintf("%.1f ×, %.1f ×",
				ratio, mb/smallMB),
			verdict(fmt.Sprintf("at most %g ×", goal), max(ratio, mb/smallMB) <= goal))
	}
}

package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// history times what reads the log, on a long one.
func (b *bench) history() {
	missions := max(b.commits/10, 1)
	w := b.reusableWorkspace("history", shape{missions: missions, subtasks: 6, grouped: true}, b.commits)
	must(os.RemoveAll(w.path(".git/mision")))
	of, file := fmt.Sprintf(" on %d commits", b.commits), w.shape.file(missions/2)
	plainLog := w.trial("git", "-c", "core.commitGraph=false", "log", "--", file)
	w.time(b.mision, "list")
	printRow("`log ID`"+of+", the first time", ms(w.time(b.mision, "log", id(0))))
	t := medians(b.runs, w.trial(b.mision, "log", id(missions/2)), w.trial("git", "log", "--", file))
	printSpeedup("`log ID`"+of, t[0], "`git log -- path`, with a commit-graph", t[1], 4)
	first := medians(min(b.runs, 3), plainLog, func(int) time.Duration {
		must(os.RemoveAll(w.path(".git/mision/course")))
		return w.time(b.mision, "metrics")
	})
	printSpeedup("`log ID`"+of, t[0], "the same with none", first[0], 4)
	printRatio("`metrics`"+of+", the first time", first[1], "the same with none", first[0], 4)
	warm := medians(b.runs, w.trial(b.mision, "metrics"))[0]
	printRow("`metrics`"+of, ms(warm), "", "", verdict("under 300 ms", warm < 300*time.Millisecond))
	_, size, _ := strings.Cut(w.output("git", "count-objects", "-vH"), "size-pack: ")
	printRow("The packs after those commits and `git gc`", strings.Split(size, "\n")[0])
	w.keyedWrites(of)
}

// requestTrailer is that of the nth request with an idempotency key.
func requestTrailer(n int) string {
	digest := sha256.Sum256(fmt.Append(nil, n))
	return fmt.Sprintf("Request: api/%x/%x\n", digest[:16], digest[16:22])
}

// keyedWrites times a write through the API in a copy of the workspace, and in one with the same files and one commit.
func (w *workspace) keyedWrites(of string) {
	long, short := folder{w.bench, w.root + "-long"}, folder{w.bench, w.root + "-short"}
	defer os.RemoveAll(long.root)
	defer os.RemoveAll(short.root)
	w.time("git", "clone", "--quiet", ".", long.root)
	long.time("git", "branch", "short", long.output("git", "commit-tree", "-m", "Add the missions", "HEAD^{tree}"))
	long.time("git", "clone", "--quiet", "--no-local", "--single-branch", "--branch", "short", ".", short.root)
	var trials []trial
	for _, p := range []folder{long, short} {
		s := p.startDaemon()
		defer s.stop()
		trials = append(trials, s.keyedWrite)
	}
	t := medians(w.runs, trials...)
	printRatio("A write with an idempotency key"+of, t[0], "on a short history", t[1], 1.5)
}

// keyedWrite starts the last subtask of the nth mission.
func (s *served) keyedWrite(n int) time.Duration {
	defer time.Sleep(time.Second) // the next write finds both daemons at rest
	address := s.url + "/api/v1/missions/" + id(n) + "/subtasks/t5/start"
	request := mustValue(http.NewRequestWithContext(s.ctx, http.MethodPost, address, nil))
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Idempotency-Key", id(n))
	started := time.Now()
	response, err := http.DefaultClient.Do(request)
	must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		panic("POST " + address + ": " + response.Status)
	}
	return time.Since(started)
}

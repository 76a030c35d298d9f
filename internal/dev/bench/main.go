// Command bench times mision beside git and Backlog.md, whole processes on generated data, and prints a table.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

// A bench is one run of the benchmark.
type bench struct {
	ctx                     context.Context
	dir, mision, backlog    string
	missions, commits, runs int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := &bench{ctx: ctx}
	flag.IntVar(&b.missions, "missions", 10_000, "how many missions; the part \"growth\" has ten times as many")
	flag.IntVar(&b.commits, "commits", 100_000, "how many commits in the part \"history\"")
	flag.IntVar(&b.runs, "runs", 21, "how many times each command is timed")
	flag.StringVar(&b.backlog, "backlog", "", "the `program` of Backlog.md 1.52.0; without it, its rows are left out")
	flag.StringVar(&b.mision, "mision", "", "the `program` to time (default: built from this checkout)")
	flag.StringVar(&b.dir, "keep", "",
		"generate in this `folder` of its own, and leave the largest data there for the next run")
	parts := flag.String("parts",
		"commands,editor,daemon,bulk,subtasks,history,growth,attempts,many-runs,busy-save,agents,idle",
		`what to measure; "sweep" and "soak" are long, and run only if they are named`)
	flag.Parse()
	log.SetFlags(log.Ltime)
	b.run(strings.Split(*parts, ","))
}

func (b *bench) run(parts []string) {
	if b.dir == "" {
		b.dir = mustValue(os.MkdirTemp("", "mision-bench-"))
		defer os.RemoveAll(b.dir)
	}
	b.dir = mustValue(filepath.Abs(b.dir))
	must(os.MkdirAll(b.dir, 0o777))
	if b.mision == "" {
		b.mision = filepath.Join(b.dir, "mision")
		build := folder{b, "."}.command("go", "build", "-o", b.mision, "control-mision/cmd/mision")
		build.Env = nil
		timeCommand(build)
	}
	// No gc may start in the middle of a measurement.
	folder{b, b.dir}.write(".gitconfig",
		"[user]\nname = ana\nemail = ana@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n")
	fmt.Println("| Work | mision | Beside | Ratio | Goal |\n|---|---|---|---|---|")
	var shared *workspace
	standard := func() *workspace {
		if shared == nil {
			shared = b.workspace("missions", shape{missions: b.missions, subtasks: 1})
		}
		return shared
	}
	for _, part := range parts {
		log.Println("measuring", part)
		measure, known := map[string]func(){
			"commands":  func() { standard().commands(); standard().compareWithBacklog() },
			"editor":    func() { standard().editor() },
			"daemon":    func() { standard().daemon() },
			"bulk":      func() { standard().bulk() },
			"subtasks":  func() { b.workspace("subtasks", shape{missions: b.missions, subtasks: 6}).commands() },
			"history":   b.history,
			"attempts":  b.attempts,
			"many-runs": b.manyRuns,
			"busy-save": b.busySave,
			"agents":    b.agentList,
			"idle":      b.connectedIdle,
			"sweep":     b.sweep,
			"soak":      b.soak,
			"growth": func() {
				standard().growth(b.reusableWorkspace("growth", shape{missions: 10 * b.missions, subtasks: 1}, 0))
			},
		}[part]
		if !known {
			panic(fmt.Sprintf("there is no part %q: see -help", part))
		}
		measure()
	}
}

func printRow(cells ...string) {
	fmt.Println("| " + strings.Join(slices.Concat(cells, make([]string, 5-len(cells))), " | ") + " |")
}

// must stops the benchmark on an error, so that no time is reported for a command that failed.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func mustValue[T any](v T, err error) T {
	must(err)
	return v
}

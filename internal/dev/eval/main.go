// Command eval gives a real model small tasks through the real mision, and judges the results itself. It reports the
// share that was completed, and fails if mision reported a completion that is false.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

type options struct {
	mision, dir      string
	kind, url, model string
	only             string
	budget           time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.kind, "kind", "ollama", "the server's `kind`: ollama or openai")
	flag.StringVar(&o.url, "url", "", "the server's `address`")
	flag.StringVar(&o.model, "model", "", "the `model` to ask for")
	flag.StringVar(&o.only, "only", "", "run only the tasks whose names match this `pattern`")
	flag.DurationVar(&o.budget, "for", 0, "start no task after this `duration` (default: run them all)")
	flag.StringVar(&o.mision, "mision", "", "the `program` to run (default: built from this checkout)")
	flag.StringVar(&o.dir, "keep", "", "work in this new `folder`, and leave each task's workspace and log there")
	flag.Parse()
	log.SetFlags(0)
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	if o.url == "" || o.model == "" {
		return errors.New("give -url and -model, or run internal/dev/eval/granite/run, which brings a model")
	}
	only, err := regexp.Compile(o.only)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scratch, err := os.MkdirTemp("", "mision-eval-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if o.dir == "" {
		o.dir = scratch
	}
	if o.mision == "" {
		o.mision = filepath.Join(scratch, "mision")
		build := exec.CommandContext(ctx, "go", "build", "-o", o.mision, "control-mision/cmd/mision")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("go build: %w\n%s", err, output)
		}
	}

	counts := tally{}
	start := time.Now()
	for _, t := range tasks() {
		if !only.MatchString(t.name()) || o.budget > 0 && time.Since(start) > o.budget {
			continue
		}
		taskStart := time.Now()
		r, err := try(ctx, o, t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name(), err)
		}
		counts[r.verdict]++
		fmt.Printf("%-18s %-16s %4.0fs  %.100q\n", t.name(), r.verdict, time.Since(taskStart).Seconds(), r.detail)
	}
	return counts.report(os.Stdout)
}

// try runs one task in a project of its own. An error is a fault of the set-up, and says nothing of the model.
func try(ctx context.Context, o options, t task) (result, error) {
	p, err := newProject(ctx, o, t)
	if err != nil {
		return result{}, err
	}
	r, err := t.run(ctx, p)
	if err != nil {
		return result{}, err
	}
	// Every task would fail with the server gone, and none of them falsely.
	_, err = p.mision(ctx, "partner", "test", "model", "--json")
	return r, err
}

// A verdict is the judge's, on one task.
type verdict string

const (
	completed verdict = "completed"
	// notCompleted is a failure that mision reported as one.
	notCompleted verdict = "not completed"
	// wrongAnswer is a whole answer that lacks the fact. Mision passes an answer on, and claims nothing of its truth.
	wrongAnswer verdict = "wrong answer"
	// falseCompletion is a success that mision reported and that the judge does not find.
	falseCompletion verdict = "FALSE COMPLETION"
)

type result struct {
	verdict verdict
	detail  string
}

type tally map[verdict]int

// report prints the totals. It fails for a false completion, and for a run of no task, which would show nothing.
func (counts tally) report(w io.Writer) error {
	total := counts[completed] + counts[notCompleted] + counts[wrongAnswer] + counts[falseCompletion]
	if total == 0 {
		return errors.New("no task was run")
	}
	_, _ = fmt.Fprintf(w, "\ncompleted: %d of %d (%d%%)\nnot completed: %d\nwrong answers: %d\nfalse completions: %d\n",
		counts[completed], total, 100*counts[completed]/total, counts[notCompleted], counts[wrongAnswer],
		counts[falseCompletion])
	if counts[falseCompletion] > 0 {
		return errors.New("mision reported a completion that is false; run that task again with -only and -keep")
	}
	return nil
}

package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

var (
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
	seedCount = flag.Uint64("seeds", 20, "how many seeds to run")
	shrinks   = flag.Bool("shrink", true, "cut a failing seed down to the steps that it needs")
)

// Most faults need only a few steps, and each step costs some runs of git. So most seeds are short.
const (
	shortSeed, longSeed = 10, 40
	longSeedEvery       = 20
)

func TestSeeds(t *testing.T) {
	start := newTemplate(t)
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			steps := generate(seed)
			failure := play(t, start, steps)
			if failure == "" {
				return
			}
			if *shrinks {
				steps, failure = shrink(steps, failure, func(fewer []step) string { return play(t, start, fewer) })
			}
			t.Fatalf("%s\nThe steps: %v\nTo run it again: go test ./internal/dev/simulation -run TestSeeds -first %d -seeds 1",
				failure, steps, seed)
		})
	}
}

// A step is one action in one clone. pick seeds the action's choices, which are made among whatever exists when it
// runs. So any list of steps can be played, and a failing list can be shrunk.
type step struct {
	action string
	clone  int
	pick   uint64
}

func (s step) String() string { return fmt.Sprintf("{%q, %d, %d},", s.action, s.clone, s.pick) }

// generate returns a seed's steps. Each seed uses only some of the actions, so that those interact more often.
func generate(seed uint64) []step {
	random := rand.New(rand.NewPCG(seed, 0))
	var mix []string
	for _, a := range actions {
		if a.always || random.IntN(5) < 2 {
			mix = append(mix, slices.Repeat([]string{a.name}, a.weight)...)
		}
	}
	steps := make([]step, shortSeed)
	if seed%longSeedEvery == 0 {
		steps = make([]step, longSeed)
	}
	clone := 0
	for i := range steps {
		// A person often does several things in a row.
		if random.IntN(3) > 0 {
			clone = random.IntN(len(people))
		}
		steps[i] = step{mix[random.IntN(len(mix))], clone, random.Uint64N(1000)}
	}
	return steps
}

// shrink drops runs of steps, ever shorter, for as long as what is left still fails.
func shrink(steps []step, failure string, play func([]step) string) ([]step, string) {
	for size := len(steps) / 2; size > 0; size /= 2 {
		for at := len(steps) - size; at >= 0; at -= size {
			fewer := slices.Concat(steps[:at], steps[at+size:])
			if again := play(fewer); again != "" {
				steps, failure = fewer, again
			}
		}
	}
	return steps, failure
}

func TestShrinkingKeepsOnlyTheStepsThatFail(t *testing.T) {
	steps := generate(longSeedEvery)
	needed := []step{steps[3], steps[20]}
	play := func(steps []step) string {
		if slices.Contains(steps, needed[0]) && slices.Contains(steps, needed[1]) {
			return "fails"
		}
		return ""
	}
	if got, _ := shrink(steps, "fails", play); !slices.Equal(got, needed) {
		t.Fatalf("got %v, want %v", got, needed)
	}
}

// A failureRecorder is a testing.TB that records a failure instead of failing the test, so that shrinking can go on.
type failureRecorder struct {
	testing.TB
	failure string
}

func (t *failureRecorder) Fatal(args ...any) { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t *failureRecorder) Fatalf(format string, args ...any) {
	t.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// play runs some steps in a new world. It returns what went wrong and what led to it, or nothing.
func play(t *testing.T, start *testbed.Dir, steps []step) string {
	attempt, w := &failureRecorder{TB: t}, &world{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer w.close()
		w.open(attempt, start)
		for _, s := range steps {
			w.play(s)
		}
		w.converge()
		w.check()
	}()
	<-done
	if attempt.failure == "" {
		return ""
	}
	return strings.Join(w.log, "\n") + "\n\n" + attempt.failure
}

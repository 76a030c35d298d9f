package timeline_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
)

// Rows of starts and completions are taken from their trailers. Here some of them are amended or squashed afterwards,
// so that their trailers tell a part of what they did.
func TestChangesAreThoseOfEveryVersionWhateverTheTrailersSay(t *testing.T) {
	for seed := range uint64(6) {
		b, random := coretest.New(t), rand.New(rand.NewPCG(seed, 1))
		b.Write(file, "---\nnombre: M\nestado: en_progreso\nsubtareas:\n"+
			"- {id: a, estimacion: 1h}\n- {id: b, estimacion: 1h}\n- {id: c, estimacion: 1h}\n- {id: d}\n---\n")
		b.Reconcile("m: create", "m: assign 4 subtasks")
		for _, task := range []string{"m/a", "m/b", "m/c"} {
			b.Task(task, (*mission.Machine).StartTask)
			b.Task(task, coretest.Finish)
			switch random.IntN(4) {
			case 0:
				b.Write(file, strings.Replace(b.Read(file), "estimacion: 1h", "estimacion: 3h", 1))
				b.Git("commit", "--quiet", "--all", "--amend", "--no-edit")
			case 1:
				b.Git("reset", "--quiet", "--soft", "HEAD~2")
				b.Git("commit", "--quiet", "--reuse-message", "ORIG_HEAD")
			}
		}
		s := b.View()
		var want []metrics.Change
		for e, err := range s.History.All(t.Context(), s.Head.Commit) {
			testbed.Must(t, err)
			for _, sub := range e.After.Subtasks {
				if e.Event == mission.Create || e.Subtask == sub.ID && e.To != "" {
					change := metrics.ChangeOf(e.Mission, &sub)
					change.Source, change.Time, change.Event = string(e.Commit), metrics.At(e.Time), e.Event
					want = append(want, change)
				}
			}
		}
		slices.Reverse(want)
		got, err := b.View().History.SubtaskChanges(t.Context(), s.Head.Commit, func(int) {})
		testbed.Must(t, err)
		if len(want) < 7 || !slices.Equal(got.List, want) {
			t.Fatalf("seed %d:\ngot  %v\nwant %v", seed, got.List, want)
		}
	}
}

package control_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

func TestOfClonesThatClaimOneSubtaskOneWins(t *testing.T) {
	t.Parallel()
	all := coretest.Clones(t, 3)
	for _, task := range []string{"m/a", "m/b", "m/c"} {
		faults := make([]fault.Class, len(all))
		var racing sync.WaitGroup
		for i, b := range all {
			racing.Go(func() {
				if _, err := command.Do(t.Context(), b.Store,
					command.Request{Verb: command.DoStart, Caller: state.As("rocket"), Target: task}); err != nil {
					faults[i], _ = fault.Explain(err)
				}
			})
		}
		racing.Wait()
		slices.Sort(faults)
		if !slices.Equal(faults, []fault.Class{0, fault.Busy, fault.Busy}) {
			t.Fatalf("%s: %v", task, faults)
		}
	}
}

func TestThreeClonesConvergeAndLoseNothing(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			all, random := coretest.Clones(t, 3), rand.New(rand.NewPCG(seed, 9))
			var commits, added, created []string
			completed := map[mission.SubtaskID]bool{}
			for i := range 40 {
				b := all[random.IntN(3)]
				b.Now = b.Now.Add(1e9)
				subtasks := b.Show("m").Subtasks
				sub, name := subtasks[random.IntN(len(subtasks))].ID, fmt.Sprint("step ", i)
				onTask := func(act func(*mission.Machine, mission.SubtaskID, string) error) (*command.Result, error) {
					return command.Do(
						t.Context(),
						b.Store,
						command.Request{Target: "m/" + string(sub), Rule: func(mc *command.Call) error {
							return act(mc.Machine, mc.Subtask, name)
						}},
					)
				}
				var out *command.Result
				var err error
				switch random.IntN(9) {
				case 0, 1:
					b.Sync()
					continue
				case 2:
					out, err = command.Do(t.Context(), b.Store,
						command.Request{Verb: command.DoAdd, Target: "m", Subtasks: []mission.Subtask{{Name: name}}})
					added = append(added, name)
				case 3:
					out, err = command.Do(t.Context(), b.Store,
						command.Request{Verb: command.DoCreate, Draft: command.Draft{Name: name, Approve: true}})
					created = append(created, name)
				case 4:
					out, err = command.Do(t.Context(), b.Store, command.Request{
						Verb: command.DoSet, Target: "m",
						Values: []command.KeyValue{{Key: "prioridad", Value: mission.Priorities.Names()[random.IntN(4)]}},
					})
				case 5:
					out, err = onTask((*mission.Machine).BlockTask)
				case 6:
					out, err = onTask((*mission.Machine).UnblockTask)
				default:
					out, err = onTask((*mission.Machine).CompleteTask)
					if err == nil {
						completed[sub] = true
					}
				}
				if class, _ := fault.Explain(err); err != nil && class == fault.Failed {
					t.Fatal(err)
				} else if err == nil {
					for _, made := range out.Commits {
						commits = append(commits, string(made.Commit))
					}
				}
			}
			for _, b := range slices.Concat(all, all) {
				b.Sync()
			}
			for _, b := range all {
				if b.Git("rev-parse", "HEAD") != all[0].Git("rev-parse", "HEAD") || b.Git("status", "--porcelain") != "" {
					t.Fatalf("a clone is elsewhere:\n%s", b.Git("status"))
				}
				b.Reconcile()
				b.ExpectIntact()
			}
			log, m, listed := all[0].Git("rev-list", "HEAD"), all[0].Show("m"), all[0].Git("grep", "-h",
				"^nombre: ", "--", "control-mision/proyectos")+"\n"
			lost := slices.Concat(
				slices.DeleteFunc(commits, func(id string) bool { return strings.Contains(log, id) }),
				slices.DeleteFunc(created, func(name string) bool { return strings.Contains(listed, name+"\n") }),
				slices.DeleteFunc(added, func(name string) bool {
					return slices.ContainsFunc(m.Subtasks, func(s mission.Subtask) bool { return s.Name == name })
				}))
			for id := range completed {
				if m.Subtask(id).State != mission.Completed {
					lost = append(lost, string(id))
				}
			}
			if len(lost) > 0 {
				t.Fatalf("lost %v:\n%s", lost, all[0].Read(file))
			}
		})
	}
}

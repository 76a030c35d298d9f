package mission_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/rules/mission"

	"pgregory.net/rapid"
)

var allStates = []mission.State{
	mission.Pending, mission.InProgress, mission.Blocked, mission.Completed, mission.Cancelled,
}

// A randomMission is one mission's file under random commands and hand edits.
type randomMission struct {
	t    *rapid.T
	file *mission.File
	now  time.Time
}

func newRandomMission(t *rapid.T) *randomMission {
	start := rapid.SampledFrom([]string{
		"# mine; cliente: acme", "flujo: emergencia", "subtareas:;   - Uno # mine;   - Dos",
		"status: pending # mine; ---; - [ ] a; - [ ] b",
		subs("pendiente", "pendiente, depende_de: a", "pendiente, destructiva: true"),
	}).Draw(t, "start")
	l := &randomMission{t: t, file: file(t, start), now: noon}
	l.write(mission.Advance(nil, l.file.Mission, l.env()))
	return l
}

func (l *randomMission) env() mission.Env {
	env := testEnv(l.file.Mission)
	env.Agents = withArchitect(env.Agents)
	l.now = l.now.Add(time.Minute)
	env.Now, env.Actor = l.now, rapid.SampledFrom([]string{"ana", "rocket"}).Draw(l.t, "actor")
	return env
}

func (l *randomMission) write(steps []mission.Step) {
	for _, step := range steps {
		next, err := l.file.With(step.After)
		if err != nil || distance(next.Mission, step.After) > 0 {
			l.t.Fatalf("writing %s into\n%s\ngave %v", describe([]mission.Step{step}), l.file.Data, err)
		}
		changes := mission.Transitions(l.file.Mission, next.Mission)
		if step.From != "" && !slices.Equal(changes,
			[]mission.Transition{mission.NewTransition(step.Subtask, step.From, step.To)}) {
			l.t.Fatalf("the step %v made the transitions %v", step.Transition, changes)
		}
		for _, s := range l.file.Subtasks {
			if s.Attempt > 0 && next.Subtask(s.ID).Attempt < s.Attempt {
				l.t.Fatalf("%s took back an attempt of %s", describe([]mission.Step{step}), s.ID)
			}
		}
		l.file = next
	}
}

func (l *randomMission) subtask() mission.SubtaskID {
	if len(l.file.Subtasks) == 0 {
		return ""
	}
	return rapid.SampledFrom(l.file.Subtasks).Draw(l.t, "subtask").ID
}

func (l *randomMission) command() {
	prev, env, sub := l.file.Mission, l.env(), l.subtask()
	mc := mission.NewMachine(prev, env)
	commands := []func() error{
		mc.Approve, mc.Unblock, mc.Reopen,
		func() error { return mc.Block("no: budget") },
		func() error { return mc.Cancel("") },
		func() error { return mc.Set("", "prioridad", "alta") },
		func() error { _, err := mc.Add(mission.Subtask{Name: "More #1"}); return err },
	}
	if sub != "" {
		commands = append(commands,
			func() error { return mc.StartTask(sub) },
			func() error { return mc.CompleteTask(sub, "two\nlines") },
			func() error { return mc.CompleteTask(sub, "ok") },
			func() error { return mc.BlockTask(sub, "stuck") },
			func() error { return mc.BlockTaskAs(sub, "which?", mission.Architectural) },
			func() error { return mc.BlockTaskAs(sub, "I cannot", mission.OwnFailure) },
			func() error { return mc.FailTask(sub, "exit 1:\nboom") },
			func() error { return mc.UnblockTask(sub, "") },
			func() error { return mc.CancelTask(sub, "") },
			func() error { return mc.ReopenTask(sub, "again") },
			func() error { return mc.AssignTask(sub, "ana") },
			func() error { return mc.ConfirmTask(sub) })
	}
	if commands[rapid.IntRange(0, len(commands)-1).Draw(l.t, "command")]() != nil {
		return
	}
	env.Board.Put(prev.ID, mc.Mission())
	if refusal := mission.RefusalFor(mission.Check(prev, mc.Mission(), env.Rules, env.Board)); refusal != nil {
		l.t.Fatalf("a command made what a hand may not: %v", refusal)
	}
	mc.Follow(prev)
	l.write(mc.Steps())
}

func (l *randomMission) handEdit() {
	prev, cur := l.file.Mission, l.file.Clone()
	for range rapid.IntRange(1, 3).Draw(l.t, "changes") {
		state := rapid.SampledFrom(allStates).Draw(l.t, "state")
		if s := cur.Subtask(l.subtask()); s != nil && rapid.IntRange(0, 3).Draw(l.t, "where") > 0 {
			s.State = state
		} else {
			cur.State = state
		}
	}
	saved, err := l.file.With(cur)
	if err != nil {
		l.t.Fatal(err)
	}
	env := l.env()
	env.Board.Put(cur.ID, saved.Mission)
	if errorIn(mission.Check(prev, saved.Mission, env.Rules, env.Board)) == "" {
		l.file = saved
		l.write(mission.Advance(prev, saved.Mission, env))
	}
}

func (l *randomMission) act() {
	switch rapid.IntRange(0, 6).Draw(l.t, "what") {
	case 0, 1:
		l.handEdit()
	case 2:
		l.now = l.now.Add(2 * time.Hour)
		l.write(mission.Advance(l.file.Mission, l.file.Mission, l.env()))
	default:
		l.command()
	}
}

func (l *randomMission) checkInvariants() {
	m := l.file.Mission
	open, blocks := m.OpenSubtasks(), m.BlockReason() != ""
	for rule, holds := range map[string]bool{
		"a finished mission has nothing open":      m.State.Open() || open == 0,
		"an active one is blocked when it has why": !m.Active() || blocks == (m.State == mission.Blocked),
		"one in progress has something left":       m.State != mission.InProgress || open > 0 || len(m.Subtasks) == 0,
		"nothing has begun before approval": m.State != mission.Pending ||
			m.Count(mission.InProgress, mission.Completed) == 0,
		"an approved one says since when": !m.Active() || !m.StartedAt.IsZero(),
		"its stamps agree with its state": stampsAgree(m.Status) &&
			(m.State == mission.Cancelled) != m.CancelledAt.IsZero(),
		"its subtasks' stamps agree": !slices.ContainsFunc(m.Subtasks, func(s mission.Subtask) bool {
			return !stampsAgree(s.Status)
		}),
		"what is open has someone": !slices.ContainsFunc(m.Subtasks, func(s mission.Subtask) bool {
			return s.State.Open() && s.Assignee == ""
		}),
		"only what is queued waits for a retry": !slices.ContainsFunc(m.Subtasks, func(s mission.Subtask) bool {
			return s.State != mission.Pending && !s.RetryAt.IsZero()
		}),
		"rounds are capped": !slices.ContainsFunc(m.Subtasks, func(s mission.Subtask) bool {
			return len(s.Relieved) > mission.MaxRounds || len(s.DependsOn) > mission.MaxRounds+1
		}),
		"a second pass changes nothing": len(mission.Advance(m, m, l.env())) == 0,
	} {
		if !holds {
			l.t.Fatalf("not so: %s\n%s", rule, l.file.Data)
		}
	}
}

func stampsAgree(s mission.Status) bool {
	return (s.State == mission.Completed) != s.CompletedAt.IsZero() &&
		(s.State == mission.Blocked) != s.BlockedAt.IsZero() &&
		(s.State != mission.InProgress || !s.StartedAt.IsZero()) && (s.State != mission.Pending || s.StartedAt.IsZero())
}

func TestAnyLegalSequenceKeepsTheInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newRandomMission(t)
		comments := strings.Count(string(l.file.Data), "# mine")
		for range 20 {
			l.act()
			l.checkInvariants()
		}
		if strings.Count(string(l.file.Data), "# mine") != comments {
			t.Fatalf("a comment was lost:\n%s", l.file.Data)
		}
	})
}

// distance counts the values in which two versions differ.
func distance(a, b *mission.Mission) int {
	n := mission.KeyTable.Distance(a, b)
	if a.Body != b.Body {
		n++
	}
	others := b.SubtasksByID()
	for i := range a.Subtasks {
		if other := others[a.Subtasks[i].ID]; other != nil {
			n += mission.SubtaskKeyTable.Distance(&a.Subtasks[i], other)
			delete(others, other.ID)
		} else {
			n++
		}
	}
	return n + len(others)
}

// fork returns a copy whose clock is a day ahead, as another clone.
func (l *randomMission) fork() *randomMission {
	return &randomMission{l.t, l.file, l.now.AddDate(0, 0, 1)}
}

package mission

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var allStates = []State{Pending, InProgress, Blocked, Completed, Cancelled}

// A life is one mission's file under random commands and hand edits.
type life struct {
	t    *rapid.T
	file *File
	now  time.Time
}

func newLife(t *rapid.T) *life {
	start := rapid.SampledFrom([]string{
		"# mine; cliente: acme", "flujo: emergencia", "subtareas:;   - Uno # mine;   - Dos",
		"status: pending # mine; ---; - [ ] a; - [ ] b",
		subs("pendiente", "pendiente, depende_de: a", "pendiente, destructiva: true"),
	}).Draw(t, "start")
	l := &life{t: t, file: file(t, start), now: noon}
	l.write(Advance(nil, l.file.Mission, l.env()))
	return l
}

func (l *life) env() Env {
	env := testEnv(l.file.Mission)
	env.Agents = withArchitect(env.Agents)
	l.now = l.now.Add(time.Minute)
	env.Now, env.Actor = l.now, rapid.SampledFrom([]string{"ana", "rocket"}).Draw(l.t, "actor")
	return env
}

func (l *life) write(steps []Step) {
	for _, step := range steps {
		next, err := l.file.With(step.After)
		if err != nil || Distance(next.Mission, step.After) > 0 {
			l.t.Fatalf("writing %s into\n%s\ngave %v", describe([]Step{step}), l.file.Data, err)
		}
		changes := Transitions(l.file.Mission, next.Mission)
		if step.From != "" && !slices.Equal(changes, []Transition{transition(step.Subtask, step.From, step.To)}) {
			l.t.Fatalf("the step %v made the transitions %v", step.Transition, changes)
		}
		for _, s := range l.file.Subtasks {
			if next.Subtask(s.ID).Attempt < s.Attempt {
				l.t.Fatalf("%s took back an attempt of %s", describe([]Step{step}), s.ID)
			}
		}
		l.file = next
	}
}

func (l *life) subtask() SubtaskID {
	if len(l.file.Subtasks) == 0 {
		return ""
	}
	return rapid.SampledFrom(l.file.Subtasks).Draw(l.t, "subtask").ID
}

func (l *life) command() {
	prev, env, sub := l.file.Mission, l.env(), l.subtask()
	mc := NewMachine(prev, env)
	commands := []func() error{
		mc.Approve, mc.Unblock, mc.Reopen,
		func() error { return mc.Block("no: budget") },
		func() error { return mc.Cancel("") },
		func() error { return mc.Set("", "prioridad", "alta") },
		func() error { _, err := mc.Add(Subtask{Name: "More #1"}); return err },
	}
	if sub != "" {
		commands = append(commands,
			func() error { return mc.StartTask(sub) },
			func() error { return mc.CompleteTask(sub, "two\nlines") },
			func() error { return mc.CompleteTask(sub, "ok") },
			func() error { return mc.BlockTask(sub, "stuck") },
			func() error { return mc.BlockTaskAs(sub, "which?", Architectural) },
			func() error { return mc.BlockTaskAs(sub, "I cannot", OwnFailure) },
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
	if refusal := RefusalFor(Check(prev, mc.Mission(), env.Rules, env.Board)); refusal != nil {
		l.t.Fatalf("a command made what a hand may not: %v", refusal)
	}
	mc.Follow(prev)
	l.write(mc.Steps())
}

func (l *life) handEdit() {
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
	if errorIn(Check(prev, saved.Mission, env.Rules, env.Board)) == "" {
		l.file = saved
		l.write(Advance(prev, saved.Mission, env))
	}
}

func (l *life) act() {
	switch rapid.IntRange(0, 6).Draw(l.t, "what") {
	case 0, 1:
		l.handEdit()
	case 2:
		l.now = l.now.Add(2 * time.Hour)
		l.write(Advance(l.file.Mission, l.file.Mission, l.env()))
	default:
		l.command()
	}
}

func (l *life) checkInvariants() {
	m := l.file.Mission
	open, blocks := m.openSubtasks(), m.BlockReason() != ""
	for rule, holds := range map[string]bool{
		"a finished mission has nothing open":      m.State.Open() || open == 0,
		"an active one is blocked when it has why": !m.Active() || blocks == (m.State == Blocked),
		"one in progress has something left":       m.State != InProgress || open > 0 || len(m.Subtasks) == 0,
		"nothing has begun before approval":        m.State != Pending || m.Count(InProgress, Completed) == 0,
		"an approved one says since when":          !m.Active() || !m.StartedAt.IsZero(),
		"its stamps agree with its state":          stampsAgree(m.Status) && (m.State == Cancelled) != m.CancelledAt.IsZero(),
		"its subtasks' stamps agree": !slices.ContainsFunc(m.Subtasks, func(s Subtask) bool {
			return !stampsAgree(s.Status)
		}),
		"what is open has someone": !slices.ContainsFunc(m.Subtasks, func(s Subtask) bool {
			return s.State.Open() && s.Assignee == ""
		}),
		"only what is queued waits for a retry": !slices.ContainsFunc(m.Subtasks, func(s Subtask) bool {
			return s.State != Pending && !s.RetryAt.IsZero()
		}),
		"rounds are capped": !slices.ContainsFunc(m.Subtasks, func(s Subtask) bool {
			return len(s.Relieved) > maxRounds || len(s.DependsOn) > maxRounds+1
		}),
		"a second pass changes nothing": len(Advance(m, m, l.env())) == 0,
	} {
		if !holds {
			l.t.Fatalf("not so: %s\n%s", rule, l.file.Data)
		}
	}
}

func stampsAgree(s Status) bool {
	return (s.State == Completed) != s.CompletedAt.IsZero() && (s.State == Blocked) != s.BlockedAt.IsZero() &&
		(s.State != InProgress || !s.StartedAt.IsZero()) && (s.State != Pending || s.StartedAt.IsZero())
}

func TestAnyLegalSequenceKeepsTheInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLife(t)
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

func TestAStaleSaveLosesNeitherSide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLife(t)
		for range rapid.IntRange(0, 4).Draw(t, "before") {
			l.act()
		}
		base := l.file
		for range rapid.IntRange(1, 6).Draw(t, "missed") {
			l.act()
		}
		typed := strings.Replace(string(base.Data), "nombre: M\n",
			"nombre: Mine\n# a thought\nextra: [1, 2]\n", 1) + "More text.\n"
		merged, _, err := Merge(base, parse(t, typed), l.file)
		if err != nil {
			t.Fatal(err)
		}
		want := l.file.Clone()
		want.Name, want.Body, want.Description = "Mine", merged.Body, merged.Description
		text := string(merged.Data)
		if Distance(merged.Mission, want) > 0 || fmt.Sprint(ids(merged.Mission)) != fmt.Sprint(ids(want)) ||
			!strings.Contains(text, "# a thought\n") || !strings.Contains(text, "extra: [1, 2]\n") || !strings.HasSuffix(text,
			"More text.\n") {
			t.Fatalf("typed:\n%s\nmissed:\n%s\nmerged:\n%s", typed, l.file.Data, text)
		}
	})
}

func ids(m *Mission) (list []SubtaskID) {
	for _, s := range m.Subtasks {
		list = append(list, s.ID)
	}
	return list
}

// Distance counts the values in which two versions differ.
func Distance(a, b *Mission) int {
	n := missionKeys.distance(a, b)
	if a.Body != b.Body {
		n++
	}
	others := b.index()
	for i := range a.Subtasks {
		if other := others[a.Subtasks[i].ID]; other != nil {
			n += subtaskKeys.distance(&a.Subtasks[i], other)
			delete(others, other.ID)
		} else {
			n++
		}
	}
	return n + len(others)
}

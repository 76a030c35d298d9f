package status

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/workspace"
)

// Why explains where a mission or a subtask stands.
type Why struct {
	Mission mission.ID        `json:"mision"`
	Subtask mission.SubtaskID `json:"subtarea,omitempty"`
	State   mission.State     `json:"estado"`
	Reasons []Reason          `json:"reasons"`
}

// A Reason is an obstacle, or what is being waited for, and the subtask that it is about.
type Reason struct {
	Subtask mission.SubtaskID `json:"subtarea,omitempty"`
	mission.Obstacle
}

func newReason(sub mission.SubtaskID, code string, text, hint i18n.Text) Reason {
	return Reason{sub, mission.Obstacle{Code: code, Reason: text, Hint: hint}}
}

// Explain says what "ID" or "ID/SUB" is waiting for.
func Explain(ctx context.Context, c *state.Store, target string) (*Why, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	ref := mission.ParseRef(target)
	it, err := s.Mission(string(ref.Mission))
	if err != nil {
		return nil, err
	}
	why := &Why{Mission: it.ID(), Reasons: []Reason{}}
	for _, problem := range it.Findings.Errors() {
		why.Reasons = append(
			why.Reasons,
			newReason("", "invalid", i18n.Textf("it is frozen: %s", problem.Text()), problem.Hint),
		)
	}
	m := it.Current
	if m == nil {
		return why, nil
	}
	var sub *mission.Subtask
	why.State = m.State
	if ref.Subtask != "" {
		sub, err = state.FindSubtask(m, ref.Subtask)
		if err != nil {
			return nil, err
		}
		why.Subtask, why.State = sub.ID, sub.State
	}
	if !it.Invalid() && (it.Dirty() || len(mission.Advance(m, m, s.MachineEnv(""))) > 0) {
		if held := s.Held(); held != nil {
			why.Reasons = append(
				why.Reasons,
				newReason("", "held", i18n.Textf("its last change is not acted on: %s", held.Message), held.Hint),
			)
		} else if c.Workspace.Daemon() == nil {
			why.Reasons = append(why.Reasons, newReason("", "no-daemon",
				"its last change is not acted on, as no daemon is running", `run "mision reconcile" once, or "mision serve"`))
		}
	}
	byID := m.SubtasksByID()
	// Many subtasks may be ready, and these look at every mission.
	ahead := map[string]workAhead{}
	queue := sync.OnceValues(func() (*schedule.Queue, error) { return schedule.NewQueue(ctx, s) })
	for _, r := range Reasons(ctx, s, m, sub) {
		why.Reasons = append(why.Reasons, r)
		switch r.Code {
		case "ready":
			ready := byID[r.Subtask]
			who, _ := s.Member(ready.Assignee)
			if _, known := ahead[who]; !known && who != "" {
				ahead[who] = workAheadOf(s, who)
			}
			waits, err := dispatchReasons(s, queue, m, ready)
			if err != nil {
				return nil, err
			}
			if len(waits) > 0 && waits[0].Code != partner.CodeNone { // it is a partner's to take, and not the reader's
				why.Reasons[len(why.Reasons)-1].Hint = ""
			}
			why.Reasons = append(why.Reasons, ahead[who].reasons(m, ready)...)
			why.Reasons = append(why.Reasons, waits...)
		case "working":
			why.Reasons = append(why.Reasons, orphanReasons(s, byID[r.Subtask])...)
			why.Reasons = append(why.Reasons, workerReasons(s, m, byID[r.Subtask])...)
		}
	}
	boxes, err := s.ReadMailboxes(workspace.MessagesDirOf(it.Path))
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			if q := wait.Question; sub == nil || q.Subtask == sub.ID {
				why.Reasons = append(
					why.Reasons,
					newReason(
						q.Subtask,
						"question",
						i18n.Textf("%s waits for %s to answer: %s", q.From, q.To, q.Gist()),
						replyHint(q),
					),
				)
			}
		}
	}
	return why, err
}

// workAhead is what an assignee is doing, and would do next. Each is the zero value if there is none.
type workAhead struct {
	who           string
	current, next mission.Ref
}

func workAheadOf(s *state.View, who string) workAhead {
	ahead, assigned := workAhead{who: who}, s.AssignedTo(who)
	for _, it := range s.Items {
		for i := 0; it.Current != nil && ahead.current.Mission == "" && i < len(it.Current.Subtasks); i++ {
			if other := &it.Current.Subtasks[i]; other.State == mission.InProgress &&
				assigned(mission.Subtask{Assignee: cmp.Or(other.StartedBy, other.Assignee)}) {
				ahead.current = mission.Ref{Mission: it.ID(), Subtask: other.ID}
			}
		}
	}
	if ready := s.Ready(who); len(ready) > 0 {
		ahead.next = ready[0].Ref()
	}
	return ahead
}

// reasons say what comes before a ready subtask.
func (w workAhead) reasons(m *mission.Mission, sub *mission.Subtask) (reasons []Reason) {
	if w.current.Mission != "" {
		reasons = append(reasons, newReason(sub.ID, "busy",
			i18n.Textf("%s is busy with %s/%s", w.who, w.current.Mission, w.current.Subtask),
			i18n.Textf("wait, or give it to another: mision task assign %s/%s NAME", m.ID, sub.ID)))
	}
	if w.next.Mission != "" && w.next.Mission != m.ID {
		reasons = append(reasons,
			newReason(sub.ID, "queued", i18n.Textf("%s has %s first, by priority, deadline and age", w.who, w.next),
				i18n.Textf("wait, or move it up: mision set %s prioridad critica", m.ID)))
	}
	return reasons
}

// Obstacles lists the reasons of one subtask or, with none, of a mission and of those of its subtasks that come next.
func Obstacles(s *state.View, m *mission.Mission, only *mission.Subtask) (reasons []Reason) {
	if only != nil {
		return subtaskReasons(s, m, only, s.Board.Obstacles)
	}
	if m.AwaitsMerge() {
		return []Reason{plainOffer(m).reason()}
	}
	if !m.State.Open() {
		return nil
	}
	own := s.Board.Obstacles(m, nil)
	for _, o := range own {
		reasons = append(reasons, Reason{Obstacle: o})
	}
	if m.Active() && len(m.Subtasks) == 0 && !m.StartedAt.IsZero() {
		reasons = append(reasons,
			newReason("", "no-subtasks", "it has no subtasks", i18n.Textf("add one: mision task add %s NAME", m.ID)))
	}
	for i := 0; m.Active() && i < len(m.Subtasks); i++ {
		// A sibling that it waits for has its own line.
		found := subtaskReasons(s, m, &m.Subtasks[i], s.Board.UnusualObstacles)
		found = slices.DeleteFunc(found, func(r Reason) bool { return slices.Contains(own, r.Obstacle) })
		reasons = append(reasons, found...)
	}
	return reasons
}

func subtaskReasons(
	s *state.View, m *mission.Mission, sub *mission.Subtask,
	obstacles func(*mission.Mission, *mission.Subtask) []mission.Obstacle,
) (reasons []Reason) {
	ref := mission.Ref{Mission: m.ID, Subtask: sub.ID}
	name, _ := s.Member(cmp.Or(sub.StartedBy, sub.Assignee))
	assignee := cmp.Or(i18n.Raw(name), "someone")
	switch sub.State {
	case mission.Blocked:
		block := cmp.Or(i18n.Raw(sub.Block), "no reason was given")
		hint := i18n.Textf(`when it is resolved: mision task unblock %s --note "…"`, ref)
		reasons = []Reason{newReason(sub.ID, "blocked", i18n.Textf("it is blocked: %s", block), hint)}
		if remedy := txn.BlockRemedy(s, m, sub); remedy.Agent == "" && m.Active() {
			name, _ := s.Member(m.Responsible())
			owner := cmp.Or(i18n.Raw(name), "a person")
			reasons = append(reasons,
				newReason(sub.ID, AlertEscalated, i18n.Textf("it waits for %s, as %s: %s", owner, remedy.Why, block), hint))
		}
	case mission.InProgress:
		text, expiry := i18n.Textf("%s is working on it", assignee), s.ClaimExpiry(sub)
		if sub.TakenOver() {
			text = i18n.Textf("%s has taken it over, and is working on it by hand", assignee)
		}
		if !expiry.IsZero() {
			text = i18n.Textf("%s, until %s at most", text, s.FormatTime(expiry))
		}
		next := i18n.Textf(`when it is done: mision task done %s --result "…"`, ref)
		if p := partner.Find(s.Partners, sub.Partner); sub.Running() && p != nil && p.Kind.Runs() {
			// "task done" would stop the run, and leave its work out.
			next = i18n.Textf(`watch it: mision run logs %s -f; or tell it something: mision steer %[1]s "…"`, ref)
		}
		reasons = []Reason{newReason(sub.ID, "working", text, next)}
		if limit := s.AttemptDeadline(sub); !limit.IsZero() && !limit.After(s.Board.Now) {
			hint := i18n.Textf("ask for news, or return it to the queue: mision task reopen %s", ref)
			if !expiry.IsZero() {
				hint = `the next pass takes it back: run "mision reconcile" once, or "mision serve"`
			}
			reasons = append(reasons, newReason(sub.ID, "stalled", i18n.Textf("%s has had it since %s, and the limit is %s",
				assignee, s.FormatTime(sub.StartedAt), mission.FormatDuration(s.Config.Timeouts.Attempt)), hint))
		}
	case mission.Pending:
		for _, o := range obstacles(m, sub) {
			reasons = append(reasons, Reason{sub.ID, o})
		}
		if s.Board.Ready(m, sub) {
			return []Reason{newReason(sub.ID, "ready", i18n.Textf("it is ready, and waits for %s to take it", assignee),
				i18n.Textf("take it: mision task start %s", ref))}
		}
	case mission.Completed, mission.Cancelled:
	}
	return reasons
}

// dispatchReasons explain a ready subtask that no run has taken.
func dispatchReasons(
	s *state.View, queue func() (*schedule.Queue, error), m *mission.Mission, sub *mission.Subtask,
) ([]Reason, error) {
	if !s.IsAgent(sub.Assignee) {
		return nil, nil
	}
	q, err := queue()
	if err != nil {
		return nil, err
	}
	r := q.Decide(m, sub)
	held := s.Held()
	switch {
	case r.Partner == nil:
		return []Reason{newReason(sub.ID, r.Code, r.Reason, r.Hint)}, nil
	case held != nil:
		reason := newReason(sub.ID, "held", i18n.Textf("nothing is dispatched, as %s", held.Message), held.Hint)
		return []Reason{reason}, nil //nolint:nilerr // it is the reason, and no failure
	case s.Workspace.Daemon() == nil:
		return []Reason{
			newReason(sub.ID, "no-daemon", i18n.Textf("%s would take it, and no daemon is running", r.Partner.Name),
				i18n.Textf(`run "mision run %s", or "mision serve"`, m.ID)),
		}, nil
	}
	return nil, nil
}

// orphanReasons explain a subtask whose run was started here by a process that has died.
func orphanReasons(s *state.View, sub *mission.Subtask) []Reason {
	if !sub.Running() || sub.TakenOver() || s.Config.Executor != config.Local ||
		!localdata.HasRun(s.Store.Local.RunsDir(), sub.Run) || s.Store.Local.RunIsLive(sub.Run) {
		return nil
	}
	return []Reason{newReason(sub.ID, "orphaned", "the mision that looked after its run has stopped",
		`"mision run" or "mision serve" saves its work, and goes on`)}
}

// workerReasons say where a subtask's run is, if this machine sent it to the workers.
func workerReasons(s *state.View, m *mission.Mission, sub *mission.Subtask) []Reason {
	if !sub.Running() || !mission.ID(sub.Run).Valid() {
		return nil
	}
	p, ok := s.Store.Local.Progress(sub.Run).Read()
	if !ok {
		return nil
	}
	roll, _ := schedule.KnownWorkers(s)
	switch {
	case !s.Store.Local.RunIsLive(sub.Run):
		return []Reason{newReason(sub.ID, "no-daemon",
			"it was sent to the workers, and no daemon is running to collect its result",
			i18n.Textf(`run "mision run %s", or "mision serve"`, m.ID))}
	case roll.Trouble != nil:
		return []Reason{newReason(sub.ID, "workers", i18n.Textf("a worker that has it goes on, and %s", roll.Trouble.Message),
			roll.Trouble.Hint)}
	case p.Worker == "":
		return []Reason{
			newReason(sub.ID, "workers", i18n.Textf("it waits in the task queue of %s for a free worker", sub.Partner),
				"wait, start another worker, or give one more --slots"),
		}
	}
	return []Reason{
		newReason(sub.ID, "worker", i18n.Textf("the worker %s has it: %s", p.Worker, cmp.Or(p.Step, "starting")),
			i18n.Textf("see its output there: mision run logs %s/%s -f", m.ID, sub.ID)),
	}
}

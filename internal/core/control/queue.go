package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/budget"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// A queue decides, for each ready subtask, whether a partner takes it now. Dispatch, "why" and the alerts all ask the same one.
type queue struct {
	*Survey
	ledger *budget.Ledger
	down   map[string]string
	// again is when a rest ends or the budget resets.
	again     time.Time
	untrusted bool
	// running counts the runs under way: in all, by agent and by partner. They come from the files, so every process agrees.
	running            int
	byAgent, byPartner map[string]int
}

// Dispatches reports whether any partner is enabled that is not a person.
func (s *Survey) Dispatches() bool {
	return slices.ContainsFunc(s.Partners, func(p *partner.Partner) bool { return p.Enabled && p.Kind != partner.Human })
}

func (c *Control) queue(ctx context.Context, s *Survey) (q *queue, err error) {
	q = &queue{Survey: s, untrusted: len(s.Untrusted()) > 0, byAgent: map[string]int{}, byPartner: map[string]int{}}
	q.ledger, err = s.ledger(ctx)
	if err != nil {
		return nil, err
	}
	q.down, q.again = c.down(s)
	if q.ledger.Zone > partner.Open {
		q.again = sooner(q.again, q.ledger.ResetsAt)
	}
	for _, task := range s.Active() {
		// A partner that works on its own takes none of this machine's slots.
		if p := partner.Find(s.Partners, task.Partner); p == nil || p.Kind != partner.Outbox {
			q.running++
			q.byAgent[task.StartedBy]++
		}
		q.byPartner[task.Partner]++
	}
	return q, nil
}

// Active lists the subtasks that a run holds.
func (s *Survey) Active() []*Task {
	tasks := []*Task{}
	for _, it := range s.Items {
		for i := 0; it.Current != nil && i < len(it.Current.Subtasks); i++ {
			if sub := &it.Current.Subtasks[i]; sub.Running() {
				tasks = append(tasks, newTask(it.Current, sub))
			}
		}
	}
	return tasks
}

// A ruling is a choice of partner, with what the run would reserve.
type ruling struct {
	partner.Choice
	zone    partner.Zone
	reserve int64
}

func refused(code, reason, hint string) ruling {
	return ruling{Choice: partner.Choice{Code: code, Reason: reason, Hint: hint}}
}

// choose goes by zone, expertise, runtime and health alone.
func (q *queue) choose(m *mission.Mission, sub *mission.Subtask, a *agent.Agent, busy map[string]bool) ruling {
	zone, reserve := q.ledger.Allowance(m)
	if sub.Zone > 0 && reserve > 0 {
		zone = partner.Zone(min(sub.Zone, int(partner.Stopped)))
	}
	need := partner.Need{
		Work: sub.Type, Text: sub.Name + "\n" + sub.Description + "\n" + m.Name + "\n" + m.Body, Zone: zone,
		Named:         sub.Delegate(),
		FallbackLocal: sub.FallbackLocal || q.Config.FallbackLocal, Down: q.down, Busy: busy,
		Barred: q.ledger.Barred(q.Partners, m),
	}
	if a != nil {
		need.Preferred = a.Runtime.Partner
	}
	candidates := q.Partners
	if able := planners(candidates); sub.Plans != "" && need.Named == "" && len(able) > 0 {
		candidates = able
	}
	r := ruling{partner.Choose(candidates, need), zone, reserve}
	if r.Code == partner.CodeZone && r.Hint == "" {
		r.Hint = fmt.Sprintf("do it by hand, wait for the budget to reset on %s, or: mision approve %s --over-budget %d",
			q.when(q.ledger.ResetsAt), m.ID, q.Config.Budget.Reserve*int64(max(len(m.Subtasks), 1))*2)
		if reserve == 0 {
			r.Reason = fmt.Sprintf("the mission has spent its presupuesto of %d tokens", m.Budget)
			r.Hint = fmt.Sprintf("raise it, or: mision approve %s --over-budget %d", m.ID, q.Config.Budget.Reserve)
		}
	}
	if r.Partner != nil && !r.Partner.Tier.Paid() {
		r.reserve = 0
	}
	return r
}

// rule says whether a ready subtask is dispatched now, and if not, why.
func (q *queue) rule(m *mission.Mission, sub *mission.Subtask) ruling {
	a, limits := q.Agents.Named(sub.Assignee), q.Config.Concurrency
	if a == nil {
		return refused(partner.CodeNone, "it is assigned to a person", "")
	}
	extra := 0
	if m.Priority == mission.Critical {
		extra = 1
	}
	busy := map[string]bool{}
	for _, p := range q.Partners {
		busy[p.Name] = q.byPartner[p.Name] >= limits.Partner+extra || q.onTrial(p)
	}
	r := q.choose(m, sub, a, busy)
	if r.Partner != nil && r.Partner.Kind == partner.Human {
		return refused(partner.CodeNone, "it is delegated to a person", "")
	}
	const raise = `wait, or raise "concurrency" in control-mision/config.yaml`
	err := misconfigured(q.Config, m, sub)
	rival := slices.IndexFunc(m.Subtasks, func(other mission.Subtask) bool {
		return other.State == mission.InProgress && sub.Overlaps(&other)
	})
	switch {
	case r.Code == partner.CodeNone:
	case q.untrusted:
		return refused("untrusted", "runs are paused, as a change is not trusted on this machine yet",
			`"mision trust" shows it`)
	case err != nil:
		_, hint := Explain(err)
		return refused(codeMisconfigured, err.Error(), hint)
	case r.Code == partner.CodeBusy && slices.ContainsFunc(q.Partners, q.onTrial):
		r.Hint += `; a paid partner with no "price" gets one run at a time until it has reported a cost`
	case r.Partner == nil:
	case rival >= 0:
		return refused("overlap", fmt.Sprintf("it touches the same files or tables as %s, which is in progress",
			m.Subtasks[rival].ID), "it starts when that one ends")
	case r.Partner.Kind == partner.Outbox:
	case q.running >= limits.Total+extra:
		return refused(partner.CodeBusy, fmt.Sprintf("%s under way, which is the limit", mission.Plural(q.running, "run")),
			raise)
	case q.byAgent[a.Name] >= limits.Agent+extra:
		return refused(partner.CodeBusy, fmt.Sprintf("%s has %s under way, which is the limit",
			a.Name, mission.Plural(q.byAgent[a.Name], "run")), raise)
	}
	return r
}

// onTrial reports whether a partner is on the one run that will show whether it reports its cost.
func (q *queue) onTrial(p *partner.Partner) bool {
	return q.byPartner[p.Name] > 0 && q.ledger.NeedsCostProbe(p)
}

const codeMisconfigured = "misconfigured"

// budgetAlerts say what the budget cannot count.
func (q *queue) budgetAlerts() (alerts []Alert) {
	for _, w := range q.ledger.Warnings {
		alerts = append(alerts, Alert{Kind: "uncounted", Message: w.Message, Hint: w.Hint})
	}
	return alerts
}

// dispatchReasons explain a ready subtask that no run has taken.
func (c *Control) dispatchReasons(
	ctx context.Context, s *Survey, m *mission.Mission, sub *mission.Subtask,
) ([]Reason, error) {
	if !s.IsAgent(sub.Assignee) {
		return nil, nil
	}
	q, err := c.queue(ctx, s)
	if err != nil {
		return nil, err
	}
	r := q.rule(m, sub)
	held := s.held()
	switch {
	case r.Partner == nil:
		return []Reason{reason(sub.ID, r.Code, r.Reason, r.Hint)}, nil
	case held != nil:
		return []Reason{reason(sub.ID, "held", "nothing is dispatched, as "+held.Message,
			held.Hint)}, nil //nolint:nilerr // it is the reason, and no failure
	case c.ws.Daemon() == nil:
		return []Reason{reason(sub.ID, "no-daemon", r.Partner.Name+" would take it, and no daemon is running",
			fmt.Sprintf(`run "mision run %s", or "mision serve"`, m.ID))}, nil
	}
	return nil, nil
}

// Moving reports whether something will move by itself soon: a run of another process, or a retry after its backoff.
func (c *Control) Moving(ctx context.Context, only mission.ID) (bool, error) {
	s, err := c.Survey(ctx)
	if err != nil || !s.Dispatches() {
		return false, err
	}
	q, err := c.queue(ctx, s)
	if err != nil {
		return false, err
	}
	for _, it := range s.inOrder(func(it *Item) bool { return it.Current.Active() && !it.Invalid() }) {
		m, wanted := it.Current, only == "" || it.ID() == only
		for i := range m.Subtasks {
			sub := m.Subtasks[i]
			if sub.Running() && wanted && c.RunIsLive(sub.Run) {
				return true, nil
			}
			sub.RetryAt = (time.Time{})
			if wanted && s.Board.Ready(m, &sub) {
				if r := q.rule(m, &sub); r.Partner != nil || r.Code == partner.CodeBusy && c.anyLive(s) {
					return true, nil
				}
			}
		}
	}
	return false, nil
}

func (c *Control) anyLive(s *Survey) bool {
	return slices.ContainsFunc(s.Active(), func(task *Task) bool { return c.RunIsLive(task.Run) })
}

// Unanswered lists the unread questions to agents that a partner could answer now, and that have had no run.
func (c *Control) Unanswered(
	ctx context.Context, s *Survey, only mission.ID, source func(Message) string,
) (questions []Message, err error) {
	c.WithCache(func() {
		questions, err = s.Messages(MailFilter{Mission: string(only), Unread: true})
		questions = slices.DeleteFunc(questions, func(m Message) bool {
			if err != nil || m.Kind != message.Question || !s.IsAgent(m.To) || m.Path == "" {
				return true
			}
			var taken bool
			taken, err = c.HasActed(ctx, source(m))
			if taken || err != nil {
				return true
			}
			_, refusal := c.consultant(ctx, s, m.To, m.Mission, m.Body)
			return refusal != nil
		})
	})
	return questions, err
}

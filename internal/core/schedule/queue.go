// Package schedule decides which partner may run which subtask now, within the budget. It commits nothing.
package schedule

import (
	"context"
	"os"
	"slices"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/budget"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// A Queue decides, for each ready subtask, whether a partner takes it now. Dispatch, "why" and the alerts all ask the same one.
type Queue struct {
	*state.View
	Ledger      *budget.Ledger
	Unavailable map[string]string
	// NextChange is when a rest ends or the budget resets.
	NextChange time.Time
	Untrusted  bool
	// noSandbox is set if runs are for this machine, and it lacks the sandbox that they require.
	noSandbox *mission.Refusal
	// missingWorkers is set when attempts go to workers, and some partner has none.
	missingWorkers *fault.External
	// running counts the runs under way: in all, by agent and by partner. They come from the files, so every process agrees.
	running            int
	byAgent, ByPartner map[string]int
}

// NewQueue reads the budget, the partners' health and the runs under way.
func NewQueue(ctx context.Context, s *state.View) (q *Queue, err error) {
	q = &Queue{View: s, Untrusted: len(s.Untrusted()) > 0, byAgent: map[string]int{}, ByPartner: map[string]int{}}
	q.Ledger, err = s.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	q.Unavailable, q.NextChange = Unavailable(s)
	if s.Config.Executor == config.Local {
		q.noSandbox = state.RequireSandbox(ctx, s.Config.Sandbox)
	}
	workers, _ := KnownWorkers(s)
	q.missingWorkers = workers.Problem()
	if q.Ledger.Zone > partner.Open {
		q.NextChange = state.Earliest(q.NextChange, q.Ledger.ResetsAt)
	}
	for _, task := range s.Active() {
		// A partner that works on its own takes none of this machine's slots.
		if p := partner.Find(s.Partners, task.Partner); p == nil || p.Kind != partner.Outbox {
			q.running++
			q.byAgent[task.StartedBy]++
		}
		q.ByPartner[task.Partner]++
	}
	return q, nil
}

// A Decision is a choice of partner, with what the run would reserve.
type Decision struct {
	partner.Choice
	Zone    partner.Zone
	Reserve int64
}

func refused(code string, reason, hint i18n.Text) Decision {
	return Decision{Choice: partner.Choice{Code: code, Reason: reason, Hint: hint}}
}

// Choose picks a partner by budget zone, expertise, the agent's runtime and health. It ignores the limits on concurrent
// runs.
func (q *Queue) Choose(m *mission.Mission, sub *mission.Subtask, a *agent.Agent, busy map[string]bool) Decision {
	zone, reserve := q.Ledger.Allowance(m)
	if sub.Zone > 0 && reserve > 0 {
		zone = partner.Zone(min(sub.Zone, int(partner.Stopped)))
	}
	need := partner.Need{
		Work: sub.Type, Text: sub.Name + "\n" + sub.Description + "\n" + m.Name + "\n" + m.Body, Zone: zone,
		Named:         sub.Delegate(),
		FallbackLocal: sub.FallbackLocal || q.Config.FallbackLocal, Down: q.Unavailable, Busy: busy,
		Barred: q.Ledger.Barred(q.Partners, m),
	}
	if q.missingWorkers != nil {
		need.DownHint = q.missingWorkers.Hint
	}
	if a != nil {
		need.Preferred = a.Runtime.Partner
	}
	candidates := q.Partners
	if able := state.Planners(candidates); sub.Plans != "" && need.Named == "" && len(able) > 0 {
		candidates = able
	}
	r := Decision{partner.Choose(candidates, need), zone, reserve}
	if r.Code == partner.CodeZone && r.Hint == "" {
		r.Hint = i18n.Textf("do it by hand, wait for the budget to reset on %s, or: mision approve %s --over-budget %d",
			q.FormatTime(q.Ledger.ResetsAt), m.ID, q.Config.Budget.Reserve*int64(max(len(m.Subtasks), 1))*2)
		if reserve == 0 {
			r.Reason = i18n.Textf("the mission has spent its presupuesto of %d tokens", m.Budget)
			r.Hint = i18n.Textf("raise it, or: mision approve %s --over-budget %d", m.ID, q.Config.Budget.Reserve)
		}
	}
	if r.Partner != nil && !r.Partner.Tier.Paid() {
		r.Reserve = 0
	}
	return r
}

// Decide says whether a ready subtask is dispatched now, and if not, why.
func (q *Queue) Decide(m *mission.Mission, sub *mission.Subtask) Decision {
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
		busy[p.Name] = q.ByPartner[p.Name] >= limits.Partner+extra || q.onTrial(p)
	}
	r := q.Choose(m, sub, a, busy)
	if r.Partner != nil && r.Partner.Kind == partner.Human {
		return refused(partner.CodeNone, "it is delegated to a person", "")
	}
	const raise = `wait, or raise "concurrency" in control-mision/config.yaml`
	err := coderepo.Misconfigured(q.Config, m, sub)
	rival := slices.IndexFunc(m.Subtasks, func(other mission.Subtask) bool {
		return other.State == mission.InProgress && sub.Overlaps(&other)
	})
	switch {
	case r.Code == partner.CodeNone:
	case q.Untrusted:
		return refused("untrusted", "runs are paused, as a change is not trusted on this machine yet",
			`"mision trust" shows it`)
	case q.noSandbox != nil && (r.Partner == nil || r.Partner.Kind.Runs()):
		return refused("no-sandbox", q.noSandbox.Message, q.noSandbox.Hint)
	case err != nil:
		_, hint := fault.Explain(err)
		return refused(CodeMisconfigured, i18n.Of(err), hint)
	case r.Code == partner.CodeBusy && slices.ContainsFunc(q.Partners, q.onTrial):
		r.Hint = i18n.Textf(`%s; a paid partner with no "price" gets one run at a time until it has reported a cost`, r.Hint)
	case r.Partner == nil:
	case rival >= 0:
		return refused("overlap", i18n.Textf("it touches the same files or tables as %s, which is in progress",
			m.Subtasks[rival].ID), "it starts when that one ends")
	case r.Partner.Kind == partner.Outbox:
	case q.running >= limits.Total+extra:
		return refused(partner.CodeBusy, i18n.Textf("%d runs under way, which is the limit", q.running),
			raise)
	case q.byAgent[a.Name] >= limits.Agent+extra:
		return refused(partner.CodeBusy, i18n.Textf("%[2]s has %[1]d runs under way, which is the limit",
			q.byAgent[a.Name], a.Name), raise)
	}
	return r
}

// onTrial reports whether a partner is on the one run that will show whether it reports its cost.
func (q *Queue) onTrial(p *partner.Partner) bool {
	return q.ByPartner[p.Name] > 0 && q.Ledger.NeedsCostProbe(p)
}

// CodeMisconfigured is the code for a subtask that names a repository or a check that the config lacks.
const CodeMisconfigured = "misconfigured"

// BudgetAlerts say what the budget cannot count.
func (q *Queue) BudgetAlerts() (alerts []state.Alert) {
	for _, w := range q.Ledger.Warnings {
		alerts = append(alerts, state.Alert{Kind: "uncounted", Message: w.Message, Hint: w.Hint})
	}
	return alerts
}

// Moving reports whether something will move by itself soon: a run of another process, a retry after its backoff, or a
// mission whose file is being saved.
func Moving(ctx context.Context, c *state.Store, only mission.ID) (bool, error) {
	s, err := c.Read(ctx)
	if err != nil || !s.Dispatches() {
		return false, err
	}
	for _, it := range s.Items {
		if (only == "" || it.ID() == only) && isBeingSaved(s, it) {
			return true, nil
		}
	}
	q, err := NewQueue(ctx, s)
	if err != nil {
		return false, err
	}
	for _, it := range s.InOrder(func(it *state.Item) bool { return it.Current.Active() && !it.Invalid() }) {
		m, wanted := it.Current, only == "" || it.ID() == only
		for i := range m.Subtasks {
			sub := m.Subtasks[i]
			if sub.Running() && wanted && c.Local.RunIsLive(sub.Run) {
				return true, nil
			}
			sub.RetryAt = (time.Time{})
			if wanted && s.Board.Ready(m, &sub) {
				if r := q.Decide(m, &sub); r.Partner != nil || r.Code == partner.CodeBusy && anyLive(s) {
					return true, nil
				}
			}
		}
	}
	return false, nil
}

// isBeingSaved is true of an invalid file that has not settled yet, as many editors empty a file before they write it.
func isBeingSaved(s *state.View, it *state.Item) bool {
	if !it.Invalid() {
		return false
	}
	info, err := os.Stat(s.Workspace.Abs(it.Path))
	return err == nil && s.Store.Now().Sub(info.ModTime()).Abs() < s.Config.Timeouts.Settle
}

func anyLive(s *state.View) bool {
	return slices.ContainsFunc(s.Active(), func(task *state.Task) bool { return s.Store.Local.RunIsLive(task.Run) })
}

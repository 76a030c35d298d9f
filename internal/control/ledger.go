package control

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"control-mision/internal/history"
	"control-mision/internal/metrics"
	"control-mision/internal/mission"
	"control-mision/internal/partner"
)

// A ledger is what runs have spent, summed from the log's trailers.
type ledger struct {
	partner.Spending
	// byMission has the budgeted tokens of each mission that has a cap or an exemption, since it was created.
	byMission map[mission.ID]int64
}

// runMemo follows the log, since the dispatcher asks on every wake.
type runMemo struct {
	sync.Mutex
	history.Usage
}

func (m *runMemo) since(ctx context.Context, s *Survey, t time.Time) ([]metrics.Run, error) {
	m.Lock()
	defer m.Unlock()
	return m.Update(ctx, s.ws.Repo, s.Head.Commit, t)
}

// ledger also counts all of one more mission's runs, if it is given one.
func (c *Control) ledger(ctx context.Context, s *Survey, also *mission.Mission) (*ledger, error) {
	budget := s.Config.Budget
	start, end := budget.Window.Around(c.Now(), s.Config.Calendar.Zone)
	since := start
	for _, it := range s.Items {
		if m := it.Current; m != nil && (m == also || m.State.Open() && m.Budget+m.OverBudget > 0) && m.CreatedAt.Before(since) {
			since = m.CreatedAt
		}
	}
	runs, err := c.runs.since(ctx, s, since)
	l := &ledger{partner.Spending{ResetsAt: end}, map[mission.ID]int64{}}
	for _, run := range runs {
		p := partner.Find(s.Partners, run.Partner)
		local, current := run.Local || p != nil && p.Tier == partner.Local && !run.Tiered, !run.Time.Before(start)
		if !local {
			l.byMission[run.Mission] += run.Tokens
		}
		switch {
		case !current:
		case local:
			l.LocalTokens += run.Tokens
		case run.Settled:
			l.Spent, l.USD = l.Spent+run.Tokens, l.USD+run.USD
		default:
			l.Reserved += run.Tokens
		}
	}
	l.Judge(budget)
	return l, err
}

// allowance is the zone for one mission's work, and what a paid run of it may reserve. That is nothing at its cap.
func (l *ledger) allowance(m *mission.Mission, reserve int64) (partner.Zone, int64) {
	spent := l.byMission[m.ID]
	switch {
	case spent < m.OverBudget:
		return min(l.Zone, partner.Thrifty), min(reserve, m.OverBudget-spent)
	case m.Budget > 0 && spent >= m.Budget:
		return max(l.Zone, partner.LocalOnly), 0
	case m.Budget > 0:
		return l.Zone, min(reserve, m.Budget-spent)
	}
	return l.Zone, reserve
}

// OverBudget lets one mission spend some tokens more, whatever the zone, and approves it if need be.
func (c *Control) OverBudget(ctx context.Context, as, id string, tokens int64) (*Outcome, error) {
	return c.command(ctx, as, func(s *Survey, _ actor) (*Item, Action, error) {
		it, err := s.readable(id)
		if err != nil {
			return nil, nil, err
		}
		l, err := c.ledger(ctx, s, it.Current)
		return it, func(mc *mission.Machine) (mission.SubtaskID, error) {
			return "", mc.Exempt(l.byMission[it.ID()] + tokens)
		}, err
	})
}

// A rest is a time for which a partner that failed is left alone. It is this machine's knowledge, and is not committed.
type rest struct {
	Until  time.Time
	Length time.Duration
	Reason string
}

const firstRest, lastRest = 2 * time.Minute, 6 * time.Hour

func (c *Control) restPath(name string) string {
	return filepath.Join(c.ws.PrivateDir(), "resting", name+".json")
}

func (c *Control) restOf(name string) (r rest) {
	readNote(c.restPath(name), &r) // a partner with no record is well
	return r
}

// NoteHealth rests a partner after a failure of its own, each time for longer. With no reason, it is well again.
func (c *Control) NoteHealth(name, reason string) {
	if reason == "" {
		_ = os.Remove(c.restPath(name))
		return
	}
	r := c.restOf(name)
	if !r.Until.After(c.Now()) { // runs that fail together are one failure
		r.Length = min(max(2*r.Length, firstRest), lastRest)
	}
	writeNote(c.restPath(name), rest{c.Now().Add(r.Length), r.Length, reason})
}

// down says which enabled partners cannot work now, and when the first of their rests ends.
func (c *Control) down(s *Survey) (reasons map[string]string, again time.Time) {
	reasons = map[string]string{}
	for _, p := range s.Partners {
		if !p.Enabled || p.Kind == partner.Human || p.Kind == partner.Outbox {
			continue
		}
		if err := c.absent(s, p); err != nil {
			reasons[p.Name] = err.Error()
		} else if r := c.restOf(p.Name); r.Until.After(c.Now()) {
			reasons[p.Name], again = fmt.Sprintf("%s (it is left alone until %s)", r.Reason, s.when(r.Until)), sooner(again, r.Until)
		}
	}
	return reasons, again
}

func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

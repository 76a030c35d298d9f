// Package budget sums what runs have spent, and says which partners may spend more.
// What cannot be counted never counts as unspent.
package budget

import (
	"time"

	"control-mision/internal/rules/config"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// A History is the runs on record, oldest first.
type History struct {
	Runs []metrics.Run
	// Shallow is set when the clone lacks older commits, which may hold more runs.
	Shallow bool
}

// A Ledger is the use of the budget at one moment.
type Ledger struct {
	partner.Spending
	limits  config.Budget
	shallow bool
	// byMission has the budgeted tokens of each mission, in every window.
	byMission map[mission.ID]int64
	// accounts are by the partner's name, as the runs spell it.
	accounts map[string]*account
}

// An account is what the runs of one partner show of its costs.
type account struct {
	// partner is nil if its file is gone.
	partner *partner.Partner
	costs   partner.CostReporting
	// lastCost is that of its last run that had one.
	lastCost float64
	// uncounted are the tokens of this window for which no cost is known.
	uncounted int64
}

// Sum counts the runs of the window that holds a time. A run that is dated later counts too.
func Sum(h History, partners []*partner.Partner, c *config.Config, now time.Time) *Ledger {
	l := &Ledger{
		limits: c.Budget, shallow: h.Shallow, byMission: map[mission.ID]int64{}, accounts: map[string]*account{},
	}
	start, end := c.Budget.Window.Around(now, c.Calendar.Zone)
	for _, run := range h.Runs {
		a, current := l.account(run.Partner, partners), !run.Time.Before(start)
		if a.isLocal(run) {
			if current {
				l.LocalTokens += run.Tokens
			}
			continue
		}
		if run.Unreadable {
			run.Tokens = max(run.Tokens, c.Budget.Reserve)
		}
		a.learn(run)
		l.byMission[run.Mission] += metrics.Weigh(run.Tokens, run.TokensCached)
		if current {
			l.charge(a, run)
			l.warnOfRun(run, now)
		}
	}
	l.ResetsAt = end
	l.SetZone(c.Budget)
	if l.shallow && c.Budget.Limited() {
		l.Zone = max(l.Zone, partner.LocalOnly)
		l.Warnings = append(l.Warnings, shallowClone)
	}
	l.warnOfPrices(partners)
	return l
}

func (l *Ledger) account(name string, partners []*partner.Partner) *account {
	a := l.accounts[name]
	if a == nil {
		a = &account{partner: partner.Find(partners, name)}
		if a.partner != nil {
			a.costs = a.partner.Kind.CostReporting()
		}
		l.accounts[name] = a
	}
	return a
}

// isLocal goes by the run's own tier. Only a run with none on record takes its partner's of today.
func (a *account) isLocal(run metrics.Run) bool {
	return run.Local || !run.HasTier && a.partner != nil && a.partner.Tier == partner.Local
}

// learn notes whether a partner reports what its runs cost.
func (a *account) learn(run metrics.Run) {
	switch {
	case run.HasCost:
		a.costs, a.lastCost = partner.ReportsCost, run.USD
	case !run.Recorded || run.Tokens == 0:
	case run.Estimated && a.costs == partner.ReportsCost: // it was killed before it could report
	default:
		a.costs = partner.ReportsNoCost
	}
}

// cost is a run's own, or else its tokens at the partner's price. With no price, a run
// whose usage is not known is taken to cost as much as the partner's last one.
func (a *account) cost(run metrics.Run) (usd float64, known bool) {
	switch {
	case run.HasCost:
		return run.USD, true
	case a.partner != nil && a.partner.Price != nil:
		return a.partner.Price.Of(run.Tokens-run.TokensOut, run.TokensCached, run.TokensOut), true
	case a.lastCost > 0 && (run.Estimated || !run.Recorded):
		return a.lastCost, true
	}
	return 0, false
}

func (l *Ledger) charge(a *account, run metrics.Run) {
	usd, known := a.cost(run)
	if !run.Recorded {
		l.Reserved += run.Tokens
		l.ReservedUSD += usd
		return
	}
	l.Spent += metrics.Weigh(run.Tokens, run.TokensCached)
	if run.Estimated {
		l.Estimated += metrics.Weigh(run.Tokens, run.TokensCached)
	}
	l.USD += usd
	if !known {
		a.uncounted += run.Tokens
	}
}

// SpentBy is the budgeted tokens of one mission, in every window.
func (l *Ledger) SpentBy(id mission.ID) int64 { return l.byMission[id] }

// Allowance is the zone for one mission's work, and what a paid run of it may reserve. That is nothing at its cap.
func (l *Ledger) Allowance(m *mission.Mission) (partner.Zone, int64) {
	spent, reserve := l.byMission[m.ID], l.limits.Reserve
	switch {
	case spent < m.OverBudget:
		return min(l.Zone, partner.PreferCheap), min(reserve, m.OverBudget-spent)
	case m.Budget > 0 && spent >= m.Budget:
		return max(l.Zone, partner.LocalOnly), 0
	case m.Budget > 0:
		return l.Zone, min(reserve, m.Budget-spent)
	}
	return l.Zone, reserve
}

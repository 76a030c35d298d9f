package budget

import (
	"maps"
	"path"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

var shallowClone = partner.BudgetWarning{
	Message: "this is a shallow clone, so what was spent cannot be counted, and no paid partner works here",
	Hint:    "git fetch --unshallow",
}

// Barred says, by name, why each paid partner may not work on a mission: a limit applies, and its spending cannot be counted.
func (l *Ledger) Barred(partners []*partner.Partner, m *mission.Mission) map[string]partner.BudgetWarning {
	barred := map[string]partner.BudgetWarning{}
	for _, p := range partners {
		switch {
		case !p.Tier.Paid():
		case l.shallow && (l.limits.Limited() || m.Budget > 0):
			barred[p.Name] = shallowClone
		// An exemption is itself a limit in tokens.
		case l.onlyDollars() && l.costs(p) == partner.ReportsNoCost && l.byMission[m.ID] >= m.OverBudget:
			barred[p.Name] = l.unpriced(p)
		}
	}
	return barred
}

// NeedsCostProbe reports whether a partner gets one run at a time, until one shows whether its dollars can be counted.
func (l *Ledger) NeedsCostProbe(p *partner.Partner) bool {
	return p.Tier.Paid() && l.onlyDollars() && l.costs(p) == partner.MayReportCost
}

func (l *Ledger) onlyDollars() bool { return l.limits.USD > 0 && l.limits.Tokens == 0 }

// costs says whether the next run of a partner will have a cost, be it reported or worked out from its price.
func (l *Ledger) costs(p *partner.Partner) partner.CostReporting {
	if p.Price != nil {
		return partner.ReportsCost
	}
	a := l.accounts[p.Name]
	if a == nil || p.Kind.CostReporting() == partner.ReportsNoCost {
		return p.Kind.CostReporting()
	}
	return a.costs
}

func (l *Ledger) unpriced(p *partner.Partner) partner.BudgetWarning {
	w := partner.BudgetWarning{
		Message: i18n.Textf("%s reports no cost and has no price, so budget.usd cannot count its runs", p.Name),
		Hint:    priceHint(p.Name),
	}
	if l.onlyDollars() {
		w.Message = i18n.Textf("%s, and it gets no work", w.Message)
		w.Hint = i18n.Textf("%s, or set budget.tokens", w.Hint)
	}
	return w
}

func priceHint(name string) i18n.Text {
	return i18n.Textf(`add its dollars a million tokens, as in "price: {in: 3, out: 15}", to %s`, path.Join(partner.Dir,
		name, partner.File))
}

// warnOfPrices names the partners whose spending a budget in dollars does not see.
func (l *Ledger) warnOfPrices(partners []*partner.Partner) {
	if l.limits.USD == 0 {
		return
	}
	named := map[*partner.Partner]bool{}
	for _, p := range partners {
		if p.Enabled && p.Tier.Paid() && l.costs(p) == partner.ReportsNoCost {
			named[p] = true
			l.Warnings = append(l.Warnings, l.unpriced(p))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.accounts)) {
		a := l.accounts[name]
		if a.uncounted > 0 && !named[a.partner] {
			l.Warnings = append(l.Warnings, partner.BudgetWarning{
				Message: i18n.Textf("some runs of %s have no cost, so budget.usd does not count them", document.Quote(name)),
				Hint:    priceHint(name),
			})
		}
	}
}

// maxRunWarnings keeps a history full of odd runs from hiding every other warning.
const maxRunWarnings = 5

// warnOfRun names a run whose record is not to be believed. It counts all the same, until a person corrects it.
func (l *Ledger) warnOfRun(run metrics.Run, now time.Time) {
	if !l.limits.Limited() || len(l.Warnings) >= maxRunWarnings {
		return
	}
	var fault i18n.Text
	switch {
	case run.Tokens >= metrics.MaxTokens || run.USD >= metrics.MaxUSD:
		fault = "has an impossible usage on record, which fills the budget"
	case run.Unreadable:
		fault = "has a usage on record that cannot be read, and counts as its reservation"
	case run.Time.After(now.AddDate(0, 0, 1)) && (run.Tokens > 0 || run.USD > 0):
		fault = i18n.Textf("is dated %s, and counts in every window until then", run.Time.UTC().Format(time.DateOnly))
	default:
		return
	}
	id := "ID"
	if mission.ID(run.ID).Valid() { // it goes into a command
		id = run.ID
	}
	l.Warnings = append(l.Warnings, partner.BudgetWarning{
		Message: i18n.Textf("the run %s %s", document.Quote(run.ID), fault),
		Hint: i18n.Textf(
			`record what should count in place of the zeros: git commit --allow-empty --only -m "Correct a run's usage" --trailer Run:%s --trailer Tokens-In:0 --trailer Tokens-Out:0 --trailer Cost-USD:0`,
			id,
		),
	})
}

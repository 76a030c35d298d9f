package budget

import (
	"strings"
	"testing"
	"time"

	"control-mision/internal/rules/config"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

var now = time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC)

func paid(kind partner.Kind, price *partner.Price) *partner.Partner {
	return &partner.Partner{Name: "p", Kind: kind, Tier: partner.Premium, Enabled: true, Price: price}
}

// sum gives each run the partner and, if it has none, the present time.
func sum(limits config.Budget, p *partner.Partner, h History) *Ledger {
	c := config.Default()
	c.Budget.Tokens, c.Budget.USD, c.Calendar.Zone = limits.Tokens, limits.USD, time.UTC
	for i := range h.Runs {
		h.Runs[i].Partner = p.Name
		if h.Runs[i].Time.IsZero() {
			h.Runs[i].Time = now
		}
	}
	return Sum(h, []*partner.Partner{p}, c, now)
}

func TestDollars(t *testing.T) {
	price := &partner.Price{In: 3, Out: 15}
	tokens := metrics.Run{Recorded: true, Tokens: 1_200_000, TokensOut: 200_000}
	costed := metrics.Run{Recorded: true, Tokens: 10, HasCost: true, USD: 2}
	killed := metrics.Run{Recorded: true, Estimated: true, Tokens: 50_000}
	running := metrics.Run{Tokens: 1_000_000}
	for name, c := range map[string]struct {
		partner         *partner.Partner
		runs            []metrics.Run
		spent, reserved float64
		barred, onTrial bool
	}{
		"a price counts tokens":           {partner: paid(partner.Codex, price), runs: []metrics.Run{tokens}, spent: 6},
		"a reported cost comes first":     {partner: paid(partner.Command, price), runs: []metrics.Run{costed}, spent: 2},
		"a reservation has its price":     {partner: paid(partner.Codex, price), runs: []metrics.Run{running}, reserved: 3},
		"a price of nothing is a price":   {partner: paid(partner.Outbox, &partner.Price{}), runs: []metrics.Run{tokens}},
		"codex never reports a cost":      {partner: paid(partner.Codex, nil), barred: true},
		"claude does":                     {partner: paid(partner.Claude, nil)},
		"a program may":                   {partner: paid(partner.Command, nil), onTrial: true},
		"a program that gave only tokens": {partner: paid(partner.Command, nil), runs: []metrics.Run{tokens}, barred: true},
		"a program that gave nothing":     {partner: paid(partner.Command, nil), runs: []metrics.Run{killed}, barred: true},
		"a program that stopped giving costs": {
			partner: paid(partner.Command, nil), runs: []metrics.Run{costed, tokens}, spent: 2, barred: true,
		},
		"an unknown cost is the last one": {
			partner: paid(partner.Command, nil), runs: []metrics.Run{costed, killed, running}, spent: 4, reserved: 2,
		},
	} {
		l := sum(config.Budget{USD: 100}, c.partner, History{Runs: c.runs})
		barred := len(l.Barred([]*partner.Partner{c.partner}, &mission.Mission{})) > 0
		if l.USD != c.spent || l.ReservedUSD != c.reserved || barred != c.barred || l.NeedsCostProbe(c.partner) != c.onTrial {
			t.Errorf("%s: %+v, barred %t, on trial %t", name, l.Spending, barred, l.NeedsCostProbe(c.partner))
		}
		if warned := len(l.Warnings) > 0; warned != c.barred {
			t.Errorf("%s: the warnings are %v", name, l.Warnings)
		}
	}
}

func TestALimitInTokensLetsAnUnpricedPartnerWork(t *testing.T) {
	p := paid(partner.Gemini, nil)
	l := sum(config.Budget{USD: 1, Tokens: 1000}, p, History{})
	if barred := l.Barred([]*partner.Partner{p}, &mission.Mission{}); len(barred) > 0 || len(l.Warnings) != 1 {
		t.Errorf("with both limits: barred %v, warnings %v", barred, l.Warnings)
	}
	l = sum(config.Budget{USD: 1}, p, History{})
	if barred := l.Barred([]*partner.Partner{p}, &mission.Mission{OverBudget: 1000}); len(barred) > 0 {
		t.Errorf("with an exemption: barred %v", barred)
	}
}

func TestAShallowCloneSpendsNothingUnderALimit(t *testing.T) {
	p := paid(partner.Claude, nil)
	for name, c := range map[string]struct {
		limits  config.Budget
		mission mission.Mission
		barred  bool
	}{
		"no limit":        {},
		"a budget":        {limits: config.Budget{Tokens: 1000}, barred: true},
		"a mission's cap": {mission: mission.Mission{Budget: 1000}, barred: true},
		"an exemption":    {limits: config.Budget{USD: 1}, mission: mission.Mission{OverBudget: 1000}, barred: true},
	} {
		l := sum(c.limits, p, History{Shallow: true})
		if barred := l.Barred([]*partner.Partner{p}, &c.mission); (len(barred) > 0) != c.barred {
			t.Errorf("%s: barred %v", name, barred)
		}
	}
}

func TestOddRunsCountAndAreNamed(t *testing.T) {
	for warning, run := range map[string]metrics.Run{
		"dated 2099":       {Recorded: true, HasCost: true, Tokens: 900, Time: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)},
		"impossible usage": {Recorded: true, HasCost: true, USD: metrics.MaxUSD},
		"cannot be read":   {Recorded: true, HasCost: true, Unreadable: true},
	} {
		l := sum(config.Budget{Tokens: 1000, USD: 1e-9}, paid(partner.Claude, nil), History{Runs: []metrics.Run{run}})
		if l.Zone != partner.Stopped || len(l.Warnings) != 1 || !strings.Contains(l.Warnings[0].Message.String(), warning) {
			t.Errorf("%s: %+v", warning, l.Spending)
		}
	}
}

func TestCachedInputWeighsATenthAndHasItsOwnPrice(t *testing.T) {
	run := metrics.Run{Mission: "m", Recorded: true, Tokens: 1_200_000, TokensCached: 1_000_000, TokensOut: 100_000}
	p := paid(partner.Codex, &partner.Price{In: 10, Cached: 2, Out: 40})
	l := sum(config.Budget{Tokens: 2_000_000}, p, History{Runs: []metrics.Run{run}})
	if l.Spent != 300_000 || l.SpentBy("m") != 300_000 || l.USD != 1+2+4 || l.Zone != partner.Open {
		t.Errorf("got %+v", l.Spending)
	}
}

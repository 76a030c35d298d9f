package partner

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// A Need is a piece of work that wants a partner.
type Need struct {
	Work agent.Work
	Text string
	Zone Zone
	// Named is the partner that a person chose, and Preferred the one in the agent's runtime.
	Named, Preferred string
	// FallbackLocal lets a local partner stand in for one that is down.
	FallbackLocal bool
	// Down says, by name, why a partner cannot work now.
	Down map[string]string
	// DownHint, if set, is the remedy for a partner that is down, in place of testing it on this machine.
	DownHint i18n.Text
	// Busy has the partners that have no slot free.
	Busy map[string]bool
	// Barred has the partners whose spending the budget cannot count.
	Barred map[string]BudgetWarning
}

// A Choice is who does the work, and why. With no partner, the reason is why there is none, and the code says what kind.
type Choice struct {
	Partner *Partner
	Code    string
	Reason  i18n.Text
	Hint    i18n.Text
}

// The codes of a choice with no partner.
const (
	CodeNone = "no-partner"
	CodeZone = "budget"
	CodeDown = "partner-down"
	CodeBusy = "no-slot"
)

// longText is the size from which a text matches the expertise "long texts".
const longText = 4000

// fit is 3 for a keyword of the text, 2 for the type of work, 1 for a partner that takes anything, and 0 for none.
func (p *Partner) fit(n Need) (score int, by string) {
	text := " " + strings.Join(document.Words(n.Text), " ") + " "
	if len(n.Text) > longText {
		text += "long text long texts texto largo textos largos "
	}
	if len(p.Expertise) == 0 {
		return 1, ""
	}
	for _, word := range p.Expertise {
		phrase := strings.Join(document.Words(word), " ")
		switch {
		case phrase == "" || phrase == "any" || phrase == "cualquiera":
			score = max(score, 1)
		case agent.ParseWork(word) == n.Work:
			if score < 2 {
				score, by = 2, word
			}
		case strings.Contains(text, " "+phrase+" "):
			return 3, word
		}
	}
	return score, by
}

// Choose picks by zone, by the agent's runtime, by expertise and by health.
func Choose(partners []*Partner, n Need) Choice {
	if n.Named != "" {
		return chooseNamed(partners, n)
	}
	able := slices.DeleteFunc(slices.Clone(partners), func(p *Partner) bool {
		score, _ := p.fit(n)
		return !p.Enabled || p.Kind == Human || score == 0 && p.Name != n.Preferred
	})
	if len(able) == 0 {
		return Choice{
			Code: CodeNone, Reason: "no enabled partner takes this work, so it is for a person",
			Hint: `"mision partner list" shows them, and "mision partner enable NAME" starts one`,
		}
	}
	first := able[0]
	able = slices.DeleteFunc(able, n.bars)
	if len(able) == 0 {
		return barred(first, n)
	}
	able = slices.DeleteFunc(able, func(p *Partner) bool { return !n.Zone.Allows(p.Tier) })
	if len(able) == 0 {
		return Choice{Code: CodeZone, Reason: i18n.Textf("the budget is in zone %d, where %s", n.Zone, n.Zone.Meaning())}
	}
	slices.SortStableFunc(able, func(a, b *Partner) int { return slices.Compare(b.rank(n), a.rank(n)) })
	best := able[0]
	up := slices.DeleteFunc(slices.Clone(able), func(p *Partner) bool {
		return n.Down[p.Name] != "" || p.Tier == Local && best.Tier != Local && (!n.FallbackLocal || n.Down[best.Name] == "")
	})
	if len(up) == 0 {
		return downBesideLocal(best, able, n)
	}
	// Waiting a moment for a slot beats paying more, or doing worse.
	i := slices.IndexFunc(up, func(p *Partner) bool { return !n.Busy[p.Name] && slices.Equal(p.rank(n), up[0].rank(n)) })
	if i < 0 {
		return busy(up[0])
	}
	reason := up[i].why(n)
	if n.Down[best.Name] != "" {
		reason = i18n.Textf("%s; it stands in for %s, as %s", reason, best.Name, n.Down[best.Name])
	}
	return Choice{Partner: up[i], Reason: reason}
}

// rank is compared item by item, and more is better.
func (p *Partner) rank(n Need) []int {
	point := func(condition bool) int {
		if condition {
			return 1
		}
		return 0
	}
	score, _ := p.fit(n)
	return []int{point(n.Zone == Open || p.Tier != Premium), point(p.Name == n.Preferred), score,
		slices.Index([]Tier{Local, Cheap, Premium}, p.Tier)}
}

func (p *Partner) why(n Need) i18n.Text {
	reason := i18n.Textf("zone %d, where %s; %s is %s", n.Zone, n.Zone.Meaning(), p.Name, p.Tier)
	if _, by := p.fit(n); p.Name == n.Preferred {
		reason = i18n.Textf("%s, and the agent's runtime names it", reason)
	} else if by != "" {
		reason = i18n.Textf("%s, with expertise in %s", reason, by)
	}
	return reason
}

func (n Need) bars(p *Partner) bool {
	_, found := n.Barred[p.Name]
	return found
}

func barred(p *Partner, n Need) Choice {
	why := n.Barred[p.Name]
	return Choice{Code: CodeZone, Reason: why.Message, Hint: why.Hint}
}

func down(p *Partner, n Need) Choice {
	return Choice{
		Code: CodeDown, Reason: i18n.Textf("the partner %s cannot work, as %s", p.Name, n.Down[p.Name]),
		Hint: cmp.Or(n.DownHint, i18n.Textf(`"mision partner test %s" tries it again, and says how to mend it`, p.Name)),
	}
}

// downBesideLocal is down, with a hint of how a local partner that is up could have the work.
func downBesideLocal(p *Partner, able []*Partner, n Need) Choice {
	choice := down(p, n)
	i := slices.IndexFunc(able, func(other *Partner) bool { return n.Down[other.Name] == "" })
	if i >= 0 {
		choice.Hint = i18n.Textf(
			`%s; to use %s instead, run "mision partner disable %s", or set "fallback_local: true" in the config`,
			choice.Hint, able[i].Name, p.Name)
	}
	return choice
}

func busy(p *Partner) Choice {
	return Choice{
		Code: CodeBusy, Reason: i18n.Textf("the partner %s has no slot free", p.Name),
		Hint: `wait, or raise "concurrency" in control-mision/config.yaml`,
	}
}

// Find returns a partner by name, in any case, or nil.
func Find(partners []*Partner, name string) *Partner {
	if i := slices.IndexFunc(partners, func(p *Partner) bool {
		return document.Fold(p.Name) == document.Fold(name)
	}); i >= 0 {
		return partners[i]
	}
	return nil
}

func chooseNamed(partners []*Partner, n Need) Choice {
	p := Find(partners, n.Named)
	switch {
	case p == nil:
		return Choice{
			Code:   CodeDown,
			Reason: i18n.Textf("there is no partner %s", document.Quote(n.Named)),
			Hint:   `"mision partner list" shows them`,
		}
	case !p.Enabled:
		return Choice{
			Code:   CodeDown,
			Reason: i18n.Textf("the partner %s is disabled", p.Name),
			Hint:   i18n.Textf("mision partner enable %s", p.Name),
		}
	case n.bars(p):
		return barred(p, n)
	case !n.Zone.Allows(p.Tier):
		return Choice{
			Code: CodeZone, Reason: i18n.Textf("%s is %s, and the budget is in zone %d, where %s",
				p.Name, p.Tier, n.Zone, n.Zone.Meaning()),
		}
	case n.Down[p.Name] != "" && n.FallbackLocal:
		local := n
		local.Named, local.Preferred = "", ""
		stand := Choose(slices.DeleteFunc(slices.Clone(partners), func(other *Partner) bool {
			return other.Tier != Local || other == p
		}), local)
		if stand.Partner != nil {
			stand.Reason = i18n.Textf("%s is local, and stands in for %s, as %s", stand.Partner.Name, p.Name, n.Down[p.Name])
		} else if stand.Code != CodeBusy {
			return down(p, n)
		}
		return stand
	case n.Down[p.Name] != "":
		return down(p, n)
	case n.Busy[p.Name]:
		return busy(p)
	}
	return Choice{Partner: p, Reason: i18n.Textf("it was named, and zone %d allows it", n.Zone)}
}

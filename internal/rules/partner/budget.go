package partner

import (
	"math"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/config"
)

// A Zone says who may work, by how much of the budget is used.
type Zone int

// The zones.
const (
	Open        Zone = 1 // every partner
	PreferCheap Zone = 2 // cheap and local ones are preferred
	LocalOnly   Zone = 3
	Stopped     Zone = 4 // a person only
)

// Allows reports whether a tier may work in the zone.
func (z Zone) Allows(t Tier) bool {
	return t == HumanTier || z < LocalOnly || z == LocalOnly && t == Local
}

// Meaning is the zone in words.
func (z Zone) Meaning() i18n.Text {
	return map[Zone]i18n.Text{
		Open: "every partner may work", PreferCheap: "cheap and local partners are preferred",
		LocalOnly: "only local partners work", Stopped: "only people work",
	}[z]
}

// Spending is the use of the budget in its current window.
type Spending struct {
	Zone    Zone    `json:"zone"`
	Percent float64 `json:"budget_percent"`
	// Spent are the tokens of settled runs, and Reserved those of runs that are not. Local ones are apart, and not budgeted.
	Spent    int64 `json:"spent_tokens"`
	Reserved int64 `json:"reserved_tokens"`
	// Estimated is the part of Spent that stands for runs whose partner did not report all its tokens.
	Estimated   int64           `json:"estimated_tokens,omitempty"`
	LocalTokens int64           `json:"local_tokens"`
	USD         float64         `json:"spent_usd"`
	ReservedUSD float64         `json:"reserved_usd"`
	TokenLimit  int64           `json:"budget_tokens"`
	USDLimit    float64         `json:"budget_usd"`
	Window      config.Window   `json:"window"`
	ResetsAt    time.Time       `json:"resets_at"`
	Warnings    []BudgetWarning `json:"warnings,omitempty"`
}

// A BudgetWarning says what the budget cannot count, and what to do about it.
type BudgetWarning struct {
	Message i18n.Text `json:"message"`
	Hint    i18n.Text `json:"hint"`
}

// SetZone sets the zone by the fuller limit.
func (s *Spending) SetZone(b config.Budget) {
	s.TokenLimit, s.USDLimit, s.Window, s.Zone = b.Tokens, b.USD, b.Window, Open
	if b.Tokens > 0 {
		s.fill(float64(s.Spent)+float64(s.Reserved), float64(b.Tokens))
	}
	if b.USD > 0 {
		const micro = 1e6
		s.fill(math.Round((s.USD+s.ReservedUSD)*micro), max(math.Round(b.USD*micro), 1))
	}
}

// fill raises the zone for the use of one limit. It takes whole numbers, so that
// exactly 30% is zone 2, and takes them as floats, so that no product overflows.
func (s *Spending) fill(used, limit float64) {
	s.Percent = max(s.Percent, math.Floor(used*1e4/limit)/100)
	for zone, percent := range map[Zone]float64{PreferCheap: 30, LocalOnly: 60, Stopped: 80} {
		if used*100 >= limit*percent {
			s.Zone = max(s.Zone, zone)
		}
	}
}

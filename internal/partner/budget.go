package partner

import (
	"math"
	"time"

	"control-mision/internal/config"
)

// A Zone says who may work, by how much of the budget is used.
type Zone int

// The zones.
const (
	Open      Zone = 1 // every partner
	Thrifty   Zone = 2 // cheap and local ones are preferred
	LocalOnly Zone = 3
	Stopped   Zone = 4 // a person only
)

// Allows reports whether a tier may work in the zone.
func (z Zone) Allows(t Tier) bool {
	return t == HumanTier || z < LocalOnly || z == LocalOnly && t == Local
}

// Meaning is the zone in words.
func (z Zone) Meaning() string {
	return map[Zone]string{Open: "every partner may work", Thrifty: "cheap and local partners are preferred", LocalOnly: "only local partners work", Stopped: "only people work"}[z]
}

// Spending is the use of the budget in its current window.
type Spending struct {
	Zone    Zone    `json:"zone"`
	Percent float64 `json:"budget_percent"`
	// Spent are the tokens of settled runs, and Reserved those of runs that are not. Local ones are apart, and not budgeted.
	Spent       int64         `json:"spent_tokens"`
	Reserved    int64         `json:"reserved_tokens"`
	LocalTokens int64         `json:"local_tokens"`
	USD         float64       `json:"spent_usd"`
	TokenLimit  int64         `json:"budget_tokens"`
	USDLimit    float64       `json:"budget_usd"`
	Window      config.Window `json:"window"`
	ResetsAt    time.Time     `json:"resets_at"`
}

// Judge sets the zone by the fuller limit. It compares whole numbers, so that exactly 30% is zone 2.
func (s *Spending) Judge(b config.Budget) {
	s.TokenLimit, s.USDLimit, s.Window, s.Zone = b.Tokens, b.USD, b.Window, Open
	micros := func(usd float64) int64 { return int64(math.Round(usd * 1e6)) }
	for _, use := range [][2]int64{{s.Spent + s.Reserved, b.Tokens}, {micros(s.USD), micros(b.USD)}} {
		if use[1] == 0 {
			continue
		}
		s.Percent = max(s.Percent, math.Floor(float64(use[0])*1e4/float64(use[1]))/100)
		for zone, percent := range map[Zone]int64{Thrifty: 30, LocalOnly: 60, Stopped: 80} {
			if use[0]*100 >= use[1]*percent {
				s.Zone = max(s.Zone, zone)
			}
		}
	}
}

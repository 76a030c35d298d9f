package metrics

import (
	"time"

	"control-mision/internal/rules/mission"
)

// A Run is what one run spent. Until it is settled, its tokens are those that it reserved.
type Run struct {
	ID string
	// Recorded is set once its usage is on record. Tiered is set if its tier is, and then Local says whether it was free.
	Recorded, HasTier, Local bool
	Mission                  mission.ID
	Partner                  string
	// Time is that of its latest commit.
	Time time.Time
	// TokensOut is the part of Tokens that the model wrote, and TokensCached the part that it read from a cache.
	Tokens, TokensOut, TokensCached int64
	// Estimated is set when its usage is not known, and Unreadable when that is because a figure on record is no number.
	Estimated, Unreadable bool
	// HasCost is set when its cost is on record.
	HasCost bool
	USD     float64
}

// Weigh is what some tokens count for in a budget. The cached ones among them weigh a tenth, about as they are priced.
func Weigh(tokens, cached int64) int64 { return tokens - cached + (cached+9)/10 }

// A Cost is the sum of some runs.
type Cost struct {
	Name   string  `json:"name"`
	Runs   int     `json:"runs"`
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
}

// Costs sums runs by a name, in the order of the names.
func Costs(runs []Run, by func(Run) string) []Cost {
	costs := map[string]*Cost{}
	for _, run := range runs {
		c := row(costs, by(run))
		c.Runs, c.Tokens, c.USD = c.Runs+1, c.Tokens+run.Tokens, c.USD+run.USD
	}
	return rows(costs, func(name string, c *Cost) { c.Name = name })
}

// ByMission is for Costs.
func ByMission(r Run) string { return string(r.Mission) }

// ByPartner is for Costs.
func ByPartner(r Run) string { return r.Partner }

package metrics

import (
	"errors"
	"math"
	"strconv"
)

// MaxTokens and MaxUSD are past any real run. A larger figure counts as these, so that it
// fills the budget and no sum of runs overflows.
const (
	MaxTokens = 1 << 40
	MaxUSD    = 1e9
)

// ParseTokens reads a count of tokens on record. It fails for one that is negative or no number.
func ParseTokens(text string) (int64, bool) {
	n, ok := parseAtMost(text, MaxTokens)
	return int64(n), ok
}

// ParseUSD reads a cost on record. It fails for one that is negative or no number.
func ParseUSD(text string) (float64, bool) { return parseAtMost(text, MaxUSD) }

func parseAtMost(text string, limit float64) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || math.IsNaN(n) || n < 0 {
		return 0, false
	}
	return min(n, limit), true
}

package partner

import (
	"strings"
	"testing"
)

func TestPrices(t *testing.T) {
	for text, want := range map[string]Price{
		"price: {in: 3, cached: 0.30, out: 15}":           {3, 0.3, 15},
		"precio:\n  entrada: $1.25\n  salida: \"10 USD\"": {1.25, 1.25, 10},
		"price: {in: 0, out: 0}":                          {},
	} {
		if p, problems := Parse("codex", []byte(text)); p == nil || len(problems) > 0 || *p.Price != want {
			t.Errorf("%q: got %+v, %v", text, p, problems)
		}
	}
	for text, want := range map[string]string{
		"price: 3":                        `expected "in" and "out"`,
		"price: {in: 3}":                  `"out" is missing`,
		"price: {in: 0,30, out: 15}":      "not a part of a price",
		"price:\n  in: 0,30\n  out: 15":   "not an amount",
		"price: {in: -3, out: 15}":        "not an amount",
		"price: {in: NaN, out: 15}":       "not an amount",
		"price: {in: 3, out: 1e300}":      "not an amount",
		"price: {in: \"3 €\", out: 15.0}": "not an amount",
	} {
		if p, problems := Parse("codex", []byte(text)); p != nil || !strings.Contains(problems[0].Message.String(), want) {
			t.Errorf("%q: got %+v, %v", text, p, problems)
		}
	}
}

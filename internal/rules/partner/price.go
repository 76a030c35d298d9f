package partner

import (
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A Price is what a partner charges, in dollars a million tokens.
type Price struct {
	In float64 `json:"in"`
	// Cached is for input that is read from the provider's cache. It is In if the file does not say.
	Cached float64 `json:"cached"`
	Out    float64 `json:"out"`
}

// Of is the cost of some tokens, in dollars. The cached ones are a part of the input.
func (p Price) Of(in, cached, out int64) float64 {
	return (float64(in-cached)*p.In + float64(cached)*p.Cached + float64(out)*p.Out) / 1e6
}

// CostReporting says whether a partner tells what its runs cost.
type CostReporting int

// The answers. Of a program or a server of the user's own, only a run can tell.
const (
	MayReportCost CostReporting = iota
	ReportsCost
	ReportsNoCost
)

// CostReporting is what to expect of a kind before any run.
func (k Kind) CostReporting() CostReporting {
	switch k {
	case Claude:
		return ReportsCost
	case Codex, Gemini, Ollama, Outbox:
		return ReportsNoCost
	default:
		return MayReportCost
	}
}

// PriceKeys are the keys under "price".
var PriceKeys = document.NewVocabulary(
	term{Name: "in", Aliases: []string{"input", "entrada"}},
	term{Name: "cached", Aliases: []string{"cache", "cached_input"}},
	term{Name: "out", Aliases: []string{"output", "salida"}},
)

const priceHint = `write dollars a million tokens, with a point for the cents, as in "price: {in: 3, cached: 0.30, out: 15}"`

// maxPrice is a dollar a token.
const maxPrice = 1e6

// readPrice refuses a price with a part missing or unknown, since that part would be counted as free.
func readPrice(r *document.Reader, f document.Field) *Price {
	if f.Value.Empty() {
		return nil
	}
	if f.Value.Kind != document.Map {
		r.Invalid(f, `expected "in" and "out"`, priceHint)
		return nil
	}
	fields, unknown := r.Fields(f.Value, PriceKeys)
	// With a decimal comma, YAML reads {in: 0,30} as a price of 0 and a key "30".
	for _, other := range unknown {
		r.Report(
			other.Error("invalid-value", i18n.Textf("%s is not a part of a price", document.Quote(other.Key)), priceHint),
		)
	}
	for _, key := range []string{"in", "out"} {
		if len(document.Items(fields[key].Value)) == 0 {
			r.Invalid(f, i18n.Textf("%s is missing", document.Quote(key)), priceHint)
		}
	}
	price := &Price{In: readDollars(r, fields["in"]), Out: readDollars(r, fields["out"])}
	price.Cached = price.In
	if !fields["cached"].Value.Empty() {
		price.Cached = readDollars(r, fields["cached"])
	}
	return price
}

func readDollars(r *document.Reader, f document.Field) float64 {
	text := r.Text(f)
	if text == "" {
		return 0
	}
	dollars, err := strconv.ParseFloat(strings.Trim(strings.ToLower(text), "$usd "), 64)
	if err == nil && dollars >= 0 && dollars <= maxPrice {
		return dollars
	}
	r.Invalid(f, i18n.Textf("%s is not an amount of dollars", document.Quote(text)), priceHint)
	return 0
}

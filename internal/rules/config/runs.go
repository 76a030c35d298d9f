package config

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Concurrency bounds the runs under way: in all, for one agent and for one partner.
type Concurrency struct{ Total, Agent, Partner int }

// Window is the period over which a budget is counted.
type Window string

// The windows.
const (
	Day   Window = "day"
	Week  Window = "week"
	Month Window = "month"
)

// Around returns the start and the end of the window that holds a time. A week starts on Monday.
func (w Window) Around(t time.Time, zone *time.Location) (start, end time.Time) {
	year, month, day := t.In(zone).Date()
	switch w {
	case Day:
		start = time.Date(year, month, day, 0, 0, 0, 0, zone)
		return start, start.AddDate(0, 0, 1)
	case Week:
		start = time.Date(year, month, day-(int(t.In(zone).Weekday())+6)%7, 0, 0, 0, 0, zone)
		return start, start.AddDate(0, 0, 7)
	default:
		start = time.Date(year, month, 1, 0, 0, 0, 0, zone)
		return start, start.AddDate(0, 1, 0)
	}
}

// A Budget limits what partners spend in a window. A limit of zero is none.
type Budget struct {
	Tokens int64
	USD    float64
	Window Window
	// Reserve is what a run counts as until its usage is known.
	Reserve int64
}

// Limited reports whether there is any limit.
func (b Budget) Limited() bool { return b.Tokens > 0 || b.USD > 0 }

var (
	concurrencyKeys = document.NewVocabulary(term{Name: "total"}, term{Name: "agent", Aliases: []string{"agente"}},
		term{Name: "partner"})
	budgetKeys = document.NewVocabulary(term{Name: "tokens"}, term{Name: "usd"},
		term{Name: "window", Aliases: []string{"ventana"}}, term{Name: "reserve", Aliases: []string{"reserva"}})
	windows = document.NewVocabulary(
		term{Name: "day", Aliases: []string{"daily", "dia", "diario"}},
		term{Name: "week", Aliases: []string{"weekly", "semana", "semanal"}},
		term{Name: "month", Aliases: []string{"monthly", "mes", "mensual"}})
)

func (r *reader) runs(fields map[string]document.Field, c *Config) {
	limits := r.Section(fields["concurrency"], concurrencyKeys)
	for name, into := range map[string]*int{
		"total": &c.Concurrency.Total, "agent": &c.Concurrency.Agent, "partner": &c.Concurrency.Partner,
	} {
		if f := limits[name]; !f.Value.Empty() {
			*into = r.Count(f)
		}
	}
	c.FallbackLocal = r.Bool(fields["fallback_local"])
	budget := r.Section(fields["budget"], budgetKeys)
	c.Budget = Budget{
		Tokens: r.Amount(budget["tokens"]), USD: r.dollars(budget["usd"]),
		Window:  cmp.Or(Window(r.Choice(budget["window"], windows)), Month),
		Reserve: cmp.Or(r.Amount(budget["reserve"]), c.Budget.Reserve),
	}
	if f := budget["tokens"]; !f.Value.Empty() && c.Budget.Tokens == 0 && !r.Diagnostics.Failed() {
		r.Invalid(f, "a budget of nothing would be read as no limit", "to stop all spending, disable the partners")
	}
	c.Setup, c.Checks = r.setup(fields["setup"]), r.checks(fields["checks"])
	c.Protected = r.patterns(fields["protected"])
}

func (r *reader) dollars(f document.Field) float64 {
	text := strings.TrimSpace(strings.Trim(strings.ToLower(r.Text(f)), "$usd"))
	amount, err := strconv.ParseFloat(text, 64)
	if r.Text(f) != "" && (err != nil || !(amount > 0 && amount < 1e9)) {
		r.Invalid(f, i18n.Textf("%s is not an amount of dollars", document.Quote(r.Text(f))),
			"write it above zero, with a point for the cents, as in 50 or 12.50")
		return 0
	}
	return amount
}

package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"control-mision/internal/document"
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

// A Check is a command that work must pass.
type Check struct {
	Name string
	Run  []string
	// Types are those of the subtasks that must pass it. With none, only those that name it must.
	Types []string
}

// Check finds one by name, in any case.
func (c *Config) Check(name string) (Check, bool) {
	if i := slices.IndexFunc(c.Checks, func(k Check) bool { return document.Fold(k.Name) == document.Fold(name) }); i >= 0 {
		return c.Checks[i], true
	}
	return Check{}, false
}

// Protects reports whether a run may not change a file. A pattern with no slash matches at any depth, and one that matches a folder covers all in it.
func Protects(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern = strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/"); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(pattern, "/")
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
	})
}

var (
	concurrencyKeys = document.NewVocabulary(term{Name: "total"}, term{Name: "agent", Aliases: []string{"agente"}}, term{Name: "partner"})
	budgetKeys      = document.NewVocabulary(term{Name: "tokens"}, term{Name: "usd"}, term{Name: "window", Aliases: []string{"ventana"}}, term{Name: "reserve", Aliases: []string{"reserva"}})
	checkKeys       = document.NewVocabulary(term{Name: "run", Aliases: []string{"command", "orden"}}, term{Name: "types", Aliases: []string{"tipos"}})
	windows         = document.NewVocabulary(
		term{Name: "day", Aliases: []string{"daily", "dia", "diario"}}, term{Name: "week", Aliases: []string{"weekly", "semana", "semanal"}},
		term{Name: "month", Aliases: []string{"monthly", "mes", "mensual"}})
)

func (r *reader) runs(fields map[string]document.Field, c *Config) {
	limits := r.Section(fields["concurrency"], concurrencyKeys)
	for name, into := range map[string]*int{"total": &c.Concurrency.Total, "agent": &c.Concurrency.Agent, "partner": &c.Concurrency.Partner} {
		if f := limits[name]; !f.Value.Empty() {
			*into = r.Count(f)
		}
	}
	c.FallbackLocal = r.Bool(fields["fallback_local"])
	budget := r.Section(fields["budget"], budgetKeys)
	c.Budget = Budget{
		Tokens: r.Amount(budget["tokens"]), USD: r.dollars(budget["usd"]),
		Window: cmp.Or(Window(r.Choice(budget["window"], windows)), Month), Reserve: cmp.Or(r.Amount(budget["reserve"]), c.Budget.Reserve),
	}
	if f := budget["tokens"]; !f.Value.Empty() && c.Budget.Tokens == 0 && !r.Diagnostics.Failed() {
		r.Invalid(f, "a budget of nothing would be read as no limit", "to stop all spending, disable the partners")
	}
	for _, entry := range r.Entries(fields["checks"]) {
		c.Checks = append(c.Checks, r.check(entry))
	}
	c.Protected = r.Texts(fields["protected"])
	for _, pattern := range c.Protected {
		if !doublestar.ValidatePattern(pattern) {
			r.Invalid(fields["protected"], document.Quote(pattern)+" is not a pattern", `write it as in "**/*.gen.go"`)
		}
	}
}

func (r *reader) dollars(f document.Field) float64 {
	text := strings.TrimSpace(strings.Trim(strings.ToLower(r.Text(f)), "$usd"))
	amount, err := strconv.ParseFloat(text, 64)
	if r.Text(f) != "" && (err != nil || !(amount > 0 && amount < 1e9)) {
		r.Invalid(f, document.Quote(r.Text(f))+" is not an amount of dollars", "write it above zero, with a point for the cents, as in 50 or 12.50")
		return 0
	}
	return amount
}

func (r *reader) check(entry document.Field) Check {
	keys := r.Section(entry, checkKeys)
	check := Check{Name: entry.Key, Run: r.Texts(keys["run"]), Types: r.Names(keys["types"])}
	if len(check.Run) == 0 {
		r.Invalid(entry, "it has no command", "write it as {run: [go, test, ./...], types: [codigo]}")
	} else if len(check.Run) == 1 && keys["run"].Value.Kind == document.Scalar {
		check.Run = []string{"sh", "-c", check.Run[0]}
	}
	return check
}

package i18n

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"
	"golang.org/x/text/number"
)

// A Language is one in which messages are rendered, named by its ISO 639 code.
type Language string

// The languages. Spanish is the default.
const (
	Spanish Language = "es"
	English Language = "en"
)

// Sprintf makes a message and renders it at once.
func (l Language) Sprintf(id string, args ...any) string { return Textf(id, args...).In(l) }

// Integer writes a whole number with its thousands grouped.
func (l Language) Integer(n int64) string { return l.printer().Sprint(n) }

// Decimal writes a number with a fixed count of decimal places.
func (l Language) Decimal(n float64, places int) string {
	return l.printer().Sprint(number.Decimal(n, number.Scale(places), number.NoSeparator()))
}

// withoutContext returns the English of an id.
func withoutContext(id string) string {
	if context, english, ok := strings.Cut(id, "|"); ok && !strings.Contains(context, " ") {
		return english
	}
	return id
}

// An argument is a value that is formatted already. It keeps x/text from grouping the digits of a line number or a year.
type argument string

func (a argument) Format(state fmt.State, _ rune) {
	_, _ = io.WriteString(state, string(a)) // the state is a buffer
}

// PluralForm lets a count choose among the forms of a message.
func (a argument) PluralForm(tag language.Tag, _ int) (form plural.Form, n int) {
	n, err := strconv.Atoi(string(a))
	if err != nil || n < 0 {
		return plural.Other, -1
	}
	return plural.Cardinal.MatchPlural(tag, n, 0, 0, 0, 0), n
}

//go:embed locales
var locales embed.FS

// Each catalog is loaded when it is first needed, to keep the start of a command short.
var (
	englishPrinter = sync.OnceValue(English.newPrinter)
	spanishPrinter = sync.OnceValue(Spanish.newPrinter)
)

func (l Language) printer() *message.Printer {
	if l == English {
		return englishPrinter()
	}
	return spanishPrinter()
}

func (l Language) newPrinter() *message.Printer {
	tag := language.MustParse(string(l))
	builder := catalog.NewBuilder()
	files, _ := fs.Glob(locales, "locales/"+string(l)+"/*.json") // the pattern is valid
	for _, file := range files {
		if err := addFile(builder, tag, file); err != nil {
			panic(fmt.Errorf("%s: %w", file, err)) // the files are embedded, and a test loads them
		}
	}
	return message.NewPrinter(tag, message.Catalog(builder))
}

// A localeFile maps ids to their translations.
type localeFile struct {
	Messages map[string]string
	// Plurals are the messages whose first argument is a count that decides their form.
	Plurals map[string]struct{ One, Other string }
}

func addFile(builder *catalog.Builder, tag language.Tag, name string) error {
	data, err := locales.ReadFile(name)
	if err != nil {
		return err
	}
	var file localeFile
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	for id, text := range file.Messages {
		if err := builder.SetString(tag, id, text); err != nil {
			return err
		}
	}
	for id, forms := range file.Plurals {
		if err := builder.Set(tag, id, plural.Selectf(1, "", plural.One, forms.One, plural.Other, forms.Other)); err != nil {
			return err
		}
	}
	return nil
}

package web

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"html/template"
	"net/url"
	"reflect"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// A locale writes messages, numbers and dates in the language of a page.
type locale struct{ Language i18n.Language }

// t is the message with an id, in the page's language.
func (l locale) t(id string, args ...any) string { return l.Language.Sprintf(id, args...) }

// translate renders a message that was made elsewhere.
func (l locale) translate(message i18n.Text) string { return message.In(l.Language) }

// funcs are the functions that the templates call. Those that take any are given values of several named types.
func (l locale) funcs() template.FuncMap {
	return template.FuncMap{
		"t":          l.t,
		"translate":  l.translate,
		"advice":     l.advice,
		"label":      func(key any) string { return l.label(fmt.Sprint(key)) },
		"eventVerb":  l.eventVerb,
		"ago":        l.ago,
		"number":     func(n any) string { return l.Language.Integer(reflect.ValueOf(n).Int()) },
		"markdown":   markdown,
		"markdownIn": markdownIn,
		"tickable":   tickable,
		"link":       link,
		"short":      document.Shorten,
		"cut":        cut,
		"path":       url.PathEscape,
		"instant":    func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"initial":    func(name string) string { return strings.ToUpper(string([]rune(name + "?")[:1])) },
		"hue":        func(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) % 9 },
	}
}

// link is the address of a mission's page or, for "ID/SUB", of the subtask on it.
func link(target any) string {
	ref := mission.ParseRef(fmt.Sprint(target))
	address := "/missions/" + url.PathEscape(string(ref.Mission))
	if ref.Subtask != "" {
		address += "#task-" + url.PathEscape(string(ref.Subtask))
	}
	return address
}

// cut shortens a text to some characters, and keeps its lines.
func cut(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// label is the name of a key of labels, or else the key itself.
func (l locale) label(key string) string { return cmp.Or(labels[key].In(l.Language), key) }

func (l locale) eventVerb(event mission.Event) string {
	return cmp.Or(eventVerbs[event].In(l.Language), string(event))
}

func (l locale) ago(t time.Time) string {
	since := time.Since(t)
	switch {
	case t.IsZero() || since < time.Minute:
		return l.t("just now")
	case since < time.Hour:
		return l.t("%d min ago", since/time.Minute)
	case since < 48*time.Hour:
		return l.t("%d h ago", since/time.Hour)
	}
	return l.t("%d days ago", since/(24*time.Hour))
}

func (l locale) day(t time.Time) string {
	return l.t("%d %s %d", t.Day(), months[t.Month()-1], t.Year())
}

func (l locale) percentage(n float64, places int) string { return l.Language.Decimal(n, places) + " %" }

func (l locale) money(usd float64) string { return l.t("$%s", l.Language.Decimal(usd, 2)) }

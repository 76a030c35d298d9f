package document

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
)

// A Reader takes typed values from a tree and collects what is wrong with them.
// A missing or wrong value reads as the zero value.
type Reader struct {
	Diagnostics Diagnostics
}

// Report adds a diagnostic.
func (r *Reader) Report(d Diagnostic) {
	if len(r.Diagnostics) < maxWarnings || d.Severity == Error && len(r.Diagnostics) < 2*maxWarnings {
		r.Diagnostics = append(r.Diagnostics, d)
	}
}

// Invalid reports a value that cannot be used.
func (r *Reader) Invalid(f Field, problem, hint i18n.Text) {
	at := f.Position
	if f.Value != nil && f.Value.Line == f.Line {
		at = f.Value.Position
	}
	r.Report(at.Error("invalid-value", i18n.Textf("%s: %s", Shorten(f.Key, 40), problem), hint))
}

// Fields indexes a map by canonical name, and returns the keys that the vocabulary lacks.
func (r *Reader) Fields(n *Node, v *Vocabulary) (known map[string]Field, unknown []Field) {
	known = make(map[string]Field, len(n.Fields))
	for _, f := range n.Fields {
		name := v.Lookup(f.Key)
		first, twice := known[name]
		switch {
		case name == "":
			unknown = append(unknown, f)
			if len(unknown) > maxWarnings {
				continue
			}
			if warning, typo := v.unknown(f); typo {
				r.Report(warning)
			}
		case twice && weak(f.Key):
			unknown = append(unknown, f)
		case twice && weak(first.Key):
			known[name], unknown = f, append(unknown, first)
		case twice:
			r.Report(duplicate(f.Position, f.Key, first.Line))
		default:
			known[name] = f
		}
	}
	return known, unknown
}

// Section is Fields for the map that a field holds.
func (r *Reader) Section(f Field, v *Vocabulary) map[string]Field {
	known, _ := r.Fields(&Node{Fields: r.Entries(f)}, v)
	return known
}

// Entries returns the fields of the map that a field holds.
func (r *Reader) Entries(f Field) []Field {
	n := single(f.Value)
	if n.Empty() {
		return nil
	}
	if n.Kind != Map {
		r.Invalid(f, "expected keys with values", `write them below it, indented, as "key: value"`)
	}
	return n.Fields
}

// single unwraps a list of one, which stands for its item.
func single(n *Node) *Node {
	if n != nil && n.Kind == List && len(n.Items) <= 1 {
		if len(n.Items) == 0 {
			return nil
		}
		return n.Items[0]
	}
	return n
}

// Text reads a scalar as typed.
func (r *Reader) Text(f Field) string {
	n := single(f.Value)
	if n.Empty() {
		return ""
	}
	if n.Kind != Scalar {
		r.Invalid(f, "expected one value",
			"write one value on the key's line; put text with brackets or colons in double quotes")
	}
	// Pasted text brings non-breaking spaces that nobody can see, or search for.
	return strings.ReplaceAll(trim(n.Text), "\u00a0", " ")
}

// Required is Text for a key that must be there.
func (r *Reader) Required(fields map[string]Field, name string, parent *Node) string {
	before := len(r.Diagnostics)
	f, present := fields[name]
	text := r.Text(f)
	if text == "" && len(r.Diagnostics) == before {
		at := parent.Position
		if present {
			at = f.Position
		}
		key := i18n.Terms(name)
		r.Report(at.Error("missing-key", i18n.Textf("%q is missing", key), i18n.Textf(`add a line "%s: …"`, key)))
	}
	return text
}

// Items returns a list's items. A bare value stands for a list of one.
func Items(n *Node) []*Node {
	switch {
	case n.Empty():
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Texts reads a list of scalars.
func (r *Reader) Texts(f Field) []string {
	var texts []string
	for _, item := range Items(f.Value) {
		if text := r.Text(Field{f.Key, item, item.Position}); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Names reads a list of short names, which may also be one value with commas.
func (r *Reader) Names(f Field) []string {
	texts := r.Texts(f)
	if len(texts) != 1 || f.Value.Kind == List {
		return texts
	}
	var names []string
	for _, name := range strings.FieldsFunc(texts[0], func(r rune) bool { return r == ',' || r == ';' }) {
		name = trim(name)
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Choice reads one of a vocabulary's terms.
func (r *Reader) Choice(f Field, v *Vocabulary) string {
	text := r.Text(f)
	name := v.Lookup(text)
	if name == "" && text != "" {
		hint := i18n.Textf("use one of: %s", i18n.Terms(strings.Join(v.Names(), ", ")))
		if near := v.Nearest(text); near != "" {
			hint = i18n.Textf("did you mean %q? Otherwise %s", i18n.Terms(near), hint)
		}
		r.Invalid(f, i18n.Textf("%s is not a known value", Quote(text)), hint)
	}
	return name
}

var booleans = NewVocabulary(
	Term{Name: "true", Aliases: []string{"yes", "sí", "on", "verdadero", "y", "1"}},
	Term{Name: "false", Aliases: []string{"no", "off", "falso", "n", "0"}},
)

// Bool reads a yes or a no.
func (r *Reader) Bool(f Field) bool { return r.Choice(f, booleans) == "true" }

// Count reads a whole number that is not negative.
func (r *Reader) Count(f Field) int {
	text := r.Text(f)
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if text != "" && (err != nil || n < 0) {
		r.Invalid(f, i18n.Textf("%s is not a whole number", Quote(text)), "write digits only, as in 3")
		return 0
	}
	return n
}

// Duration reads a length of time.
func (r *Reader) Duration(f Field) time.Duration {
	text := r.Text(f)
	d, ok := ParseDuration(text)
	if text != "" && !ok {
		r.Invalid(
			f,
			i18n.Textf("%s is not a length of time", Quote(text)),
			"write a number and a unit, as in 30s, 45m, 2h or 3d",
		)
	}
	return d
}

// Time reads a date. With no time of day, it is the day's start or, for a deadline, its end.
func (r *Reader) Time(f Field, c Calendar, deadline bool) time.Time {
	text := r.Text(f)
	if text == "" {
		return time.Time{}
	}
	t, err := c.Parse(text, deadline)
	if err != nil {
		r.Invalid(f, err.Problem, err.Hint)
	}
	return t
}

// Amount reads a large whole number, as in 50000, 50_000, 50,000, 50k or 1.5M.
func (r *Reader) Amount(f Field) int64 {
	text := r.Text(f)
	n, ok := ParseAmount(text)
	if text != "" && !ok {
		r.Invalid(f, i18n.Textf("%s is not a number of tokens", Quote(text)), "write digits, as in 200000, 200k or 1.5M")
	}
	return n
}

// ParseAmount is Amount for a text.
func ParseAmount(text string) (int64, bool) {
	text = strings.NewReplacer(" ", "", "_", "").Replace(strings.TrimSuffix(Fold(text), "tokens"))
	scale := map[byte]float64{'k': 1e3, 'm': 1e6}[(" " + text)[len(text)]]
	groups := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '.' })
	thousands := len(groups) > 1 && !slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 })
	switch {
	case scale > 0:
		text = strings.Replace(text[:len(text)-1], ",", ".", 1)
	case thousands: // a token has no fractions
		text, scale = strings.Join(groups, ""), 1
	default:
		scale = 1
	}
	n, err := strconv.ParseFloat(text, 64)
	n = math.Round(n*scale*1e3) / 1e3
	if err != nil || !(n >= 0 && n < 1e15) || n != math.Trunc(n) {
		return 0, false
	}
	return int64(n), true
}

package mission

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// A Key is all that is known about one key of a mission or a subtask. Reading,
// writing, merging and the schema all run over the same table.
type Key[T any] struct {
	document.Term
	about i18n.Text
	// values is nil unless the key takes one of a few.
	values *document.Vocabulary
	shape  jsonSchema
	// fallback is the mark of a value that the file may lack.
	fallback implicit
	// marks gives the implicit marks of a mission or a subtask.
	marks func(*T) *implicit
	// Recorded is for what the program writes, which "set" refuses.
	Recorded bool
	// instant is set for the stamps, by which a stale save is recognised.
	instant func(*T) *time.Time

	read func(*reader, document.Field, *T)
	// node gives nil for a value that takes no line.
	node func(t *T, how spelling) *document.Node
	Same func(a, b *T) bool
	Copy func(to, from *T)
}

func (k Key[T]) defaulted(mark implicit) Key[T] { k.fallback = mark; return k }
func (k Key[T]) recorded() Key[T]               { k.Recorded = true; return k }

// IsImplicit reports whether the value is a default that the file does not have yet.
func (k *Key[T]) IsImplicit(t *T) bool { return *k.marks(t)&k.fallback != 0 }

// FollowsBody reports whether the value is a description that is taken from the body, and so is never written.
func (k *Key[T]) FollowsBody(t *T) bool { return *k.marks(t)&k.fallback == implicitDescription }

// CopyAsWritten copies the value, and whether it is implicit.
func (k *Key[T]) CopyAsWritten(to, from *T) {
	k.Copy(to, from)
	*k.marks(to) = *k.marks(to)&^k.fallback | *k.marks(from)&k.fallback
}

// Node returns the value as YAML, in its canonical spelling. It is nil for an empty value.
func (k *Key[T]) Node(t *T) *document.Node { return k.node(t, spelling{}) }

// IsList reports whether the key holds a list.
func (k *Key[T]) IsList() bool { return k.shape.Items != nil }

// SetList sets a key that holds a list.
func (k *Key[T]) SetList(t *T, list *document.Node) {
	k.read(&reader{}, document.Field{Value: list}, t)
}

// A Table lists the keys of a mission (T is Mission) or of a subtask (T is Subtask).
type Table[T any] struct {
	Keys  []Key[T]
	Words *document.Vocabulary
	marks func(*T) *implicit
}

func newTable[T any](marks func(*T) *implicit, keys []Key[T], more ...document.Term) *Table[T] {
	terms := make([]document.Term, len(keys))
	for i, k := range keys {
		keys[i].marks = marks
		terms[i] = k.Term
	}
	return &Table[T]{Keys: keys, Words: document.NewVocabulary(append(terms, more...)...), marks: marks}
}

// Find returns the key with a name or an alias, or nil.
func (tb *Table[T]) Find(word string) *Key[T] {
	if i := tb.Words.Rank(word); i >= 0 && i < len(tb.Keys) {
		return &tb.Keys[i]
	}
	return nil
}

func (tb *Table[T]) settable() (names []string) {
	for _, k := range tb.Keys {
		if !k.Recorded {
			names = append(names, k.Name)
		}
	}
	return names
}

// Distance counts the keys whose values differ.
func (tb *Table[T]) Distance(a, b *T) (n int) {
	for i := range tb.Keys {
		if !tb.Keys[i].Same(a, b) {
			n++
		}
	}
	return n
}

// identical also requires that the same keys are written.
func (tb *Table[T]) identical(a, b *T) bool {
	return *tb.marks(a) == *tb.marks(b) && tb.Distance(a, b) == 0
}

// write changes in a map the keys that differ between two values.
func (tb *Table[T]) write(n *document.Node, from, to *T, how spelling) {
	for i := range tb.Keys {
		k := &tb.Keys[i]
		nowWritten := k.IsImplicit(from) && !k.IsImplicit(to)
		if nowWritten || !k.FollowsBody(to) && !k.Same(from, to) {
			tb.Words.Set(n, spell(k.Term, how.english), k.node(to, how))
		}
	}
}

// A spelling is how one file writes keys and values.
type spelling struct {
	english  bool
	calendar document.Calendar
}

func spelled(words string) document.Term {
	all := strings.Fields(words)
	return document.Term{Name: all[0], Aliases: all[1:]}
}

func spell(t document.Term, english bool) string {
	if english {
		return t.Aliases[0]
	}
	return t.Name
}

type choices struct {
	*document.Vocabulary
	terms []document.Term
}

func newChoices(terms ...document.Term) choices {
	return choices{document.NewVocabulary(terms...), terms}
}

func (c choices) node(name string, english bool) *document.Node {
	if i := c.Rank(name); i >= 0 {
		name = spell(c.terms[i], english)
	}
	return textNode(name)
}

func textNode(s string) *document.Node {
	if s == "" {
		return nil
	}
	return document.Text(s)
}

func scalar[T any, V comparable](words string, about i18n.Text, s jsonSchema, at func(*T) *V) Key[T] {
	return Key[T]{
		Term: spelled(words), about: about, shape: s,
		Same: func(a, b *T) bool { return *at(a) == *at(b) },
		Copy: func(to, from *T) { *at(to) = *at(from) },
	}
}

func word[T any, S ~string](words string, about i18n.Text, at func(*T) *S) Key[T] {
	k := scalar(words, about, textSchema, at)
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = S(strings.TrimPrefix(r.Text(f), "@")) }
	k.node = func(t *T, _ spelling) *document.Node { return textNode(string(*at(t))) }
	return k
}

func prose[T any](words string, about i18n.Text, at func(*T) *string) Key[T] {
	k := word(words, about, at)
	k.Prose = true
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = r.Text(f) }
	return k
}

// span keeps a length of time as typed, once it is known to be one.
func span[T any](words string, about i18n.Text, at func(*T) *string) Key[T] {
	k := word(words, about, at)
	k.read = func(r *reader, f document.Field, t *T) {
		*at(t) = r.Text(f)
		if *at(t) != "" {
			r.Duration(f)
		}
	}
	return k
}

func choice[T any, S ~string](words string, about i18n.Text, c choices, at func(*T) *S) Key[T] {
	k := word(words, about, at)
	k.shape = jsonSchema{Type: []string{"string"}, Enum: c.spellings()}
	k.values = c.Vocabulary
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = S(r.Choice(f, c.Vocabulary)) }
	k.node = func(t *T, how spelling) *document.Node { return c.node(string(*at(t)), how.english) }
	return k
}

func work[T any](words string, about i18n.Text, at func(*T) *agent.Work) Key[T] {
	k := word(words, about, at)
	k.shape.Examples = works.Names()
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = agent.ParseWork(r.Text(f)) }
	k.node = func(t *T, how spelling) *document.Node { return works.node(string(*at(t)), how.english) }
	return k
}

func flag[T any](words string, about i18n.Text, at func(*T) *bool) Key[T] {
	k := scalar(words, about, jsonSchema{Type: []string{"boolean"}}, at)
	k.values = document.Booleans()
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = r.Bool(f) }
	k.node = func(t *T, _ spelling) *document.Node { return literal(*at(t), "true") }
	return k
}

func count[T any](words string, about i18n.Text, at func(*T) *int) Key[T] {
	k := scalar(words, about, jsonSchema{Type: []string{"integer"}}, at)
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = r.Count(f) }
	k.node = func(t *T, _ spelling) *document.Node { return literal(*at(t) > 0, strconv.Itoa(*at(t))) }
	return k
}

func amount[T any](words string, about i18n.Text, at func(*T) *int64) Key[T] {
	k := scalar(words, about, jsonSchema{Type: []string{"integer", "string"}}, at)
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = r.Amount(f) }
	k.node = func(t *T, _ spelling) *document.Node { return literal(*at(t) > 0, strconv.FormatInt(*at(t), 10)) }
	return k
}

func literal(present bool, text string) *document.Node {
	if !present {
		return nil
	}
	return document.Literal(text)
}

func moment[T any](words string, about i18n.Text, endOfDay bool, at func(*T) *time.Time) Key[T] {
	k := scalar(words, about,
		jsonSchema{Type: []string{"string"}, Examples: []string{"2027-01-15", "2027-01-15T17:00:00Z"}},
		at)
	k.Same = func(a, b *T) bool { return at(a).Equal(*at(b)) }
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = fixed(r.Time(f, r.calendar, endOfDay)) }
	k.node = func(t *T, how spelling) *document.Node {
		if day, whole := how.calendar.EndOfDay(*at(t)); endOfDay && whole {
			return document.Literal(day) // it stays that day if the workspace's timezone changes
		}
		return literal(!at(t).IsZero(), at(t).Format(time.RFC3339))
	}
	return k
}

// fixed drops the name of a time's zone, so that a time is the same from a file and from the cache.
func fixed(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	_, offset := t.Zone()
	t = t.Truncate(time.Second)
	// Old local times have offsets with seconds, which RFC 3339 cannot write.
	if offset == 0 || offset%60 != 0 {
		return t.UTC()
	}
	return t.In(time.FixedZone("", offset))
}

func stamp[T any](words string, about i18n.Text, at func(*T) *time.Time) Key[T] {
	k := moment(words, about, false, at).recorded()
	k.instant = at
	return k
}

func names[T any, S ~string](words string, about i18n.Text, at func(*T) *[]S) Key[T] {
	return Key[T]{
		Term: spelled(words), about: about, shape: listSchema,
		read: func(r *reader, f document.Field, t *T) { *at(t) = convert[S](r.Names(f)) },
		node: func(t *T, _ spelling) *document.Node {
			if len(*at(t)) == 0 {
				return nil
			}
			return document.Texts(convert[string](*at(t)))
		},
		Same: func(a, b *T) bool { return slices.Equal(*at(a), *at(b)) },
		Copy: func(to, from *T) { *at(to) = *at(from) },
	}
}

func lines[T any](words string, about i18n.Text, at func(*T) *[]string) Key[T] {
	k := names(words, about, at)
	k.Prose = true
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = r.Texts(f) }
	return k
}

func convert[To, From ~string](list []From) (out []To) {
	for _, item := range list {
		out = append(out, To(item))
	}
	return out
}

package document

import (
	"slices"

	"control-mision/internal/base/i18n"
)

// A Term is a key or a value, with the other words that people use for it.
// Case, accents and separators never matter.
type Term struct {
	Name    string
	Aliases []string
	// Prose marks free text, or a list of it, where "#42" is not a comment.
	Prose bool
}

// A Vocabulary is a set of terms in their canonical order.
type Vocabulary struct {
	terms []Term
	rank  map[string]int
}

// NewVocabulary indexes the terms.
func NewVocabulary(terms ...Term) *Vocabulary {
	v := &Vocabulary{terms: terms, rank: make(map[string]int, 3*len(terms))}
	for i, term := range terms {
		v.rank[term.Name], v.rank[Squash(term.Name)] = i, i
		for _, alias := range term.Aliases {
			v.rank[Squash(alias)] = i
		}
	}
	return v
}

// Rank returns the place of a word's term, or -1.
func (v *Vocabulary) Rank(word string) int {
	if i, ok := v.rank[word]; ok {
		return i
	}
	if len(word) > 64 {
		return -1
	}
	if i, ok := v.rank[Squash(word)]; ok {
		return i
	}
	return -1
}

// Lookup returns the canonical name of a word, or "".
func (v *Vocabulary) Lookup(word string) string {
	if i := v.Rank(word); i >= 0 {
		return v.terms[i].Name
	}
	return ""
}

// Names lists the canonical names.
func (v *Vocabulary) Names() []string {
	names := make([]string, len(v.terms))
	for i, term := range v.terms {
		names[i] = term.Name
	}
	return names
}

// Nearest returns the name or alias that a word seems to be a typo of, or "".
func (v *Vocabulary) Nearest(word string) string {
	words := v.Names()
	for _, term := range v.terms {
		words = append(words, term.Aliases...)
	}
	return Nearest(word, words)
}

// Find returns the index of the field that stands for a term, or -1. Of several,
// the canonical spelling comes before an alias.
func (v *Vocabulary) Find(n *Node, name string) int {
	rank, found := v.Rank(name), -1
	for i, f := range n.Fields {
		if v.Rank(f.Key) == rank && (found < 0 || weak(n.Fields[found].Key)) {
			found = i
		}
	}
	return found
}

// weak marks the key that note-taking editors add beside a file's own name.
func weak(key string) bool { return Squash(key) == "title" }

// Set gives a term a value in a map, or removes it if the value is nil. A key
// that is there keeps its spelling; a new one is spelled as given, and goes
// after the last key that precedes it in the vocabulary.
func (v *Vocabulary) Set(n *Node, spelled string, value *Node) {
	if i := v.Find(n, spelled); i >= 0 {
		n.Set(n.Fields[i].Key, value)
		return
	}
	if value == nil {
		return
	}
	rank, at, best := v.Rank(spelled), 0, -1
	for i, f := range n.Fields {
		if r := v.Rank(f.Key); r >= 0 && r < rank && r >= best {
			at, best = i+1, r
		}
	}
	n.Fields = slices.Insert(n.Fields, at, Field{Key: spelled, Value: value})
}

func (v *Vocabulary) unknown(f Field) (Diagnostic, bool) {
	near := v.Nearest(f.Key)
	return f.Warning("unknown-key", i18n.Textf("unknown key %s is kept, and has no effect", Quote(f.Key)),
		i18n.Textf("did you mean %q?", i18n.Terms(near))), near != ""
}

type vocabularies []*Vocabulary

func (vs vocabularies) knows(key string) bool {
	return slices.ContainsFunc(vs, func(v *Vocabulary) bool { return v.Rank(key) >= 0 })
}

func (vs vocabularies) prose(key string) bool {
	return slices.ContainsFunc(vs, func(v *Vocabulary) bool {
		i := v.Rank(key)
		return i >= 0 && v.terms[i].Prose
	})
}

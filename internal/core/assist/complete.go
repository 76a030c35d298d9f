package assist

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// maxCompletions keeps the answer short in a large workspace. The editor asks again as more is typed.
const maxCompletions = 100

// Completions are what may be typed in place of a word, best first.
type Completions struct {
	Word  Span
	Items []Completion
	// AreKeys is set when the items are keys, and not values.
	AreKeys bool
}

// A Completion is one word, with the text that writes it.
type Completion struct{ Label, Detail, Text string }

// Complete lists the names that start with what is typed before an offset, and then those that have it inside.
func (b *Buffer) Complete(offset int) Completions {
	c, inYAML := b.cursorAt(offset)
	if inYAML {
		b.draftWithout(c, offset)
	}
	word, names := b.candidates(offset)
	if c.onKey {
		names = b.withoutSiblings(names, c, offset)
	}
	if own := b.subtaskAt(offset); own != "" { // it cannot depend on itself
		names = slices.DeleteFunc(names, func(n name) bool { return n.ref.Subtask == own && n.file == b.Path })
	}
	typed := document.Fold(b.text[word.Start:min(max(offset, word.Start), word.End)])
	var starting, containing []name
	for _, n := range names {
		if len(starting) == maxCompletions {
			break
		}
		if at := strings.Index(document.Fold(n.text), typed); at == 0 {
			starting = append(starting, n)
		} else if at > 0 && len(containing) < maxCompletions {
			containing = append(containing, n)
		}
	}
	found := Completions{Word: word, AreKeys: c.onKey}
	for _, n := range slices.Concat(starting, containing)[:min(len(starting)+len(containing), maxCompletions)] {
		item := Completion{Label: n.text, Detail: document.Shorten(n.detail, 120), Text: n.text}
		if c.onKey && !c.hasColon {
			item.Text += ": "
		} else if inYAML && strings.HasSuffix(b.text[:word.Start], ":") {
			item.Text = " " + item.Text
		}
		found.Items = append(found.Items, item)
	}
	return found
}

// draftWithout reads a mission that has errors without what is typed at a cursor, for its unsaved subtasks and its
// language.
func (b *Buffer) draftWithout(c cursor, offset int) {
	if b.file != nil {
		return
	}
	l := b.line(b.lineAt(offset))
	cut := Span{l.value, l.End}
	if c.onKey {
		cut.Start = l.content
	}
	if f := b.parseMission(b.text[:cut.Start] + b.text[cut.End:]); f != nil {
		b.draft = f
	}
}

// withoutSiblings leaves out the keys that the map has already.
func (b *Buffer) withoutSiblings(keys []name, c cursor, offset int) []name {
	vocabulary := b.grammar.Keys[c.path]
	siblings := b.siblings(b.lineAt(offset))
	return slices.DeleteFunc(keys, func(key name) bool {
		return slices.ContainsFunc(siblings, func(other string) bool {
			return vocabulary.Lookup(other) == vocabulary.Lookup(key.text)
		})
	})
}

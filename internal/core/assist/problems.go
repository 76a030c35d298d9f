package assist

import (
	"strings"

	"control-mision/internal/base/document"
)

// A Problem is a diagnostic with the text that it is about.
type Problem struct {
	document.Diagnostic
	Span Span
	// Text is the message and its remedy, in the workspace's language.
	Text string
}

// Problems lists what the reconciler would report if the buffer were saved.
func (b *Buffer) Problems() []Problem {
	problems := make([]Problem, len(b.Diagnostics))
	for i, d := range b.Diagnostics {
		problems[i] = Problem{d, b.spanOf(d), strings.TrimSpace(b.say(d.Message) + "\n" + b.say(d.Hint))}
	}
	return problems
}

// spanOf widens a diagnostic's position to the word that its message cites, or else to the rest of its line.
func (b *Buffer) spanOf(d document.Diagnostic) Span {
	start := b.offsetOf(document.Position{Line: d.Line, Column: d.Column})
	rest := b.text[start:b.lines[b.lineAt(start)].End]
	if c, ok := b.cursorAt(start); ok {
		words := []Span{c.word}
		if c.onKey {
			words = append(words, b.values(start)...)
		}
		message := d.Message.String()
		for _, word := range words {
			if cites(message, b.textOf(word)) {
				return word
			}
		}
	}
	return Span{start, start + len(strings.TrimRight(rest, " \t"))}
}

// cites reports whether a message quotes a word of the file. It quotes a subtask after its mission's id.
func cites(message, word string) bool {
	quoted := document.Quote(word)
	return word != "" && (strings.Contains(message, quoted) || strings.Contains(message, "/"+quoted[1:]))
}

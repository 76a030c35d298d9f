// Package assist answers an editor's questions about a file that is being typed: what is wrong with it, what may be
// typed next, what a word stands for, and what can be done there. It knows no protocol, and writes nothing.
package assist

import (
	"context"
	"unicode/utf8"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A Span is a stretch of a buffer's text, in bytes. It does not include End.
type Span struct{ Start, End int }

func (s Span) touches(other Span) bool { return s.Start <= other.End && other.Start <= s.End }

// A Buffer is one version of a file's text in an editor. It is not safe for concurrent use.
type Buffer struct {
	*state.Buffer
	text  string
	lines []line
	// yaml is the part of the text that has keys.
	yaml    Span
	grammar grammar
	// file is nil unless the text is that of a mission, and can be read.
	file *mission.File
	// draft is file or, failing that, the nearest version that can be read. It may be nil.
	draft *mission.File
}

// Handles reports whether a path in a workspace is that of a file with which this package helps.
func Handles(file string) bool {
	return workspace.IsManaged(file) && workspace.KindOf(file) != workspace.Conflicts
}

// Open judges a text in a view that was read with the library. The file must be one that Handles takes.
func Open(ctx context.Context, s *state.View, file, text string) (*Buffer, error) {
	judged, err := s.WithBuffer(ctx, file, []byte(text))
	if err != nil {
		return nil, err
	}
	b := &Buffer{Buffer: judged, text: text, lines: splitLines(text), grammar: grammarOf(workspace.KindOf(file))}
	b.yaml = b.findYAML()
	b.file = b.parseMission(text)
	b.draft = b.file
	if b.file == nil && b.Item != nil {
		b.draft = b.Item.Previous
	}
	return b, nil
}

// parseMission returns nil for another kind of file, and for a text with errors.
func (b *Buffer) parseMission(text string) *mission.File {
	if b.Item == nil {
		return nil
	}
	f, _ := workspace.ParseMission(b.Path, []byte(text), b.View.Config.Calendar)
	if f != nil {
		f.DefaultLanguage(b.View.Config.Language)
	}
	return f
}

// say renders a message in the workspace's language.
func (b *Buffer) say(text i18n.Text) string { return text.In(b.View.Config.Language) }

func (b *Buffer) textOf(s Span) string { return b.text[s.Start:s.End] }

// offsetOf finds a diagnostic's position in the text. One that is past the end of its line is at that end.
func (b *Buffer) offsetOf(p document.Position) int {
	l := b.lines[min(max(p.Line, 1), len(b.lines))-1]
	offset := l.Start
	for column := 1; column < p.Column && offset < l.End; column++ {
		_, size := utf8.DecodeRuneInString(b.text[offset:])
		offset += size
	}
	return offset
}

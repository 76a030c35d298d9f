package lsp

import (
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"

	"control-mision/internal/core/assist"
)

// A text converts between offsets in bytes and the protocol's positions, whose columns count UTF-16 code units.
type text string

// newText makes a line feed of each lone carriage return, which ends a line too. No position moves.
func newText(typed string) text {
	parts := strings.Split(typed, "\r\n")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "\r", "\n")
	}
	return text(strings.Join(parts, "\r\n"))
}

// offset takes a position past the end of its line, or of the text, for that end.
func (t text) offset(p protocol.Position) int {
	start := 0
	for range p.Line {
		length := strings.IndexByte(string(t[start:]), '\n')
		if length < 0 {
			return len(t)
		}
		start += length + 1
	}
	column := uint32(0)
	for i, r := range t[start:] {
		if column >= p.Character || r == '\n' || r == '\r' {
			return start + i
		}
		column += uint32(utf16.RuneLen(r))
	}
	return len(t)
}

func (t text) position(offset int) protocol.Position {
	before := string(t[:offset])
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return protocol.Position{Line: uint32(strings.Count(before, "\n")), Character: uint32(len(utf16.Encode([]rune(line))))}
}

func (t text) span(r protocol.Range) assist.Span {
	start := t.offset(r.Start)
	return assist.Span{Start: start, End: max(start, t.offset(r.End))}
}

func (t text) rangeOf(s assist.Span) protocol.Range {
	return protocol.Range{Start: t.position(s.Start), End: t.position(s.End)}
}

package document

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
)

// A LineKind says what a line of markdown is.
type LineKind uint8

// The kinds of line. Code and HTML are literal.
const (
	TextLine LineKind = iota
	BlankLine
	LiteralLine
	HeadingLine
	ItemLine
)

// A Line is one line of markdown.
type Line struct {
	Kind LineKind
	// Raw is the line without its end, and Start is its offset in the body.
	Raw   string
	Start int
	// Text is what follows the indentation, the heading's signs, the bullet and the box.
	Text string
	// Indent is in columns, and Level is a heading's.
	Indent, Level int
	// Ordered is set for an item that has a number for a bullet.
	Ordered bool
	// Box is nil unless the line is an item of a task list.
	Box *Box
}

// A Box is the brackets of an item of a task list.
type Box struct {
	// Mark is what stands between the brackets, and Start is its offset in the body.
	Mark  string
	Start int
	// Starred is set for "[ ]*".
	Starred bool
}

// Ticked reports whether the box is "[x]".
func (b Box) Ticked() bool { return strings.EqualFold(trim(b.Mark), "x") }

// Lines classifies each line of a body. The markdown parser finds the headings and the code. Items are found by their
// bullets, so that one which is indented too far or too little still counts.
func Lines(body string) []Line {
	lines := make([]Line, 0, strings.Count(body, "\n")+1)
	start := 0
	for raw := range strings.Lines(body) {
		lines = append(lines, readLine(strings.TrimRight(raw, "\r\n"), start))
		start += len(raw)
	}
	root, source := blocks(body, MaxSize)
	// blocks may shorten a line but never drops one, so places carry over by line.
	var ends []int
	for i, c := range source {
		if c == '\n' {
			ends = append(ends, i)
		}
	}
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor gives no error
		heading, isHeading := n.(*ast.Heading)
		isHeading = isHeading && n.Parent() == root
		if !entering || !isHeading && !n.IsRaw() {
			return ast.WalkContinue, nil
		}
		for i := range n.Lines().Len() {
			at, _ := slices.BinarySearch(ends, n.Lines().At(i).Start)
			line := &lines[min(at, len(lines)-1)]
			line.Kind = LiteralLine
			line.Box = nil
			if isHeading && i == 0 {
				line.Kind, line.Level, line.Text = HeadingLine, heading.Level, blockText(n, source)
			}
		}
		return ast.WalkContinue, nil
	})
	return lines
}

const tabWidth = 4

func readLine(raw string, start int) Line {
	rest := strings.TrimLeftFunc(raw, isBlank)
	line := Line{Raw: raw, Start: start, Text: trim(rest)}
	for _, r := range raw[:len(raw)-len(rest)] {
		line.Indent++
		if r == '\t' {
			line.Indent += tabWidth - 1 - (line.Indent-1)%tabWidth
		}
	}
	if rest == "" {
		line.Kind = BlankLine
		return line
	}
	rest, ordered, isItem := cutBullet(rest)
	if !isItem {
		return line
	}
	line.Kind, line.Ordered, line.Text = ItemLine, ordered, trim(rest)
	if box, text := cutBox(rest); text != "" {
		box.Start = start + len(raw) - len(rest) + len("[")
		line.Box, line.Text = &box, text
	}
	return line
}

// cutBullet returns what follows "- " or "1. ".
func cutBullet(text string) (rest string, ordered, ok bool) {
	rest = strings.TrimLeft(text, "0123456789")
	ordered = rest != text
	signs := "-*+"
	if ordered {
		signs = ".)"
	}
	if rest == "" || !strings.Contains(signs, rest[:1]) {
		return "", false, false
	}
	content := strings.TrimLeftFunc(rest[1:], isBlank)
	return content, ordered, content != rest[1:] || content == ""
}

// cutBox reads a box, and the text after it. There is no text if the brackets are a link or a reference, such as "[1]".
func cutBox(item string) (box Box, text string) {
	inside, opened := strings.CutPrefix(item, "[")
	mark, rest, closed := strings.Cut(inside, "]")
	sign := strings.TrimSuffix(trim(mark), "\ufe0f")
	if !opened || !closed || utf8.RuneCountInString(sign) > 1 || strings.ContainsFunc(sign, unicode.IsDigit) {
		return box, ""
	}
	box.Mark = mark
	// The star of "[ ]*" stands alone, unlike that of emphasis.
	if after, starred := strings.CutPrefix(strings.TrimPrefix(rest, `\`), "*"); starred && startsBlank(after) {
		box.Starred = true
		rest = after
	}
	usual := sign == "" || box.Ticked()
	if !startsBlank(rest) && (!usual || strings.IndexAny(rest, "([:") == 0) {
		return box, ""
	}
	return box, trim(rest)
}

// Mended reads a line that is nearly an item with a box, such as "-[ ] a" or "[x] a", as that item.
func (l Line) Mended() (item Line, ok bool) {
	if l.Kind != TextLine {
		return l, false
	}
	content := strings.TrimLeftFunc(l.Raw, isBlank)
	afterNumber := strings.TrimLeft(content, "0123456789")
	rest := strings.TrimLeftFunc(strings.TrimLeft(afterNumber, "-*+.)•–—"), isBlank)
	box, text := cutBox(rest)
	usual := box.Ticked() || slices.Contains([]string{"", "-"}, trim(box.Mark))
	// Prose may start with "[]string" or "**[x]**".
	if text == "" || !usual || !startsBlank(rest[len("[]")+len(box.Mark):]) && !box.Starred {
		return l, false
	}
	box.Start = l.Start + len(l.Raw) - len(rest) + len("[")
	l.Kind, l.Ordered, l.Text, l.Box = ItemLine, afterNumber != content, text, &box
	return l, true
}

func startsBlank(text string) bool { return strings.TrimLeftFunc(text, isBlank) != text }

// Boxes lists the lines of a body that have a box. Those in code or quotes do not count.
func Boxes(body string) []Line {
	if !strings.Contains(body, "]") {
		return nil
	}
	return slices.DeleteFunc(Lines(body), func(line Line) bool { return line.Box == nil })
}

// An Edit replaces the text Old, at the offset Start, with New.
type Edit struct {
	Start    int
	Old, New string
}

// Remark returns the edit that puts another mark in the box.
func (b Box) Remark(mark string) Edit { return Edit{b.Start, b.Mark, mark} }

// Apply makes some edits, which must not overlap, to a text.
func Apply(text string, edits []Edit) string {
	splices := make([]splice, len(edits))
	for i, edit := range edits {
		splices[i] = splice{edit.Start, edit.Start + len(edit.Old), edit.New}
	}
	return apply(text, splices)
}

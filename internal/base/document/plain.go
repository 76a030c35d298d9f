package document

import (
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
)

// PlainLines returns the lines of prose in some markdown, without their margins. It leaves out code, quotations and HTML,
// and a line that starts inside a code span.
func PlainLines(body string) (lines []string) {
	root, source := blocks(body, maxOutline)
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the function returns no error
		switch n.Kind() {
		case ast.KindBlockquote:
			return ast.WalkSkipChildren, nil
		case ast.KindParagraph, ast.KindTextBlock:
			if entering {
				lines = append(lines, linesOutsideSpans(n, source)...)
			}
		}
		return ast.WalkContinue, nil
	})
	return lines
}

// linesOutsideSpans also drops the lines of an HTML comment that opens within the paragraph.
func linesOutsideSpans(paragraph ast.Node, source []byte) (lines []string) {
	inSpan, inComment := false, false
	for i := range paragraph.Lines().Len() {
		segment := paragraph.Lines().At(i)
		line := strings.TrimSpace(string(segment.Value(source)))
		if !inSpan && !inComment && !strings.HasPrefix(line, "`") {
			lines = append(lines, line)
		}
		inSpan = inSpan != (len(backticks().FindAllString(line, -1))%2 == 1)
		if opens, closes := strings.LastIndex(line, "<!--"), strings.LastIndex(line, "-->"); opens != closes {
			inComment = opens > closes
		}
	}
	return lines
}

var backticks = Pattern("`+")

// Wrap breaks each line that is longer than a width between its words. The other lines stay as they are.
func Wrap(text string, width int) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) <= width {
			lines = append(lines, line)
		} else {
			lines = append(lines, breakLine(line, width)...)
		}
	}
	return strings.Join(lines, "\n")
}

func breakLine(line string, width int) (lines []string) {
	for word := range strings.FieldsSeq(line) {
		last := len(lines) - 1
		if last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

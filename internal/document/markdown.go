package document

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// maxOutline bounds the markdown that is read for its structure.
const maxOutline = 256 << 10

// blocks parses the block structure only: inline markup stays as typed.
func blocks(body string) (ast.Node, []byte) {
	var source []byte
	for line := range strings.Lines(body) {
		// Each level of nesting costs the parser a pass over the line.
		if margin := len(line) - len(strings.TrimLeft(line, " \t>-*+.0123456789")); margin > 8*MaxDepth {
			line = line[margin:]
		}
		if source = append(source, line...); len(source) > maxOutline {
			break
		}
	}
	structure := goldmark.WithParser(parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)))
	return goldmark.New(structure).Parser().Parse(text.NewReader(source)), source
}

func blockText(n ast.Node, source []byte) string {
	var words []string
	for i := range n.Lines().Len() {
		line := n.Lines().At(i)
		words = append(words, strings.Fields(string(line.Value(source)))...)
	}
	return strings.Join(words, " ")
}

// FirstParagraph returns the first paragraph that is not inside a list or a quote, on one line.
func FirstParagraph(body string) string {
	if trim(body) == "" {
		return ""
	}
	root, source := blocks(body[:min(len(body), 16<<10)])
	for n := root.FirstChild(); n != nil; n = n.NextSibling() {
		if n.Kind() == ast.KindParagraph {
			return strings.ToValidUTF8(blockText(n, source), "")
		}
	}
	return ""
}

// A Checkbox is an item of a markdown task list.
type Checkbox struct {
	Text    string
	Checked bool
}

// Checklist returns the "- [ ]" items of the body, nested ones included. Those in code or quotes do not count.
func Checklist(body string) []Checkbox {
	if !strings.Contains(body, "]") {
		return nil
	}
	var boxes []Checkbox
	root, source := blocks(body)
	var walk func(ast.Node)
	walk = func(n ast.Node) {
		if first := n.FirstChild(); n.Kind() == ast.KindListItem && first != nil &&
			(first.Kind() == ast.KindTextBlock || first.Kind() == ast.KindParagraph) {
			if box, ok := CutCheckbox(blockText(first, source)); ok {
				boxes = append(boxes, box)
			}
		}
		for child := n.FirstChild(); child != nil && n.Kind() != ast.KindBlockquote; child = child.NextSibling() {
			walk(child)
		}
	}
	walk(root)
	return boxes
}

// CutCheckbox reads "[ ] text" or "[x] text".
func CutCheckbox(item string) (Checkbox, bool) {
	for _, box := range []string{"[ ] ", "[] ", "[x] ", "[X] "} {
		if rest, ok := strings.CutPrefix(item, box); ok && trim(rest) != "" {
			return Checkbox{trim(rest), strings.ContainsAny(box, "xX")}, true
		}
	}
	return Checkbox{}, false
}

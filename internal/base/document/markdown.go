package document

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// maxOutline bounds the markdown that is read for its structure.
const maxOutline = 256 << 10

// blocks parses the block structure only: inline markup stays as typed.
func blocks(body string, limit int) (ast.Node, []byte) {
	source := make([]byte, 0, min(len(body), limit))
	for line := range strings.Lines(body) {
		// Each level of nesting costs the parser a pass over the line.
		if margin := len(line) - len(strings.TrimLeft(line, " \t>-*+.0123456789")); margin > 8*MaxDepth {
			line = line[margin:]
		}
		source = append(source, line...)
		if len(source) > limit {
			break
		}
	}
	return blockParser().Parse(text.NewReader(source)), source
}

var blockParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
})

func blockText(n ast.Node, source []byte) string {
	var words []string
	for i := range n.Lines().Len() {
		line := n.Lines().At(i)
		words = append(words, strings.Fields(string(line.Value(source)))...)
	}
	return strings.Join(words, " ")
}

// FirstParagraph returns the first paragraph that is not a table or inside a list or a quote, on one line.
func FirstParagraph(body string) string {
	if trim(body) == "" {
		return ""
	}
	root, source := blocks(body[:min(len(body), 16<<10)], maxOutline)
	for n := root.FirstChild(); n != nil; n = n.NextSibling() {
		if n.Kind() != ast.KindParagraph {
			continue
		}
		if paragraph := blockText(n, source); !strings.HasPrefix(paragraph, "|") {
			return strings.ToValidUTF8(paragraph, "")
		}
	}
	return ""
}

// A Checkbox is an item of a markdown task list.
type Checkbox struct {
	Text    string
	Checked bool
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

// A Section is a heading with all that follows it, up to the next heading of its level or a higher one.
type Section struct {
	Title string
	Level int
	// Text starts with the heading.
	Text string
}

// Sections lists the sections of the body in order. A "#" in code, a list or a quote starts none.
func Sections(body string) []Section {
	root, source := blocks(body, MaxSize)
	var sections []Section
	var starts, open []int
	// blocks may shorten a line but never drops one, so places carry over by line.
	parsed, offset := 0, 0
	for n := root.FirstChild(); n != nil; n = n.NextSibling() {
		heading, ok := n.(*ast.Heading)
		if !ok || n.Lines().Len() == 0 {
			continue
		}
		at := n.Lines().At(0).Start
		for range bytes.Count(source[parsed:at], []byte("\n")) {
			offset = nextLine(body, offset)
		}
		parsed = at
		open = slices.DeleteFunc(open, func(i int) bool {
			if sections[i].Level >= heading.Level {
				sections[i].Text = body[starts[i]:offset]
			}
			return sections[i].Level >= heading.Level
		})
		open, starts = append(open, len(sections)), append(starts, offset)
		sections = append(sections, Section{blockText(n, source), heading.Level, body[offset:]})
	}
	return sections
}

// StripFrontmatter returns a text without its frontmatter, if it starts with one.
func StripFrontmatter(text string) string {
	if strings.HasPrefix(text, "---") {
		if d := (&Document{text: text}); d.split() == nil {
			return d.Body
		}
	}
	return text
}

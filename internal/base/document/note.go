package document

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// ParseNote is Parse for a kind of file that may also be a plain note: markdown that starts with a title, and has no
// frontmatter. Its Root is then empty, and the first Rewrite puts a frontmatter above the text.
func ParseNote(data []byte, keys ...*Vocabulary) (*Document, Diagnostics) {
	d, problems := Parse(data, keys...)
	if d != nil && d.hasKnownKey() || len(data) > MaxSize {
		return d, problems
	}
	// What was taken for a frontmatter may be the text between two of a note's horizontal rules.
	text, charset, undecoded := decode(data)
	if undecoded != nil || conflictMarker(text) >= 0 || Title(text) == "" || startsWithKeys(text, keys) {
		return d, problems
	}
	return &Document{Root: &Node{Kind: Map, Position: Top}, Body: text, text: text, charset: charset, keys: keys}, nil
}

func (d *Document) hasKnownKey() bool {
	return slices.ContainsFunc(d.Root.Fields, func(f Field) bool { return d.keys.knows(f.Key) })
}

// Title returns the heading with which some markdown starts, or "".
func Title(body string) string {
	root, source := blocks(body[:min(len(body), 16<<10)], maxOutline)
	first := root.FirstChild()
	for first != nil && first.Kind() == ast.KindHTMLBlock { // a comment, or a centred logo
		first = first.NextSibling()
	}
	if first == nil || first.Kind() != ast.KindHeading {
		return ""
	}
	return strings.ToValidUTF8(blockText(first, source), "")
}

// startsWithKeys reports whether the top of a text is meant as frontmatter, however broken. A known key counts if it is
// next to a "---", or if it is in lower case and has a value. "Tasks:" above a list is only prose.
func startsWithKeys(text string, keys vocabularies) bool {
	isKey := func(line string) bool {
		key, _, _ := strings.Cut(line, ":")
		return keyLine().MatchString(line) && keys.knows(key)
	}
	previous, seen := "", 0
	for line := range strings.Lines(text) {
		line = trim(line)
		key, value, _ := strings.Cut(line, ":")
		switch {
		case seen > 2*maxPreamble, strings.HasPrefix(line, "```"):
			return false
		case isKey(line) && (previous == "---" || key == strings.ToLower(key) && value != ""):
			return true
		case line == "---" && isKey(previous):
			return true
		case line != "":
			seen++
		}
		previous = line
	}
	return false
}

// withFrontmatter returns a plain note with an empty frontmatter above its text, and any other document as it is.
func (d *Document) withFrontmatter() *Document {
	if d.plain || d.from > 0 {
		return d
	}
	delimiter := joinLines([]string{"---\n"}, d.text)
	framed := *d
	framed.text = delimiter + delimiter + d.text
	framed.from = len(delimiter)
	framed.to = len(delimiter)
	return &framed
}

package document

import (
	"cmp"
	"strings"
)

// Flow makes a map that is written in brackets, on one line.
func Flow(fields ...Field) *Node { return &Node{Kind: Map, Fields: fields, inline: true} }

// NewYAML writes a file that is YAML alone.
func NewYAML(root *Node) []byte {
	return []byte(strings.Join(style{}.lines(root), "\n") + "\n")
}

// WithBody returns the file with other markdown, in its own encoding and with its own line ends.
func (d *Document) WithBody(body string) ([]byte, error) {
	head := strings.TrimSuffix(d.text, d.Body)
	if head != "" && !strings.HasSuffix(head, "\n") {
		body = "\n" + body
	}
	if strings.Contains(cmp.Or(head, d.text), "\r\n") {
		body = strings.ReplaceAll(strings.ReplaceAll(body, "\r\n", "\n"), "\n", "\r\n")
	}
	return d.charset.encode(head + body)
}

// EditBody returns the document with an edited copy of its markdown, in which no line end is changed.
func (d *Document) EditBody(body string) (*Document, error) {
	if body == d.Body {
		return d, nil
	}
	edited := *d
	edited.text = strings.TrimSuffix(d.text, d.Body) + body
	edited.Body = body
	if _, err := d.charset.encode(body); err != nil {
		return nil, ErrUneditable
	}
	return &edited, nil
}

// BodyLine is the number, in the file, of the markdown's first line.
func (d *Document) BodyLine() int { return strings.Count(d.text[:len(d.text)-len(d.Body)], "\n") + 1 }

// Frontmatter returns the text above the frontmatter, and the frontmatter as strict YAML.
func (d *Document) Frontmatter() (above, yaml string) {
	strict := apply(d.text[:d.to], d.repairs)
	return d.text[:lineStart(d.text, max(d.from-1, 0))], strict[d.from:]
}

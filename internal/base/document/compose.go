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

// Frontmatter returns the text above the frontmatter, and the frontmatter as strict YAML.
func (d *Document) Frontmatter() (above, yaml string) {
	strict := apply(d.text[:d.to], d.repairs)
	return d.text[:lineStart(d.text, max(d.from-1, 0))], strict[d.from:]
}

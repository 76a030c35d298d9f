// Package document reads frontmatter as people write it, with the position of
// every value, and edits it without touching any other byte. Every kind of file
// in a workspace goes through this one reader.
package document

import (
	"slices"
	"strings"

	"github.com/adrg/frontmatter"

	"control-mision/internal/base/i18n"
)

// The limits on one file.
const (
	MaxSize   = 1 << 20
	MaxDepth  = 32
	MaxValues = 100_000 // after aliases are expanded
)

// A Document is a markdown file with frontmatter, or a plain YAML file.
type Document struct {
	// Root is always a map. Clone it before changing it.
	Root *Node
	// Body is the markdown after the frontmatter.
	Body string

	text     string
	charset  charset
	from, to int // the YAML within text
	repairs  []splice
	plain    bool
	keys     vocabularies
}

// Parse reads a markdown file with frontmatter. The document is nil if there is
// an error. The vocabularies say which keys hold prose.
func Parse(data []byte, keys ...*Vocabulary) (*Document, Diagnostics) {
	return parse(data, false, keys)
}

// ParseYAML reads a file that is YAML alone.
func ParseYAML(data []byte, keys ...*Vocabulary) (*Document, Diagnostics) {
	return parse(data, true, keys)
}

// TooLarge is the error for a file of more than MaxSize bytes.
func TooLarge() Diagnostic {
	return Top.Error("too-large", "the file is larger than the limit of 1 MiB",
		"move long text to another file, and link to it")
}

func parse(data []byte, plain bool, keys vocabularies) (*Document, Diagnostics) {
	if len(data) > MaxSize {
		return nil, Diagnostics{TooLarge()}
	}
	text, charset, problems := decode(data)
	if problems != nil {
		return nil, problems
	}
	d := &Document{text: text, charset: charset, to: len(text), plain: plain, keys: keys}
	if at := conflictMarker(text); at >= 0 {
		return nil, d.fail(at, "conflict-markers", "the file has git conflict markers",
			"keep the lines you want, and delete the <<<<<<<, ======= and >>>>>>> lines")
	}
	if plain && strings.HasPrefix(trim(text), "```") {
		return nil, d.fail(strings.Index(text, "```"), "syntax", "the YAML is inside a markdown code fence",
			"delete the two lines that start with ```")
	}
	if !plain {
		problems = d.split()
		if problems != nil {
			return nil, problems
		}
	}
	problems = d.read()
	if problems.Failed() {
		return nil, problems
	}
	return d, problems
}

func (d *Document) fail(offset int, code Code, message, hint i18n.Text) Diagnostics {
	return Diagnostics{positionIn(d.text, offset).Error(code, message, hint)}
}

// conflictMarker finds the start of a conflict. One that a code fence quotes does not count.
func conflictMarker(text string) int {
	if !strings.Contains(text, "<<<<<<<") && !strings.Contains(text, ">>>>>>>") {
		return -1
	}
	offset, fenced := 0, false
	for line := range strings.Lines(text) {
		marker, _, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		switch {
		case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
			fenced = !fenced
		case !fenced && (marker == "<<<<<<<" || marker == ">>>>>>>"):
			return offset
		}
		offset += len(line)
	}
	return -1
}

// maxPreamble is how many lines of text may stand above the frontmatter.
const maxPreamble = 5

var keyLine = Pattern(`^[\pL_][\pL\pM\d_ -]*:`)

// split finds the frontmatter and the body.
func (d *Document) split() Diagnostics {
	open, problems := d.opening()
	if problems != nil {
		return problems
	}
	d.from = nextLine(d.text, open)
	// The YAML is read later, with its positions.
	format := frontmatter.NewFormat("---", "---", func(matter []byte, _ any) error {
		d.to = d.from + len(matter)
		return nil
	})
	source := "---\n" + withYAMLDelimiters(d.text[d.from:])
	if _, err := frontmatter.MustParse(strings.NewReader(source), nil, format); err != nil {
		return d.fail(open, "not-closed", "the frontmatter is not closed",
			`add a line with only "---", not indented, after the last key`)
	}
	d.Body = d.text[nextLine(d.text, d.to):]
	return nil
}

// withYAMLDelimiters rewrites the two kinds of line on which the library and YAML disagree. In YAML, "..." also ends
// the keys, and an indented "---" is only text. No offset before the closing line moves.
func withYAMLDelimiters(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		switch {
		case slices.Contains([]string{"---", "..."}, strings.TrimRightFunc(line, isBlank)):
			line = "---\n"
		case trim(line) == "---":
			line = strings.Replace(line, "---", "===", 1)
		}
		out.WriteString(line)
	}
	return out.String()
}

func (d *Document) opening() (int, Diagnostics) {
	if trim(d.text) == "" {
		return 0, d.fail(0, "empty", "the file is empty", `start it with its keys between two lines with only "---"`)
	}
	offset, above := 0, 0
	for line := range strings.Lines(d.text) {
		content := trim(line)
		key, _, _ := strings.Cut(content, ":")
		switch {
		case content == "---":
			return offset, nil
		case keyLine().MatchString(content) && d.keys.knows(key):
			return 0, d.fail(offset, "not-opened", i18n.Textf("%s stands outside any frontmatter", Quote(key)),
				`put the keys between two lines with only "---" (three plain hyphens)`)
		case content != "":
			above++
		}
		if above > maxPreamble {
			break
		}
		offset += len(line)
	}
	return 0, d.fail(0, "no-frontmatter", "the file has no frontmatter",
		`start it with its keys between two lines with only "---"`)
}

// Strict returns the file with all that was read leniently written as strict YAML.
func (d *Document) Strict() ([]byte, error) {
	return d.charset.encode(apply(d.text, d.repairs))
}

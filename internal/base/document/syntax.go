package document

import (
	"errors"
	"io"
	"sort"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"control-mision/internal/base/i18n"
)

// read parses the YAML. Tabs have no width in YAML, so the usual ones are tried,
// and must agree.
func (d *Document) read() Diagnostics {
	m := d.repair(2)
	d.Root, d.repairs = d.build(m), m.repairs
	problems := m.problems
	if !m.tabs || len(problems) > 0 && problems[len(problems)-1].Code == "limit" {
		return problems
	}
	for _, width := range []int{4, 8} {
		other := d.repair(width)
		root := d.build(other)
		switch {
		case root == nil:
		case d.Root == nil:
			d.Root, d.repairs, problems = root, other.repairs, other.problems
		case !Equal(root, d.Root):
			return d.fail(d.from+strings.IndexByte(d.text[d.from:], '\t'), "indentation",
				"tabs and spaces are mixed so that the nesting is ambiguous", "indent with spaces only")
		}
	}
	return problems
}

// build parses the repaired text. It returns nil after adding an error to m.
func (d *Document) build(m *repairer) *Node {
	if m.failed {
		return nil
	}
	strict := apply(m.text, m.repairs)
	tree, err := decodeYAML(strict[d.from:])
	if err != nil {
		m.problems = append(m.problems, d.explain(strict[d.from:], err))
		return nil
	}
	b := newBuilder(d, strict, m.repairs)
	root := b.root(tree)
	m.problems = append(m.problems, b.problems...)
	if len(b.problems) > 0 {
		return nil
	}
	return root
}

var errSecondDocument = errors.New("there is more than one YAML document")

func decodeYAML(text string) (*yaml.Node, error) {
	var tree, more yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The decoder stops without a word where a document seems to end.
	if err := decoder.Decode(&more); err == nil && more.Content[0].ShortTag() != "!!null" {
		return nil, errSecondDocument
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return tree.Content[0], nil
}

var yamlError = Pattern(`^(?:yaml: )?(?:line (\d+): )?(.*)`)

// explain turns the parser's error into one at the faulty line. The parser
// often names the line where the enclosing block began, so the line is found as
// the end of the shortest beginning of the text that fails in the same way.
func (d *Document) explain(strict string, err error) Diagnostic {
	parts := yamlError().FindStringSubmatch(err.Error())
	cause := parts[2]
	line, _ := strconv.Atoi(parts[1])
	lines := strings.SplitAfter(strict, "\n")
	if len(strict) < 64<<10 {
		line = 1 + sort.Search(len(lines), func(n int) bool {
			_, err := decodeYAML(strings.Join(lines[:n+1], ""))
			return err != nil && strings.HasSuffix(err.Error(), cause)
		})
	}
	offset := d.from
	for ; line > 1 && nextLine(d.text, offset) < d.to; line-- {
		offset = nextLine(d.text, offset)
	}
	typed := d.text[offset:lineEnd(d.text, offset)]
	offset += len(typed) - len(strings.TrimLeftFunc(typed, isBlank))
	at := positionIn(d.text, offset)

	problem := i18n.Raw(cause)
	hint := i18n.Text("put text with special signs in double quotes, and indent with spaces")
	switch {
	case strings.Contains(cause, "exceeded max depth"):
		return tooDeep(at)
	case strings.Contains(cause, "could not find expected ':'"):
		problem = i18n.Textf(`%s is not of the form "key: value"`, Quote(typed))
		hint = "add the colon, or indent the line if it continues the one above"
		if !d.plain {
			hint = i18n.Textf(`%s; if the text starts here, close the frontmatter above it with "---"`, hint)
		}
	case strings.Contains(cause, "mapping values are not allowed"), strings.Contains(cause, "did not find expected key"),
		strings.Contains(cause, "'-' indicator"), strings.Contains(cause, "<document start>"):
		problem = i18n.Textf("%s does not line up with the lines above it", Quote(typed))
		hint = `indent it like its neighbours, and check that the line above is "key: value"`
	case strings.Contains(cause, "unknown anchor"):
		hint = "define the anchor with & above this line, or put the text in double quotes"
	}
	return at.Error("syntax", i18n.Textf("invalid YAML: %s", problem), hint)
}

func tooDeep(at Position) Diagnostic {
	return at.Error("limit", i18n.Textf("values are nested past the limit of %d levels", MaxDepth), "flatten them")
}

func tooManyValues(at Position) Diagnostic {
	return at.Error("limit", i18n.Textf("the frontmatter is past the limit of %d values, with aliases expanded",
		MaxValues), "split the file, or use fewer aliases")
}

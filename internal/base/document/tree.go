package document

import (
	"sort"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"control-mision/internal/base/i18n"
)

// A builder turns the parser's nodes into ours, and finds where each starts and
// ends. It works in the strict text, and stores offsets in the typed one.
type builder struct {
	strict  string
	lines   []int // where each line of the YAML starts
	repairs []splice
	shifted []int // where each repair ends in the strict text
	typed   locator
	// The last place asked for: a long line in brackets is not read again for every value.
	line, column, offset int

	anchors  map[*yaml.Node]*Node
	values   int
	expanded int // bytes of text that aliases repeat
	problems Diagnostics
}

func newBuilder(d *Document, strict string, repairs []splice) *builder {
	b := &builder{strict: strict, repairs: repairs, typed: locator{text: d.text}, anchors: map[*yaml.Node]*Node{}}
	for at := d.from; at < len(strict); at = nextLine(strict, at) {
		b.lines = append(b.lines, at)
	}
	b.lines = append(b.lines, len(strict))
	shift := 0
	for _, r := range repairs {
		shift += len(r.text) - (r.end - r.start)
		b.shifted = append(b.shifted, r.end+shift)
	}
	return b
}

// original maps an offset in the strict text to the typed text.
func (b *builder) original(offset int) int {
	i := sort.SearchInts(b.shifted, offset+1)
	if i > 0 {
		offset += b.repairs[i-1].end - b.shifted[i-1]
	}
	if i < len(b.repairs) {
		offset = min(offset, b.repairs[i].start)
	}
	return offset
}

func (b *builder) position(offset int) Position { return b.typed.at(b.original(offset)) }

func (b *builder) find(y *yaml.Node) int {
	if y.Line != b.line || y.Column < b.column {
		b.line, b.column, b.offset = y.Line, 1, b.lines[min(y.Line, len(b.lines))-1]
	}
	for ; b.column < y.Column && b.offset < len(b.strict); b.column++ {
		_, size := utf8.DecodeRuneInString(b.strict[b.offset:])
		b.offset += size
	}
	return b.offset
}

// skip passes over white space, comments and any of the given signs.
func (b *builder) skip(at int, signs string) int {
	for at < len(b.strict) {
		c := b.strict[at]
		switch {
		case c == '#':
			at = nextLine(b.strict, at)
		case c == ' ' || c == '\t' || c == '\r' || c == '\n' || strings.IndexByte(signs, c) >= 0:
			at++
		default:
			return at
		}
	}
	return at
}

func (b *builder) root(y *yaml.Node) *Node {
	if y == nil || y.ShortTag() == "!!null" {
		return &Node{Kind: Map, Position: Top}
	}
	root, _ := b.node(y, 0)
	if root.Kind != Map && b.problems == nil {
		b.problems = Diagnostics{root.Error("syntax", `invalid YAML: expected lines of the form "key: value"`,
			"start each line with a key, a colon and a space")}
	}
	return root
}

// admit counts a value against the limits.
func (b *builder) admit(at Position, depth int) bool {
	b.values++
	switch {
	case len(b.problems) > 0 && b.problems[len(b.problems)-1].Code == "limit":
	case depth > MaxDepth:
		b.problems = append(b.problems, tooDeep(at))
	case b.values > MaxValues || b.expanded > 4*MaxSize:
		b.problems = append(b.problems, tooManyValues(at))
	default:
		return true
	}
	return false
}

// node returns the value, and where it ends in the strict text.
func (b *builder) node(y *yaml.Node, depth int) (*Node, int) {
	start := b.find(y)
	n := &Node{Position: b.position(start)}
	if !b.admit(n.Position, depth) {
		return n, start
	}
	empty := y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
	// An anchor or a tag stays when the value after it is replaced.
	for (y.Anchor != "" || y.Style&yaml.TaggedStyle != 0) && start < len(b.strict) && strings.IndexByte("&!",
		b.strict[start]) >= 0 {
		start += strings.IndexAny(b.strict[start:]+" ", " \t\r\n")
		if empty {
			break
		}
		start = b.skip(start, "")
	}
	end := start
	switch y.Kind {
	case yaml.AliasNode:
		target := b.anchors[y.Alias]
		if target == nil { // it refers to a value that holds it
			b.admit(n.Position, MaxDepth+1)
			return n, start
		}
		n, end = b.expand(target, n.Position, depth), start+1+len(y.Value)
		n.alias = true
	case yaml.ScalarNode:
		end = b.scalar(n, y, start)
	case yaml.SequenceNode:
		end = b.list(n, y, start, depth)
	case yaml.MappingNode:
		end = b.fields(n, y, start, depth)
	}
	if y.Style&yaml.FlowStyle != 0 && start < len(b.strict) && strings.IndexByte("[{", b.strict[start]) >= 0 {
		n.inline, end = true, b.skip(max(end, start+1), ",:")+1
	}
	end = min(end, len(b.strict))
	n.origin, n.start, n.end = n, b.original(start), b.original(end)
	if y.Anchor != "" {
		b.anchors[y] = n
	}
	return n, end
}

func (b *builder) expand(target *Node, at Position, depth int) *Node {
	n := &Node{Kind: target.Kind, Text: target.Text, Position: at, bare: target.bare, inline: target.inline}
	b.expanded += len(n.Text)
	if !b.admit(at, depth) {
		return n
	}
	for _, item := range target.Items {
		n.Items = append(n.Items, b.expand(item, at, depth+1))
	}
	for _, f := range target.Fields {
		n.Fields = append(n.Fields, Field{f.Key, b.expand(f.Value, at, depth+1), at})
	}
	return n
}

func (b *builder) scalar(n *Node, y *yaml.Node, start int) int {
	n.Kind, n.Text = Scalar, y.Value
	switch {
	case y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && start < len(b.strict):
		if typed := b.original(start); typed < len(b.typed.text) && isQuote(b.typed.text[typed]) {
			n.quote = b.typed.text[typed]
		}
		return max(start, skipQuoted(b.strict, start))
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		if strings.Trim(y.Value, " \t\n") == "" {
			return lineEnd(b.strict, start)
		}
		return lineEnd(b.strict, b.match(nextLine(b.strict, start), y.Value))
	}
	n.Text, n.bare = trim(y.Value), true
	if y.ShortTag() == "!!null" {
		n.Kind, n.Text = Null, ""
	}
	return b.match(start, y.Value)
}

// match finds the end of unquoted text: folding changes only its white space.
func (b *builder) match(at int, value string) int {
	const white = " \t\r\n"
	for i := range len(value) {
		if strings.IndexByte(white, value[i]) >= 0 {
			continue
		}
		for at < len(b.strict) && strings.IndexByte(white, b.strict[at]) >= 0 {
			at++
		}
		at++
	}
	return min(at, len(b.strict))
}

func (b *builder) list(n *Node, y *yaml.Node, end, depth int) int {
	n.Kind = List
	for _, child := range y.Content {
		dash := b.skip(end, "")
		var item *Node
		item, end = b.node(child, depth+1)
		item.lead, item.after = item.start, item.start
		if y.Style&yaml.FlowStyle == 0 {
			item.lead = b.original(min(dash+1, len(b.strict)))
			item.lead, item.after = b.dashBefore(item.lead, item.start)
		}
		n.Items = append(n.Items, item)
	}
	return end
}

// dashBefore finds an item's dash in the typed text, where a repaired margin hides its exact offset.
func (b *builder) dashBefore(near, item int) (lead, after int) {
	text := b.typed.text
	start := lineStart(text, near)
	margin := text[start:max(start, min(item, lineEnd(text, start)))]
	if comment := strings.IndexAny(margin, "#&!"); comment >= 0 {
		margin = margin[:comment]
	}
	margin = strings.TrimRightFunc(margin, isBlank)
	_, size := utf8.DecodeLastRuneInString(margin)
	return start + len(margin) - size, start + len(margin)
}

func (b *builder) fields(n *Node, y *yaml.Node, end, depth int) int {
	n.Kind = Map
	seen := make(map[string]int, len(y.Content)/2)
	var merged []*Node
	for i := 0; i+1 < len(y.Content); i += 2 {
		lead := b.find(y.Content[i])
		b.values-- // keys do not count
		key, keyEnd := b.node(y.Content[i], depth)
		after := min(b.skip(keyEnd, "")+1, len(b.strict))
		var value *Node
		value, end = b.node(y.Content[i+1], depth+1)
		value.lead, value.after = b.original(lead), b.original(after-1)+1
		first := seen[key.Text]
		switch {
		case y.Content[i].ShortTag() == "!!merge":
			merged = append(append(merged, value), value.Items...)
		case len(b.problems) >= maxWarnings:
		case key.Kind != Scalar && len(b.problems) == 0:
			b.problems = append(b.problems, key.Error("syntax", "invalid YAML: a key must be plain text",
				"put text that has braces or colons in double quotes"))
		case first > 0 && key.Kind == Scalar:
			b.problems = append(b.problems, duplicate(key.Position, key.Text, first))
		default:
			seen[key.Text] = key.Line
			n.Fields = append(n.Fields, Field{key.Text, value, key.Position})
		}
	}
	for _, source := range merged {
		for _, f := range source.Fields {
			if seen[f.Key] == 0 {
				seen[f.Key], f.Value.inherited = f.Line, true
				n.Fields = append(n.Fields, f)
			}
		}
	}
	return end
}

func duplicate(at Position, key string, first int) Diagnostic {
	return at.Error("duplicate-key", i18n.Textf("duplicate key %s: it is also set on line %d", Quote(key), first),
		"keep one of the two lines")
}

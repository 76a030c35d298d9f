package document

import "slices"

// Kind is the shape of a value.
type Kind uint8

// The kinds. Numbers, times and booleans are scalars that keep the text as typed.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// A Node is a value of the frontmatter.
type Node struct {
	Kind   Kind
	Text   string
	Items  []*Node
	Fields []Field
	Position

	bare   bool // written without quotes even if YAML reads it as a number or a time
	inline bool // a collection in brackets
	// origin is the parsed node that this one is, or is a copy of.
	origin *Node
	place
}

// A Field is a key with its value.
type Field struct {
	Key   string
	Value *Node
	Position
}

// A place is where a parsed node stands in the text.
type place struct {
	start, end int
	// lead is the offset of the node's key or dash, and after is just past the colon or dash.
	lead, after int
	quote       byte
	alias       bool // the text is a reference to an anchor
	inherited   bool // the value came through "<<" and has no text of its own
}

// Text makes a string.
func Text(s string) *Node { return &Node{Kind: Scalar, Text: s} }

// Literal makes a number, a time or a boolean.
func Literal(s string) *Node { return &Node{Kind: Scalar, Text: s, bare: true} }

// Texts makes a list of strings, in brackets if they are short.
func Texts(items []string) *Node {
	list, width := &Node{Kind: List}, 0
	for _, item := range items {
		list.Items = append(list.Items, Text(item))
		width += len(item) + 2
	}
	list.inline = width <= 60
	return list
}

// Clone copies the tree. Rewrite recognises the copies, and keeps their text.
func (n *Node) Clone() *Node {
	c := *n
	c.Items, c.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for i, item := range c.Items {
		c.Items[i] = item.Clone()
	}
	for i, field := range c.Fields {
		c.Fields[i].Value = field.Value.Clone()
	}
	return &c
}

// Get returns the value of a key spelled exactly so, or nil.
func (n *Node) Get(key string) *Node {
	if i := n.index(key); i >= 0 {
		return n.Fields[i].Value
	}
	return nil
}

// Set replaces the value of a key, or adds the key at the end. A nil value removes it.
func (n *Node) Set(key string, value *Node) {
	i := n.index(key)
	switch {
	case i >= 0 && value == nil:
		n.Fields = slices.Delete(n.Fields, i, i+1)
	case i >= 0:
		n.Fields[i].Value = value
	case value != nil:
		n.Fields = append(n.Fields, Field{Key: key, Value: value})
	}
}

func (n *Node) index(key string) int {
	return slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key == key })
}

// Empty reports whether the node is missing or has no value.
func (n *Node) Empty() bool { return n == nil || n.Kind == Null }

// Equal compares meaning: the order of keys does not count, and a key with no value is no key.
func Equal(a, b *Node) bool {
	if a.Empty() || b.Empty() {
		return a.Empty() == b.Empty()
	}
	if a.Kind != b.Kind || a.Text != b.Text || !slices.EqualFunc(a.Items, b.Items, Equal) {
		return false
	}
	if a.Kind != Map {
		return true
	}
	others := b.byKey()
	for _, f := range a.Fields {
		if !Equal(f.Value, others[f.Key]) {
			return false
		}
		delete(others, f.Key)
	}
	for _, value := range others {
		if !value.Empty() {
			return false
		}
	}
	return true
}

func (n *Node) byKey() map[string]*Node {
	values := make(map[string]*Node, len(n.Fields))
	for _, f := range n.Fields {
		values[f.Key] = f.Value
	}
	return values
}

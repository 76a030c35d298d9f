package mission

import (
	"strings"

	"control-mision/internal/base/document"
)

// A Piece is the unit in which versions of a file are compared: a value, an item of a list, a comment or a line
// of markdown. Layout and order make no piece.
type Piece struct {
	Subtask SubtaskID
	Key     string
	Text    string
	kind    pieceKind
}

type pieceKind uint8

const (
	// aValue is the only one of its key, and aProse is such a value in a person's own words.
	aValue pieceKind = iota
	aProse
	// aLine is one of many under its key.
	aLine
	// aRecord is a value that the program writes.
	aRecord
	// aSubtask stands for the subtask's being there.
	aSubtask
)

// The keys of the pieces that are not under any.
const (
	bodyKey    = "body"
	commentKey = "comment"
)

func (p Piece) String() string {
	switch {
	case p.kind == aSubtask:
		return "the subtask " + string(p.Subtask)
	case p.Key == bodyKey || p.Key == commentKey:
		return document.Quote(p.Text)
	}
	return Clash{p.Subtask, p.Key}.String() + ": " + document.Quote(p.Text)
}

// slot is the place that a piece takes. Two values of one key take the same.
func (p Piece) slot() Piece {
	if p.kind != aLine {
		p.Text = ""
	}
	return p
}

// Content is the pieces of one version.
type Content struct {
	// pieces are in the order of the file's keys, each once.
	pieces []Piece
	has    map[Piece]bool
}

// Content takes the file apart. A nil file has no pieces.
func (f *File) Content() Content {
	c := Content{has: map[Piece]bool{}}
	if f == nil {
		return c
	}
	nodes := f.nodes()
	addKeys(&c, missionKeys, "", f.Mission, nodes[""])
	for i := range f.Subtasks {
		s := &f.Subtasks[i]
		c.add(Piece{Subtask: s.ID, kind: aSubtask})
		addKeys(&c, subtaskKeys, s.ID, s, nodes[s.ID])
	}
	for _, comment := range f.doc.Comments() {
		c.add(Piece{Key: commentKey, Text: comment, kind: aLine})
	}
	for line := range strings.Lines(f.Body) {
		if text := strings.TrimSpace(line); text != "" {
			c.add(Piece{Key: bodyKey, Text: text, kind: aLine})
		}
	}
	return c
}

func (c *Content) add(p Piece) {
	if !c.has[p] {
		c.has[p] = true
		c.pieces = append(c.pieces, p)
	}
}

// addKeys adds the values of a mission or a subtask, and those of the keys that are the user's own.
func addKeys[T any](c *Content, tb *table[T], id SubtaskID, t *T, n *document.Node) {
	for i := range tb.keys {
		k := &tb.keys[i]
		followsBody := *tb.marks(t)&k.fallback == implicitDescription
		if followsBody || k.Name == "id" {
			continue
		}
		piece := Piece{Subtask: id, Key: k.Name}
		if k.record {
			piece.kind = aRecord
		} else if k.Prose {
			piece.kind = aProse
		}
		c.addNode(piece, k.node(t, false))
	}
	for _, field := range n.Fields {
		if tb.words.Rank(field.Key) < 0 {
			c.addNode(Piece{Subtask: id, Key: field.Key, kind: aProse}, field.Value)
		}
	}
}

func (c *Content) addNode(piece Piece, n *document.Node) {
	if n == nil {
		return
	}
	if n.Kind == document.Scalar {
		piece.Text = n.Text
		c.add(piece)
	}
	for _, item := range n.Items {
		c.addNode(Piece{Subtask: piece.Subtask, Key: piece.Key, kind: aLine}, item)
	}
	for _, field := range n.Fields {
		c.addNode(Piece{Subtask: piece.Subtask, Key: piece.Key + "." + field.Key, kind: piece.kind}, field.Value)
	}
}

// without lists the pieces that none of some other versions has.
func (c Content) without(others ...Content) (pieces []Piece) {
next:
	for _, p := range c.pieces {
		for _, other := range others {
			if other.has[p] {
				continue next
			}
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// shares reports whether a piece is outside every subtask that this version lacks.
func (c Content) shares(p Piece) bool {
	return p.Subtask == "" || p.kind == aSubtask || c.has[Piece{Subtask: p.Subtask, kind: aSubtask}]
}

// Edits counts the edits between two versions. Replacing a value is one, and so is adding or removing a subtask.
func (c Content) Edits(other Content) int {
	slots := map[Piece]bool{}
	for _, p := range append(c.without(other), other.without(c)...) {
		if c.shares(p) && other.shares(p) {
			slots[p.slot()] = true
		}
	}
	return len(slots)
}

// Dropped lists the words of a person or an agent that a side has written since a base, and that a result lacks.
func Dropped(base, side, result *File) (dropped []Piece) {
	kept := result.Content()
	elsewhere := map[string]bool{} // a merge may give a subtask another id
	for _, p := range kept.pieces {
		elsewhere[p.Text] = true
	}
	for _, p := range side.Content().without(base.Content(), kept) {
		if (p.kind == aProse || p.kind == aLine) && !elsewhere[p.Text] {
			dropped = append(dropped, p)
		}
	}
	return dropped
}

// Describe names some pieces for a person. A subtask that is among them stands for all of its own.
func Describe(pieces []Piece) string {
	whole := map[SubtaskID]bool{}
	for _, p := range pieces {
		whole[p.Subtask] = whole[p.Subtask] || p.kind == aSubtask
	}
	var names []string
	for _, p := range pieces {
		if !whole[p.Subtask] || p.kind == aSubtask {
			names = append(names, p.String())
		}
	}
	return document.Shorten(strings.Join(names, ", "), 1000)
}

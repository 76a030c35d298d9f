package missionmerge

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// A Piece is the unit in which versions of a file are compared: a value, an item of a list, a comment or a line
// of markdown. Layout and order make no piece.
type Piece struct {
	Subtask mission.SubtaskID
	Key     string
	Text    string
	kind    pieceKind
}

type pieceKind uint8

const (
	// valuePiece is the only value of its key.
	valuePiece pieceKind = iota
	// prosePiece is the only value of its key, in a person's own words.
	prosePiece
	// linePiece is one of many under its key: an item of a list, a comment or a line of markdown.
	linePiece
	// recordedPiece is a value that the program writes.
	recordedPiece
	// subtaskPiece says only that a subtask exists.
	subtaskPiece
)

// The Key of a piece of the markdown body, and that of a YAML comment.
const (
	bodyKey    = "body"
	commentKey = "comment"
)

func (p Piece) String() string {
	switch {
	case p.kind == subtaskPiece:
		return "the subtask " + string(p.Subtask)
	case p.Key == bodyKey || p.Key == commentKey:
		return document.Quote(p.Text)
	}
	text := p.Text
	if p.kind != prosePiece && p.kind != linePiece { // it may be a state, a priority or a type
		text = i18n.Terms(text).String()
	}
	return Conflict{p.Subtask, p.Key}.String() + ": " + document.Quote(text)
}

// slot identifies the place that a piece fills. Two values of one key have the same slot, and each line has its own.
func (p Piece) slot() Piece {
	if p.kind != linePiece {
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

// ContentOf splits a file into pieces. A nil file has none.
func ContentOf(f *mission.File) Content {
	c := Content{has: map[Piece]bool{}}
	if f == nil {
		return c
	}
	nodes := f.Nodes()
	addKeys(&c, mission.KeyTable, "", f.Mission, nodes[""])
	for i := range f.Subtasks {
		s := &f.Subtasks[i]
		c.add(Piece{Subtask: s.ID, kind: subtaskPiece})
		addKeys(&c, mission.SubtaskKeyTable, s.ID, s, nodes[s.ID])
	}
	for _, comment := range f.Document().Comments() {
		c.add(Piece{Key: commentKey, Text: comment, kind: linePiece})
	}
	for line := range strings.Lines(f.Body) {
		if text := strings.TrimSpace(line); text != "" {
			c.add(Piece{Key: bodyKey, Text: text, kind: linePiece})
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

// addKeys adds the values of a mission or a subtask, including those of keys that the table does not know.
func addKeys[T any](c *Content, tb *mission.Table[T], id mission.SubtaskID, t *T, n *document.Node) {
	for i := range tb.Keys {
		k := &tb.Keys[i]
		if k.FollowsBody(t) || k.Name == "id" {
			continue
		}
		piece := Piece{Subtask: id, Key: k.Name}
		if k.Recorded {
			piece.kind = recordedPiece
		} else if k.Prose {
			piece.kind = prosePiece
		}
		c.addNode(piece, k.Node(t))
	}
	for _, field := range n.Fields {
		if tb.Words.Rank(field.Key) < 0 {
			c.addNode(Piece{Subtask: id, Key: field.Key, kind: prosePiece}, field.Value)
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
		c.addNode(Piece{Subtask: piece.Subtask, Key: piece.Key, kind: linePiece}, item)
	}
	for _, field := range n.Fields {
		c.addNode(Piece{Subtask: piece.Subtask, Key: piece.Key + "." + field.Key, kind: piece.kind}, field.Value)
	}
}

// without lists the pieces that none of some other versions has.
func (c Content) without(others ...Content) (pieces []Piece) {
	for _, p := range c.pieces {
		if !slices.ContainsFunc(others, func(other Content) bool { return other.has[p] }) {
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// hasParentOf reports whether this version has the mission or the subtask that a piece belongs to.
func (c Content) hasParentOf(p Piece) bool {
	return p.Subtask == "" || p.kind == subtaskPiece || c.has[Piece{Subtask: p.Subtask, kind: subtaskPiece}]
}

// Edits counts the edits between two versions. Replacing a value is one, and so is adding or removing a subtask.
func (c Content) Edits(other Content) int {
	slots := map[Piece]bool{}
	for _, p := range append(c.without(other), other.without(c)...) {
		if c.hasParentOf(p) && other.hasParentOf(p) {
			slots[p.slot()] = true
		}
	}
	return len(slots)
}

// Dropped lists the texts that one side of a merge has written since the base, and that the result lacks. A box's mark
// is no text, and neither is the order that a checklist gives.
func Dropped(base, side, result *mission.File) (dropped []Piece) {
	before, kept := ContentOf(base).unmarked(), ContentOf(result).unmarked()
	elsewhere := map[string]bool{} // a merge may give a subtask another id
	for _, p := range kept.pieces {
		elsewhere[p.Text] = true
	}
	for _, p := range ContentOf(side).pieces {
		text := p.unmarked()
		if p.kind != prosePiece && p.kind != linePiece || before.has[text] || elsewhere[text.Text] {
			continue
		}
		if p.Key != "depende_de" || p.Subtask == "" || !side.Subtask(p.Subtask).HasListOrder() {
			dropped = append(dropped, p)
		}
	}
	return dropped
}

// unmarked returns the piece with its box open, if it is a line that has one.
func (p Piece) unmarked() Piece {
	if p.Key != bodyKey {
		return p
	}
	for _, line := range document.Boxes(p.Text) {
		p.Text = document.Apply(p.Text, []document.Edit{line.Box.Remark(" ")})
	}
	return p
}

func (c Content) unmarked() Content {
	open := Content{has: map[Piece]bool{}}
	for _, p := range c.pieces {
		open.add(p.unmarked())
	}
	return open
}

// Describe names some pieces for a person. Where a whole subtask is among them, its values are not listed.
func Describe(pieces []Piece) string {
	whole := map[mission.SubtaskID]bool{}
	for _, p := range pieces {
		whole[p.Subtask] = whole[p.Subtask] || p.kind == subtaskPiece
	}
	var names []string
	for _, p := range pieces {
		if !whole[p.Subtask] || p.kind == subtaskPiece {
			names = append(names, p.String())
		}
	}
	return document.Shorten(strings.Join(names, ", "), 1000)
}

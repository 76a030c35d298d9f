// Package checklist reads the plan in a markdown body, as people and tools write it: its items, what each says of
// itself, and their order. It knows nothing of subtasks.
package checklist

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// A Mark is what a box says of its item.
type Mark string

// The marks, as they are written in a box. Any other that a person writes is open.
const (
	Open      Mark = " "
	Done      Mark = "x"
	Cancelled Mark = "-"
)

func markOf(box document.Box) Mark {
	switch {
	case box.Ticked():
		return Done
	case strings.TrimSpace(box.Mark) == string(Cancelled):
		return Cancelled
	}
	return Open
}

// A List is the plan that a body holds.
type List struct {
	Items []*Item
	// Criteria are the acceptance criteria of a body that has no item to give them to.
	Criteria []string
	// Mistyped are the lines, from 0, that are nearly items, such as "-[ ] a".
	Mistyped []int
}

// An Item is one piece of work: a line with a box, or a "Task" heading with the steps under it.
type Item struct {
	// Index is its place in the list, and Line that of its first line in the body. Both start at 0.
	Index, Line int
	// Text is the item as it is written, and Name is that without the notes that the other fields hold.
	Text, Name  string
	Description string
	Criteria    []string
	Optional    bool
	// Assignee is an "@name" at either end of the text. Mentions are the names elsewhere in it, which may be anything.
	Assignee string
	Mentions []string
	// Due is a date as it is written.
	Due string
	// UnreadDue is what looks like a due date but is not written as one, such as "due: Friday". It stays in Name.
	UnreadDue string
	// Boxes has the item's box or, for a "Task" heading, those of its steps.
	Boxes []document.Box
	// Steps has the text of each box under a "Task" heading.
	Steps    []string
	Children []*Item
	// After are the items that come just before this one, by the plan's layout or by "depends on".
	After []*Item
	// Outside are the wikilinks that it depends on and that name no item. Unknown are the labels that name none.
	Outside, Unknown []string

	line document.Line
	// labels are the ids that it gives itself, and needs what it calls those that it depends on.
	labels, needs []string
}

// Read finds the plan in a body.
func Read(body string) List { return ReadMended(body, nil) }

// ReadMended is Read with some of the list's Mistyped lines, in their order, taken for items.
func ReadMended(body string, mended []int) List {
	if !mayHaveItems(body) {
		return List{}
	}
	var list List
	lines := document.Lines(body)
	for i, line := range lines {
		item, ok := line.Mended()
		if !ok {
			continue
		}
		list.Mistyped = append(list.Mistyped, i)
		if _, wanted := slices.BinarySearch(mended, i); wanted {
			lines[i] = item
		}
	}
	root := parse(lines)
	root.collect(&list, nil)
	list.Criteria = root.giveCriteria()
	order(root, list.Items)
	return list
}

// mayHaveItems is a quick test that spares most prose the parser.
func mayHaveItems(body string) bool {
	for line := range strings.Lines(body) {
		text := strings.TrimLeft(line, " \t\u00a0-*+•–—.)0123456789")
		if strings.HasPrefix(text, "[") && (text != line || strings.Index(text, "]") <= len("[x")) {
			return true
		}
		if strings.HasPrefix(text, "#") && taskHeading().MatchString(strings.TrimLeft(text, "# *")) {
			return true
		}
	}
	return false
}

// ReadFlat takes every box for an item, with the whole of its paragraph as its name, and no order.
func ReadFlat(body string) (list List) {
	if !mayHaveItems(body) {
		return list
	}
	var open *Item
	for i, line := range document.Lines(body) {
		switch {
		case line.Box != nil:
			open = &Item{Index: len(list.Items), Line: i, Boxes: []document.Box{*line.Box}, line: line}
			list.Items = append(list.Items, open)
		case line.Kind != document.TextLine || open == nil || isRule(line.Text) || len(open.Text) > maxWrapped:
			open = nil
			continue
		}
		open.Text = oneLine(open.Text + " " + line.Text)
		open.Name = open.Text
	}
	return list
}

// Mark is what the item's boxes say together: it is open while any is. It is empty for a heading with no box.
func (it *Item) Mark() Mark {
	for _, mark := range []Mark{Open, Done, Cancelled} {
		if slices.ContainsFunc(it.Boxes, func(box document.Box) bool { return markOf(box) == mark }) {
			return mark
		}
	}
	return ""
}

// Remark returns the fewest edits to the body that give the item a mark.
func (it *Item) Remark(to Mark) (edits []document.Edit) {
	from := it.Mark()
	for _, box := range it.Boxes {
		// A task with a step that is done would not read as cancelled.
		if own := markOf(box); from != to && own != to && (own == from || to == Cancelled) {
			edits = append(edits, box.Remark(string(to)))
		}
	}
	return edits
}

// Rename returns the edit to the body that gives the item a name. There is none if the old name is not in one piece,
// or if the new one would be read as something else.
func (it *Item) Rename(name string) []document.Edit {
	at := strings.LastIndex(it.line.Raw, it.Name)
	renamed := Item{Text: name}
	renamed.readNotes()
	if at < 0 || renamed.Name != name || it.line.Box == nil && !taskHeading().MatchString(name) {
		return nil
	}
	return []document.Edit{{Start: it.line.Start + at, Old: it.Name, New: name}}
}

// Links counts the entries of every item's After.
func (l List) Links() (n int) {
	for _, item := range l.Items {
		n += len(item.After)
	}
	return n
}

// Package pairing says which subtask each item of a checklist is, however the list has been edited, and keeps the record
// by which that is known. It knows of a subtask only its id, its name and that record.
package pairing

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/checklist"
)

// A Subtask is what pairing needs of one.
type Subtask[ID ~string] struct {
	ID     ID
	Name   string
	Record Record
	// Plans is set for one that makes a plan, which no item takes for its own by name.
	Plans bool
}

// A Pairing is a checklist, with the subtask of each item.
type Pairing[ID ~string] struct {
	checklist.List
	// Pairs has an entry for each item, by its index.
	Pairs []Pair[ID]
	// Removed are the subtasks whose items have gone.
	Removed []ID
	// Recorded is set if the subtasks are to have a record of their items.
	Recorded bool
}

// A Pair is the subtask of an item, if it has one, and what the item was when the two last agreed.
type Pair[ID ~string] struct {
	ID   ID
	Seen Parts
	// Outdated is set for an item that has long had no subtask, and is left so until it changes.
	Outdated bool
}

// New returns a pairing in which no item has a subtask yet.
func New[ID ~string](list checklist.List) *Pairing[ID] {
	return &Pairing[ID]{List: list, Pairs: make([]Pair[ID], len(list.Items))}
}

// ByRecord pairs a body's items with the subtasks that have a record of one.
func ByRecord[ID ~string](body string, subtasks []Subtask[ID]) *Pairing[ID] {
	p := &Pairing[ID]{List: checklist.Read(body), Recorded: true}
	named := map[string]bool{}
	for _, s := range subtasks {
		if name := Fingerprint(s.Name); s.Record.Parts()[Name] == name {
			named[name] = true
		}
	}
	var olds []Pair[ID]
	var names []string
	for _, s := range subtasks {
		seen := s.Record.Parts()
		// A person who writes a subtask may start from a copy of another, record and all.
		isCopy := seen[Name] != Fingerprint(s.Name) && named[seen[Name]] && !p.repeats(seen[Name])
		if s.Record != "" && !isCopy {
			olds = append(olds, Pair[ID]{ID: s.ID, Seen: seen})
			names = append(names, s.Name)
		}
	}
	p.Follow(body, olds, names)
	return p
}

// Follow carries over to the items of a body the pairs of an earlier list, whose items had some names.
func (p *Pairing[ID]) Follow(body string, olds []Pair[ID], names []string) {
	p.align(olds, names)
	p.keepMistyped(body, olds, names)
}

func (p *Pairing[ID]) align(olds []Pair[ID], names []string) {
	before, after := make([]document.Entry, len(olds)), make([]document.Entry, len(p.Items))
	for i, old := range olds {
		before[i] = document.Entry{Key: old.Seen[Name], Text: names[i], State: old.Seen[Mark]}
	}
	for i, item := range p.Items {
		after[i] = document.Entry{Key: Fingerprint(clean(item.Name)), Text: item.Name, State: Letter(item.Mark())}
	}
	p.Pairs = make([]Pair[ID], len(p.Items))
	for i, at := range document.Align(before, after) {
		switch {
		case at >= 0:
			p.Pairs[at] = olds[i]
			p.Pairs[at].Outdated = olds[i].ID == "" && before[i].Key == after[at].Key && before[i].State == after[at].State
		case olds[i].ID != "":
			p.Removed = append(p.Removed, olds[i].ID)
		}
	}
}

// keepMistyped saves the subtasks whose items have only lost a space or a bullet, by reading those lines as items.
func (p *Pairing[ID]) keepMistyped(body string, olds []Pair[ID], names []string) {
	if len(p.Removed) == 0 || len(p.Mistyped) == 0 {
		return
	}
	all := &Pairing[ID]{List: checklist.ReadMended(body, p.Mistyped)}
	all.align(olds, names)
	var lines []int
	for i, item := range all.Items {
		if at := slices.Index(p.Removed, all.Pairs[i].ID); at >= 0 && slices.Contains(p.Mistyped, item.Line) {
			lines = append(lines, item.Line)
			p.Removed = slices.Delete(p.Removed, at, at+1)
		}
	}
	// Without records the list may have been read in another way, so the subtasks only stay.
	if lines != nil && p.Recorded {
		p.List = checklist.ReadMended(body, lines)
		p.Removed = nil
		p.align(olds, names)
	}
}

// repeats reports whether several items have the name with a fingerprint.
func (p *Pairing[ID]) repeats(name string) bool {
	count := 0
	for _, item := range p.Items {
		if Fingerprint(clean(item.Name)) == name {
			count++
		}
	}
	return count > 1
}

// ByName pairs a body's items with the subtasks that were made of them, and that have no records. idOf makes an id of
// an item's text. An earlier release made a subtask of every box, so the list is read that way if more of it is found
// so. read is the way chosen.
func ByName[ID ~string](
	body string, subtasks []Subtask[ID], idOf func(text string) ID,
) (p *Pairing[ID], read func(string) checklist.List) {
	found := -1
	for _, way := range []func(string) checklist.List{checklist.Read, checklist.ReadFlat} {
		other := New[ID](way(body))
		if n := len(other.adopt(subtasks, idOf)); n > found {
			p, read, found = other, way, n
		}
		if len(p.Items) == found && found > 0 {
			break
		}
	}
	return p, read
}

// Adopt pairs each item that has no subtask with a subtask of its name that has no item, and returns those items.
func (p *Pairing[ID]) Adopt(subtasks []Subtask[ID]) []*checklist.Item { return p.adopt(subtasks, nil) }

// adopt is Adopt. Unless idOf is nil, a subtask also serves whose id was made of the item's text.
func (p *Pairing[ID]) adopt(subtasks []Subtask[ID], idOf func(string) ID) (adopted []*checklist.Item) {
	taken := map[ID]bool{}
	for _, pair := range p.Pairs {
		taken[pair.ID] = true
	}
	free, exists := map[string][]ID{}, map[ID]bool{}
	for _, s := range subtasks {
		exists[s.ID] = true
		if !taken[s.ID] && !s.Plans {
			free[document.Fold(s.Name)] = append(free[document.Fold(s.Name)], s.ID)
		}
	}
	for i, item := range p.Items {
		if p.Pairs[i].ID != "" || p.Pairs[i].Outdated {
			continue
		}
		ids := slices.Concat(free[document.Fold(clean(item.Text))], free[document.Fold(clean(item.Name))])
		if ids == nil && idOf != nil && exists[idOf(item.Text)] {
			ids = []ID{idOf(item.Text)}
		}
		if at := slices.IndexFunc(ids, func(id ID) bool { return !taken[id] }); at >= 0 {
			p.Pairs[i].ID = ids[at]
			taken[ids[at]] = true
			adopted = append(adopted, item)
		}
	}
	p.Removed = slices.DeleteFunc(p.Removed, func(id ID) bool { return taken[id] })
	return adopted
}

// ItemOf finds a subtask's item. It is nil if it has none.
func (p *Pairing[ID]) ItemOf(id ID) *checklist.Item {
	if at := slices.IndexFunc(p.Pairs, func(pair Pair[ID]) bool { return pair.ID == id }); at >= 0 {
		return p.Items[at]
	}
	return nil
}

// Show returns the edits to the body by which an item shows its subtask's mark and name, and the record that the
// subtask has after them. Without records, only the mark is shown.
func (p *Pairing[ID]) Show(item *checklist.Item, mark checklist.Mark, name string) ([]document.Edit, Record) {
	var edits []document.Edit
	seen := p.Pairs[item.Index].Seen
	if seen[Mark] != Letter(mark) {
		edits = item.Remark(mark)
		seen[Mark] = Letter(mark)
	}
	if !p.Recorded {
		return edits, ""
	}
	// If the item was reworded too, its words stand.
	if written := clean(item.Name); written != name && seen[Name] == Fingerprint(written) {
		if renamed := item.Rename(name); renamed != nil {
			edits = append(edits, renamed...)
			seen[Name] = Fingerprint(name)
		}
	}
	return edits, seen.Record()
}

// clean gives an item's text as a subtask's name has it.
func clean(text string) string { return strings.TrimSpace(document.Printable(text)) }

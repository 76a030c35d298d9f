package mission

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/checklist"
)

// A pairing says which subtask each item of a checklist is.
type pairing struct {
	checklist.List
	// pairs has an entry for each item, by its index.
	pairs []pair
	// removed are the subtasks whose items have gone.
	removed []SubtaskID
	// recorded is set if the subtasks are to have a record of their items.
	recorded bool
}

// A pair is the subtask of an item, if it has one, and what the item was when the two last agreed.
type pair struct {
	id   SubtaskID
	seen itemParts
	// outdated is set for an item that has long had no subtask, and is left so until it changes.
	outdated bool
}

// hasRecords reports whether the subtasks have a record of their items. Those of an earlier release have none.
func (m *Mission) hasRecords() bool {
	return slices.ContainsFunc(m.Subtasks, func(s Subtask) bool { return s.Item != "" })
}

func (p *pairing) align(olds []pair, names []string) {
	before, after := make([]document.Entry, len(olds)), make([]document.Entry, len(p.Items))
	for i, old := range olds {
		before[i] = document.Entry{Key: old.seen[partName], Text: names[i], State: old.seen[partMark]}
	}
	for i, item := range p.Items {
		after[i] = document.Entry{Key: fingerprint(Clean(item.Name)), Text: item.Name, State: markLetters[item.Mark()]}
	}
	p.pairs = make([]pair, len(p.Items))
	for i, at := range document.Align(before, after) {
		switch {
		case at >= 0:
			p.pairs[at] = olds[i]
			p.pairs[at].outdated = olds[i].id == "" && before[i].Key == after[at].Key && before[i].State == after[at].State
		case olds[i].id != "":
			p.removed = append(p.removed, olds[i].id)
		}
	}
}

// keepMistyped saves the subtasks whose items have only lost a space or a bullet, by reading those lines as items.
func (p *pairing) keepMistyped(body string, olds []pair, names []string) {
	if len(p.removed) == 0 || len(p.Mistyped) == 0 {
		return
	}
	all := &pairing{List: checklist.ReadMended(body, p.Mistyped)}
	all.align(olds, names)
	var lines []int
	for i, item := range all.Items {
		if at := slices.Index(p.removed, all.pairs[i].id); at >= 0 && slices.Contains(p.Mistyped, item.Line) {
			lines = append(lines, item.Line)
			p.removed = slices.Delete(p.removed, at, at+1)
		}
	}
	// Without records the list may have been read in another way, so the subtasks only stay.
	if lines != nil && p.recorded {
		p.List = checklist.ReadMended(body, lines)
		p.removed = nil
		p.align(olds, names)
	}
}

// pairByRecord pairs a mission's items with the subtasks that have a record of one.
func pairByRecord(m *Mission) *pairing {
	p := &pairing{List: checklist.Read(m.Body), recorded: true}
	named := map[string]bool{}
	for i := range m.Subtasks {
		if s := &m.Subtasks[i]; s.Item.parts()[partName] == fingerprint(s.Name) {
			named[fingerprint(s.Name)] = true
		}
	}
	var olds []pair
	var names []string
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		seen := s.Item.parts()
		// A person who writes a subtask may start from a copy of another, record and all.
		isCopy := seen[partName] != fingerprint(s.Name) && named[seen[partName]] && !p.repeats(seen[partName])
		if s.Item != "" && !isCopy {
			olds = append(olds, pair{id: s.ID, seen: seen})
			names = append(names, s.Name)
		}
	}
	p.align(olds, names)
	p.keepMistyped(m.Body, olds, names)
	return p
}

// repeats reports whether several items have the name with a fingerprint.
func (p *pairing) repeats(name string) bool {
	count := 0
	for _, item := range p.Items {
		if fingerprint(Clean(item.Name)) == name {
			count++
		}
	}
	return count > 1
}

// pairByName pairs the items of a mission that has no records with the subtasks that were made of them. An earlier
// release made a subtask of every box, so the list is read that way if more of it is found so. read is the way chosen.
func pairByName(m *Mission) (p *pairing, read func(string) checklist.List) {
	found := -1
	for _, way := range []func(string) checklist.List{checklist.Read, checklist.ReadFlat} {
		other := &pairing{List: way(m.Body)}
		other.pairs = make([]pair, len(other.Items))
		if n := len(other.adopt(m, true)); n > found {
			p, read, found = other, way, n
		}
		if len(p.Items) == found && found > 0 {
			break
		}
	}
	return p, read
}

// adopt pairs each item that has no subtask with a subtask of its name that has no item, and returns those items.
// With byID, a subtask also serves whose id was made of the item's text.
func (p *pairing) adopt(m *Mission, byID bool) (adopted []*checklist.Item) {
	taken := map[SubtaskID]bool{}
	for _, pair := range p.pairs {
		taken[pair.id] = true
	}
	free, subtasks := map[string][]SubtaskID{}, m.SubtasksByID()
	for i := range m.Subtasks {
		if s := &m.Subtasks[i]; !taken[s.ID] && s.Plans == "" {
			free[document.Fold(s.Name)] = append(free[document.Fold(s.Name)], s.ID)
		}
	}
	for i, item := range p.Items {
		if p.pairs[i].id != "" || p.pairs[i].outdated {
			continue
		}
		ids := slices.Concat(free[document.Fold(Clean(item.Text))], free[document.Fold(Clean(item.Name))])
		if own := NewSubtaskID[bool](item.Text, nil); byID && ids == nil && subtasks[own] != nil {
			ids = []SubtaskID{own}
		}
		if at := slices.IndexFunc(ids, func(id SubtaskID) bool { return !taken[id] }); at >= 0 {
			p.pairs[i].id = ids[at]
			taken[ids[at]] = true
			adopted = append(adopted, item)
		}
	}
	p.removed = slices.DeleteFunc(p.removed, func(id SubtaskID) bool { return taken[id] })
	return adopted
}

// pairSince pairs the items of a mission that has no records, taking an earlier version's for what was last seen. So
// only what has changed since is acted on, however outdated the rest is. If none of it is, records are kept from now
// on.
func (r *Rules) pairSince(earlier, m *Mission) *pairing {
	then, read := pairByName(earlier)
	p := &pairing{List: read(m.Body), recorded: true}
	names := make([]string, len(then.Items))
	byID, present := earlier.SubtasksByID(), m.SubtasksByID()
	orders := then.orders(earlier)
	for i, item := range then.Items {
		old := &then.pairs[i]
		old.seen = r.partsOf(item)
		old.seen[partOrder] = fingerprint(orders[i]...)
		names[i] = item.Name
		s := byID[old.id]
		p.recorded = p.recorded && s != nil && s.Name == Clean(item.Name) && markOf(earlier, s) == item.Mark()
		if present[old.id] == nil {
			old.id = ""
		}
	}
	p.recorded = p.recorded && len(p.Items) == len(checklist.Read(m.Body).Items)
	p.align(then.pairs, names)
	p.keepMistyped(m.Body, then.pairs, names)
	return p
}

// pairNow pairs the items of a mission as it is, with or without records.
func pairNow(m *Mission) *pairing {
	if m.hasRecords() {
		return pairByRecord(m)
	}
	p, _ := pairByName(m)
	return p
}

// markOf is the mark that a subtask's item should have. A box stays open if its whole mission is cancelled.
func markOf(m *Mission, s *Subtask) checklist.Mark {
	switch {
	case s.State == Completed:
		return checklist.Done
	case s.State == Cancelled && (m.State != Cancelled || !s.CancelledWithMission()):
		return checklist.Cancelled
	}
	return checklist.Open
}

var stateOfMark = map[checklist.Mark]State{
	checklist.Open: Pending, checklist.Done: Completed, checklist.Cancelled: Cancelled, "": Pending,
}

// orders lists, for each item, what its subtask should depend on: the items just before it, and any open one behind
// those that were finished ahead of their turn. A subtask that is finished already waits for no open one.
func (p *pairing) orders(m *Mission) [][]string {
	byID := m.SubtasksByID()
	isOpen := func(item *checklist.Item) bool {
		s := byID[p.pairs[item.Index].id]
		return s != nil && s.State.Open()
	}
	behind := map[*checklist.Item][]*checklist.Item{}
	var openBehind func(*checklist.Item) []*checklist.Item
	openBehind = func(item *checklist.Item) []*checklist.Item {
		if isOpen(item) {
			return []*checklist.Item{item}
		}
		if _, known := behind[item]; !known {
			behind[item] = nil // a cycle ends here
			var open []*checklist.Item
			for _, before := range item.After {
				open = append(open, openBehind(before)...)
			}
			behind[item] = inListOrder(open)
		}
		return behind[item]
	}
	orders, names := make([][]string, len(p.Items)), m.names()
	for i, item := range p.Items {
		after := slices.Clone(item.After)
		if isOpen(item) {
			for _, before := range item.After {
				after = append(after, openBehind(before)...)
			}
		} else {
			after = slices.DeleteFunc(after, isOpen)
		}
		for _, before := range inListOrder(after) {
			if id := p.pairs[before.Index].id; byID[id] != nil {
				orders[i] = append(orders[i], string(id))
			}
		}
		for _, text := range slices.Concat(item.Outside, item.Unknown) {
			if entry := names.dependencyNamed(text); entry != "" && isOpen(item) && !slices.Contains(orders[i], entry) {
				orders[i] = append(orders[i], entry)
			}
		}
	}
	return orders
}

func inListOrder(items []*checklist.Item) []*checklist.Item {
	slices.SortFunc(items, func(a, b *checklist.Item) int { return a.Index - b.Index })
	return slices.Compact(items)
}

func (p *pairing) tooLarge() bool {
	return len(p.Items) > MaxSubtasks || p.Links() > checklist.MaxLinks
}

// itemOf finds the item of a subtask that has a record of one. It is nil if there is none.
func (m *Mission) itemOf(s *Subtask) *checklist.Item {
	if s.Item == "" {
		return nil
	}
	p := pairByRecord(m)
	if at := slices.IndexFunc(p.pairs, func(pair pair) bool { return pair.id == s.ID }); at >= 0 {
		return p.Items[at]
	}
	return nil
}

// isParent reports whether a subtask's item has others under it.
func (m *Mission) isParent(s *Subtask) bool {
	item := m.itemOf(s)
	return item != nil && item.Children != nil
}

package mission

import (
	"slices"

	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/pairing"
)

// A pairedList is a mission's checklist, with the subtask of each item.
type pairedList = pairing.Pairing[SubtaskID]

// hasRecords reports whether the subtasks have a record of their items. Those of an earlier release have none.
func (m *Mission) hasRecords() bool {
	return slices.ContainsFunc(m.Subtasks, func(s Subtask) bool { return s.Item != "" })
}

// pairable lists the subtasks as pairing takes them.
func (m *Mission) pairable() []pairing.Subtask[SubtaskID] {
	subtasks := make([]pairing.Subtask[SubtaskID], len(m.Subtasks))
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		subtasks[i] = pairing.Subtask[SubtaskID]{ID: s.ID, Name: s.Name, Record: s.Item, Plans: s.Plans != ""}
	}
	return subtasks
}

func pairByRecord(m *Mission) *pairedList { return pairing.ByRecord(m.Body, m.pairable()) }

func pairByName(m *Mission) (p *pairedList, read func(string) checklist.List) {
	return pairing.ByName(m.Body, m.pairable(), func(text string) SubtaskID { return NewSubtaskID[bool](text, nil) })
}

// pairSince pairs the items of a mission that has no records, taking an earlier version's for what was last seen. So
// only what has changed since is acted on, however outdated the rest is. If none of it is, records are kept from now
// on.
func (r *Rules) pairSince(earlier, m *Mission) *pairedList {
	then, read := pairByName(earlier)
	p := &pairedList{List: read(m.Body), Recorded: true}
	names := make([]string, len(then.Items))
	byID, present := earlier.SubtasksByID(), m.SubtasksByID()
	orders := ordersOf(then, earlier)
	for i, item := range then.Items {
		old := &then.Pairs[i]
		old.Seen = r.partsOf(item)
		old.Seen[pairing.Order] = pairing.Fingerprint(orders[i]...)
		names[i] = item.Name
		s := byID[old.ID]
		p.Recorded = p.Recorded && s != nil && s.Name == Clean(item.Name) && markOf(earlier, s) == item.Mark()
		if present[old.ID] == nil {
			old.ID = ""
		}
	}
	p.Recorded = p.Recorded && len(p.Items) == len(checklist.Read(m.Body).Items)
	p.Follow(m.Body, then.Pairs, names)
	return p
}

// pairNow pairs the items of a mission as it is, with or without records.
func pairNow(m *Mission) *pairedList {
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

// ordersOf lists, for each item, what its subtask should depend on: the items that it waits for, and what else it names.
func ordersOf(p *pairedList, m *Mission) [][]string {
	byID := m.SubtasksByID()
	isOpen := func(item *checklist.Item) bool {
		s := byID[p.Pairs[item.Index].ID]
		return s != nil && s.State.Open()
	}
	orders, names := make([][]string, len(p.Items)), m.names()
	for i, waits := range p.Waits(isOpen) {
		item := p.Items[i]
		for _, before := range waits {
			if id := p.Pairs[before.Index].ID; byID[id] != nil {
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

func tooLarge(list checklist.List) bool {
	return len(list.Items) > MaxSubtasks || list.Links() > checklist.MaxLinks
}

// itemOf finds the item of a subtask that has a record of one. It is nil if there is none.
func (m *Mission) itemOf(s *Subtask) *checklist.Item {
	if s.Item == "" {
		return nil
	}
	return pairByRecord(m).ItemOf(s.ID)
}

// isParent reports whether a subtask's item has others under it.
func (m *Mission) isParent(s *Subtask) bool {
	item := m.itemOf(s)
	return item != nil && item.Children != nil
}

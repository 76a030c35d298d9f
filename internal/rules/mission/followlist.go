package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/pairing"
)

// A listFollower makes the subtasks follow what has changed in the body's checklist. markBoxes does the reverse.
type listFollower struct {
	advancer
	*pairedList
	// changes has a line for each thing that the next step will record.
	changes []listChange
}

type listChange struct {
	subtask SubtaskID
	what    string
}

// followList acts on the changes to the checklist. With whole, as on approval, every item counts as new.
func (adv advancer) followList(prev *Mission, whole bool) {
	m := adv.m
	earlier := cmp.Or(adv.Pulled, prev)
	f := &listFollower{advancer: adv}
	switch {
	case m.State == Cancelled, m.isRequest() && !m.hasRecords() && whole:
	case m.hasRecords() || whole:
		f.pairedList = pairByRecord(m)
	case earlier != nil && (adv.rewritten || earlier.Body != adv.first.Body) && m.State != Pending &&
		!earlier.StartedAt.IsZero():
		f.pairedList = adv.pairSince(earlier, m)
	}
	if f.pairedList != nil {
		f.follow(whole)
	}
	adv.markBoxes(prev)
}

func (f *listFollower) follow(whole bool) {
	// Half-typed items wait. They can only if records are kept, since this version is about to be the earlier one.
	waits := f.Typing && f.m.hasRecords() && !whole
	if waits || tooLarge(f.List) {
		// The mission must not be completed while its list has work that its subtasks lack.
		f.Reshaping = f.Reshaping || slices.ContainsFunc(f.Pairs, func(p pairing.Pair[SubtaskID]) bool { return p.ID == "" })
	} else {
		f.adoptSubtasks()
		f.addSubtasks()
		f.takeTexts()
		f.takeOrder()
		f.removeSubtasks()
		f.recordChanges()
	}
	f.takeMarks()
	if !waits && !tooLarge(f.List) {
		f.takeOrder() // a mark may have been out of turn
		f.recordChanges()
	}
}

func (f *listFollower) note(id SubtaskID, what string) {
	f.changes = append(f.changes, listChange{id, what})
}

// adoptSubtasks ties new items to the subtasks that were written with their names. Where both say something, the
// subtask's word stands, except that a box is never unticked.
func (f *listFollower) adoptSubtasks() {
	for _, item := range f.Adopt(f.m.pairable()) {
		p := &f.Pairs[item.Index]
		s := f.m.Subtask(p.ID)
		p.Seen = f.partsOf(item)
		p.Seen[pairing.Mark] = pairing.Letter(checklist.Open)
		for part, lacks := range map[pairing.Part]bool{
			pairing.Name: s.Name != Clean(item.Name), pairing.Description: s.Description == "", pairing.Due: s.Deadline.IsZero(),
			pairing.Assignee: !s.worked(), pairing.Criteria: s.Criteria == nil, pairing.Optional: !s.Optional,
		} {
			if lacks {
				p.Seen[part] = ""
			}
		}
		s.Item = ""
	}
}

// addSubtasks gives each new item a subtask, after that of the item above it. takeMarks then closes it if need be.
func (f *listFollower) addSubtasks() {
	taken := f.m.SubtasksByID()
	if taken == nil {
		taken = map[SubtaskID]*Subtask{}
	}
	at := len(f.m.Subtasks)
	if first := slices.IndexFunc(f.Pairs, func(p pairing.Pair[SubtaskID]) bool { return p.ID != "" }); first >= 0 {
		at = f.m.indexOf(f.Pairs[first].ID)
	}
	for i, item := range f.Items {
		p := &f.Pairs[i]
		if p.ID == "" && !p.Outdated {
			*p = pairing.Pair[SubtaskID]{ID: NewSubtaskID(f.idStem(item.Name), taken)}
			s := Subtask{ID: p.ID, Status: Status{State: Pending}}
			p.Seen[pairing.Mark] = pairing.Letter(checklist.Open)
			f.take(&s, item, &p.Seen)
			taken[s.ID] = &s
			f.m.Subtasks = slices.Insert(f.m.Subtasks, at, s)
			f.note(s.ID, "add")
		}
		if next := i + 1; p.ID != "" && next < len(f.Pairs) && f.Pairs[next].ID == "" {
			at = f.m.indexOf(p.ID) + 1
		}
	}
}

func (m *Mission) indexOf(id SubtaskID) int {
	return slices.IndexFunc(m.Subtasks, func(s Subtask) bool { return s.ID == id })
}

// each visits the items that have a subtask, and then writes down what was seen of them.
func (f *listFollower) each(visit func(*checklist.Item, *Subtask, *pairing.Parts)) {
	byID := f.m.SubtasksByID()
	for i, item := range f.Items {
		p := &f.Pairs[i]
		if s := byID[p.ID]; s != nil {
			seen := p.Seen
			visit(item, s, &p.Seen)
			if f.Recorded && (p.Seen != seen || s.Item == "") {
				s.Item = p.Seen.Record()
				s.Implicit = 0
			}
		}
	}
}

func (f *listFollower) takeTexts() {
	assigner := f.assigner()
	f.each(func(item *checklist.Item, s *Subtask, seen *pairing.Parts) {
		if keys := f.take(s, item, seen); keys != nil {
			s.Implicit = 0
			f.note(s.ID, "set "+f.Spell(i18n.Terms(strings.Join(keys, ", "))))
		}
		if stateOfMark[item.Mark()].Open() && !f.Typing && assigner.AssignDefaults(s) {
			f.note(s.ID, "for "+s.Assignee)
		}
	})
}

// takeOrder updates the dependencies of the subtasks that are yet to start. Where someone has changed those by hand, it
// only adds to them. No subtask goes on waiting for one that now comes after it.
func (f *listFollower) takeOrder() {
	orders := ordersOf(f.pairedList, f.m)
	reordered := false
	f.each(func(item *checklist.Item, s *Subtask, seen *pairing.Parts) {
		wanted := orders[item.Index]
		if seen[pairing.Order] == pairing.Fingerprint(wanted...) || s.State != Pending && s.State != Blocked {
			return
		}
		entries := wanted
		if seen[pairing.Order] != pairing.Fingerprint(s.DependsOn...) {
			entries = slices.Concat(s.DependsOn, slices.DeleteFunc(slices.Clone(wanted), func(entry string) bool {
				return slices.Contains(s.DependsOn, entry)
			}))
		}
		seen[pairing.Order] = pairing.Fingerprint(wanted...)
		reordered = true
		f.setDependencies(s, entries)
	})
	if !reordered {
		return
	}
	byID := f.m.SubtasksByID()
	f.each(func(item *checklist.Item, s *Subtask, _ *pairing.Parts) {
		f.setDependencies(s, slices.DeleteFunc(slices.Clone(s.DependsOn), func(entry string) bool {
			return !slices.Contains(orders[item.Index], entry) && reaches(byID, SubtaskID(entry), s.ID)
		}))
	})
}

func (f *listFollower) setDependencies(s *Subtask, entries []string) {
	if !slices.Equal(s.DependsOn, entries) {
		s.DependsOn = entries
		s.Implicit = 0
		f.note(s.ID, f.reordered())
	}
}

// worked reports whether anyone has worked on the subtask, or left a word in it.
func (s *Subtask) worked() bool {
	untouched := s.State == Pending || s.State == Cancelled
	return !untouched || s.Attempt > 0 || !s.StartedAt.IsZero() || s.Result != "" || s.Note != ""
}

// removeSubtasks removes the subtasks whose items have gone. One that has been worked on stays, with no item.
func (f *listFollower) removeSubtasks() {
	paired := map[SubtaskID]bool{}
	for _, p := range f.Pairs {
		paired[p.ID] = true
	}
	for i := range f.m.Subtasks {
		if s := &f.m.Subtasks[i]; !paired[s.ID] {
			s.Item = ""
		}
	}
	if len(f.Removed) == 0 {
		return
	}
	byID, gone := f.m.SubtasksByID(), map[SubtaskID]*Subtask{}
	for _, id := range f.Removed {
		if byID[id].worked() {
			f.note(id, "keep without its item, as it has been worked on")
			continue
		}
		gone[id] = byID[id]
		f.note(id, "remove")
	}
	f.dropDependencies(gone)
	f.m.Subtasks = slices.DeleteFunc(f.m.Subtasks, func(s Subtask) bool { return gone[s.ID] != nil })
}

// dropDependencies leaves nothing waiting for the subtasks that go. Where such a dependency was written by hand, those
// of the subtask take its place.
func (f *listFollower) dropDependencies(gone map[SubtaskID]*Subtask) {
	isGone := func(entry string) bool { return gone[SubtaskID(entry)] != nil }
	f.each(func(_ *checklist.Item, s *Subtask, seen *pairing.Parts) {
		if slices.ContainsFunc(s.DependsOn, isGone) && seen[pairing.Order] == pairing.Fingerprint(s.DependsOn...) {
			s.DependsOn = slices.DeleteFunc(slices.Clone(s.DependsOn), isGone)
			seen[pairing.Order] = pairing.Fingerprint(s.DependsOn...)
		}
	})
	byID := f.m.SubtasksByID()
	for i := range f.m.Subtasks {
		s := &f.m.Subtasks[i]
		if gone[s.ID] != nil || !slices.ContainsFunc(s.DependsOn, isGone) {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(s.DependsOn), isGone)
		for _, entry := range inheritedThrough(gone, s.DependsOn) {
			if s.State.Open() && !slices.Contains(kept, entry) && !reaches(byID, SubtaskID(entry), s.ID) {
				kept = append(kept, entry)
			}
		}
		s.DependsOn = kept
	}
}

// inheritedThrough follows some dependencies through the subtasks that go, and lists those that stay.
func inheritedThrough(gone map[SubtaskID]*Subtask, entries []string) (staying []string) {
	seen := map[string]bool{}
	for queue := slices.Clone(entries); len(queue) > 0; queue = queue[1:] {
		entry := queue[0]
		if seen[entry] {
			continue
		}
		seen[entry] = true
		if s := gone[SubtaskID(entry)]; s != nil {
			queue = append(queue, s.DependsOn...)
		} else {
			staying = append(staying, entry)
		}
	}
	return staying
}

// recordChanges records what was noted, in one step. Its subject leaves out the subtasks that only wait for others
// than before, as the neighbours of any item that comes or goes do.
func (f *listFollower) recordChanges() {
	var ids []SubtaskID
	whats := map[SubtaskID][]string{}
	for _, change := range f.changes {
		if whats[change.subtask] == nil {
			ids = append(ids, change.subtask)
		}
		whats[change.subtask] = append(whats[change.subtask], change.what)
	}
	f.changes = nil
	if ids == nil {
		return
	}
	step := Step{Transition: Transition{Event: Edit}, Actor: f.Coordinator(), Reason: "From the checklist in the body.\n"}
	var edited []SubtaskID
	for _, id := range ids {
		whats[id] = slices.Compact(whats[id])
		step.Reason += fmt.Sprintf("\n- %s: %s", id, strings.Join(whats[id], "; "))
		if !slices.Equal(whats[id], []string{f.reordered()}) {
			edited = append(edited, id)
		}
	}
	switch len(edited) {
	case 0:
		step.Summary = "follow the checklist's order in " + Plural(len(ids), "subtask")
	case 1:
		step.Subtask = edited[0]
		step.Summary = whats[edited[0]][0]
	default:
		step.Summary = "follow the checklist in " + Plural(len(edited), "subtask")
	}
	f.record(step)
}

// reordered is what is noted of a subtask whose dependencies change.
func (f *listFollower) reordered() string { return "set " + f.Spell("depende_de") }

// takeMarks moves each subtask whose box was marked, in the name of whoever marked it. If its state was changed as
// well, that stands.
func (f *listFollower) takeMarks() {
	byID := f.m.SubtasksByID()
	var marked []*checklist.Item
	for i, item := range f.Items {
		p, mark := &f.Pairs[i], item.Mark()
		s := byID[p.ID]
		if s == nil || mark == "" || pairing.Letter(mark) == p.Seen[pairing.Mark] {
			continue
		}
		own := markOf(f.m, s)
		if own != mark && (pairing.Letter(own) == p.Seen[pairing.Mark] || !f.Recorded) {
			marked = append(marked, item)
		}
	}
	for _, item := range marked {
		p := &f.Pairs[item.Index]
		s, to := byID[p.ID], stateOfMark[item.Mark()]
		step := Step{Transition: NewTransition(s.ID, s.State, to), ByEditor: true, Reason: "Marked in the checklist."}
		switch to {
		case Completed:
			s.Result = cmp.Or(s.Result, f.Localize("Ticked in the checklist."))
		case Pending:
			s.Result = "" // as in ReopenTask
		}
		s.setState(to)
		if len(marked) <= maxCascade {
			f.record(step)
		}
	}
	if len(marked) > maxCascade {
		f.record(Step{
			Transition: Transition{Event: Edit}, ByEditor: true, Summary: "mark " + Plural(len(marked), "subtask"),
			Reason: "Marked in the checklist.",
		})
	}
	// Each step has brought its subtask's record up to date.
	for i := range f.Pairs {
		if s := byID[f.Pairs[i].ID]; s != nil && s.Item != "" {
			f.Pairs[i].Seen = s.Item.Parts()
		}
	}
}

// MarksChanged reports whether a box was ticked, unticked or cancelled between two versions. Either may be nil.
func MarksChanged(prev, cur *Mission) bool {
	if prev == nil || cur == nil || prev.Body == cur.Body || len(cur.Subtasks) == 0 {
		return false
	}
	p := pairNow(prev)
	now := pairNow(cur)
	was := map[SubtaskID]checklist.Mark{}
	for i, item := range p.Items {
		was[p.Pairs[i].ID] = item.Mark()
	}
	return slices.ContainsFunc(now.Items, func(item *checklist.Item) bool {
		id := now.Pairs[item.Index].ID
		return id != "" && cmp.Or(was[id], item.Mark()) != item.Mark()
	})
}

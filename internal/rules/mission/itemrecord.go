package mission

import (
	"hash/fnv"
	"strconv"
	"strings"

	"control-mision/internal/rules/checklist"
)

// An ItemRecord ties a subtask to its item in the body's checklist, and says what that item was when the two last
// agreed. Whichever of them differs from it has changed since, so the rules need no earlier version of the file, and it
// does not matter how the change came: by a save, a merge or a pull request.
//
// This is a stored format: a letter for the mark, and then a fingerprint of each part, with dots between.
type ItemRecord string

// A part is one of the things that an item says.
type part int

// The parts, in the order in which a record has them.
const (
	partMark part = iota
	partName
	partOrder
	partDescription
	partAssignee
	partDue
	partCriteria
	partOptional
	partCount
)

// itemParts is an ItemRecord, split.
type itemParts [partCount]string

func (r ItemRecord) parts() (parts itemParts) {
	copy(parts[:], strings.Split(string(r), "."))
	return parts
}

func (parts itemParts) record() ItemRecord {
	return ItemRecord(strings.TrimRight(strings.Join(parts[:], "."), "."))
}

var markLetters = map[checklist.Mark]string{checklist.Open: "o", checklist.Done: "x", checklist.Cancelled: "c"}

// fingerprint is a short hash of some texts. It is empty if they are.
func fingerprint(texts ...string) string {
	text := strings.Join(texts, "\n")
	if text == "" {
		return ""
	}
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return strconv.FormatUint(uint64(hash.Sum32()), 36)
}

// Merge joins the changes that two sides made to a record, part by part, as their bodies are joined.
func (r ItemRecord) Merge(base, theirs ItemRecord) ItemRecord {
	switch {
	case r == base:
		return theirs
	case theirs == base:
		return r
	case r == "" || theirs == "": // one side removed the item
		return ""
	}
	merged, old, other := r.parts(), base.parts(), theirs.parts()
	for p := range merged {
		if merged[p] == old[p] {
			merged[p] = other[p]
		}
	}
	if ticked := markLetters[checklist.Done]; other[partMark] == ticked && old[partMark] != ticked {
		merged[partMark] = ticked
	}
	return merged.record()
}

// HasListOrder reports whether the subtask's dependencies are just those that the checklist gave it.
func (s *Subtask) HasListOrder() bool {
	return s.Item != "" && s.Item.parts()[partOrder] == fingerprint(s.DependsOn...)
}

// YieldOrder lets the checklist replace all of the subtask's dependencies, as none of them was added by hand.
func (s *Subtask) YieldOrder() {
	parts := s.Item.parts()
	parts[partOrder] = fingerprint(s.DependsOn...)
	s.Item = parts.record()
}

// partsOf fingerprints an item, but for its order, which depends on the subtasks.
func (r *Rules) partsOf(item *checklist.Item) (parts itemParts) {
	parts[partMark] = markLetters[item.Mark()]
	parts[partName] = fingerprint(Clean(item.Name))
	parts[partDescription] = fingerprint(item.Description)
	parts[partAssignee] = fingerprint(r.assigneeOf(item))
	parts[partDue] = fingerprint(item.Due)
	parts[partCriteria] = fingerprint(item.Criteria...)
	if item.Optional {
		parts[partOptional] = "o"
	}
	return parts
}

// assigneeOf is whom an item names. A name in the middle of its text counts only if it is an agent's or a person's.
func (r *Rules) assigneeOf(item *checklist.Item) string {
	if item.Assignee != "" {
		name, _ := r.Member(Clean(item.Assignee))
		return name
	}
	for _, mention := range item.Mentions {
		if name, known := r.Member(mention); known {
			return name
		}
	}
	return ""
}

// take gives a subtask what its item says in each part that has changed since it was seen. It returns the names of the
// keys that it changed.
func (r *Rules) take(s *Subtask, item *checklist.Item, seen *itemParts) (keys []string) {
	before, now := *s, r.partsOf(item)
	changed := func(p part) bool {
		differs := seen[p] != now[p]
		seen[p] = now[p]
		return differs
	}
	if changed(partName) {
		s.Name = Clean(item.Name)
	}
	if changed(partDescription) {
		s.Description = Clean(item.Description)
	}
	if changed(partAssignee) {
		s.Assignee = r.assigneeOf(item)
	}
	if changed(partDue) {
		due, _ := r.Config.Calendar.Parse(item.Due, true) // Check warns of one that is not a date
		s.Deadline = fixed(due)
	}
	if changed(partCriteria) {
		s.Criteria = cleanAll(item.Criteria)
	}
	if changed(partOptional) {
		s.Optional = item.Optional
	}
	if s.State.Open() && (s.Name != before.Name || s.Description != before.Description) {
		s.ConfirmedBy = "" // it was for other words
		s.markDestructive()
	}
	for i := range SubtaskKeyTable.Keys {
		if k := &SubtaskKeyTable.Keys[i]; !k.Same(&before, s) {
			keys = append(keys, k.Name)
		}
	}
	return keys
}

func cleanAll(texts []string) (cleaned []string) {
	for _, text := range texts {
		cleaned = append(cleaned, Clean(text))
	}
	return cleaned
}

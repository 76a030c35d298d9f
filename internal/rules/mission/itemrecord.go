package mission

import (
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/pairing"
)

// HasListOrder reports whether the subtask's dependencies are just those that the checklist gave it.
func (s *Subtask) HasListOrder() bool {
	return s.Item != "" && s.Item.Parts()[pairing.Order] == pairing.Fingerprint(s.DependsOn...)
}

// YieldOrder lets the checklist replace all of the subtask's dependencies, as none of them was added by hand.
func (s *Subtask) YieldOrder() {
	parts := s.Item.Parts()
	parts[pairing.Order] = pairing.Fingerprint(s.DependsOn...)
	s.Item = parts.Record()
}

// partsOf fingerprints an item, but for its order, which depends on the subtasks.
func (r *Rules) partsOf(item *checklist.Item) (parts pairing.Parts) {
	parts[pairing.Mark] = pairing.Letter(item.Mark())
	parts[pairing.Name] = pairing.Fingerprint(Clean(item.Name))
	parts[pairing.Description] = pairing.Fingerprint(item.Description)
	parts[pairing.Assignee] = pairing.Fingerprint(r.assigneeOf(item))
	parts[pairing.Due] = pairing.Fingerprint(item.Due)
	parts[pairing.Criteria] = pairing.Fingerprint(item.Criteria...)
	if item.Optional {
		parts[pairing.Optional] = "o"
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
func (r *Rules) take(s *Subtask, item *checklist.Item, seen *pairing.Parts) (keys []string) {
	before, now := *s, r.partsOf(item)
	changed := func(p pairing.Part) bool {
		differs := seen[p] != now[p]
		seen[p] = now[p]
		return differs
	}
	if changed(pairing.Name) {
		s.Name = Clean(item.Name)
	}
	if changed(pairing.Description) {
		s.Description = Clean(item.Description)
	}
	if changed(pairing.Assignee) {
		s.Assignee = r.assigneeOf(item)
	}
	if changed(pairing.Due) {
		due, _ := r.Config.Calendar.Parse(item.Due, true) // Check warns of one that is not a date
		s.Deadline = fixed(due)
	}
	if changed(pairing.Criteria) {
		s.Criteria = cleanAll(item.Criteria)
	}
	if changed(pairing.Optional) {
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

package mission

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/pairing"
)

// markBoxes edits the body so that each item shows what has become of its subtask: its mark, and its name. Where the
// subtasks have no records, it marks only those whose state has changed since an earlier version, which may be nil.
func (b *stepBuilder) markBoxes(earlier *Mission) {
	m := b.m
	behind := b.itemsBehind(earlier)
	if len(behind) == 0 || m.Repeat != "" {
		return
	}
	p := pairNow(m)
	var edits []document.Edit
	for i, item := range p.Items {
		s := behind[p.Pairs[i].ID]
		if s == nil {
			continue
		}
		shown, record := p.Show(item, b.markFor(s), s.Name)
		edits = append(edits, shown...)
		s.Item = record
	}
	m.Body = document.Apply(m.Body, edits)
}

// itemsBehind finds the subtasks whose items may need an edit, without reading the body.
func (b *stepBuilder) itemsBehind(earlier *Mission) map[SubtaskID]*Subtask {
	m := b.m
	recorded := m.hasRecords()
	if !recorded && (earlier == nil || !b.statesChanged(earlier)) {
		return nil
	}
	var before map[SubtaskID]*Subtask
	if !recorded {
		before = earlier.SubtasksByID()
	}
	behind := map[SubtaskID]*Subtask{}
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		seen, old := s.Item.Parts(), before[s.ID]
		differs := s.Item != "" &&
			(seen[pairing.Mark] != pairing.Letter(b.markFor(s)) || seen[pairing.Name] != pairing.Fingerprint(s.Name))
		moved := old != nil && old.State != s.State && markOf(earlier, old) != b.markFor(s)
		if differs || moved {
			behind[s.ID] = s
		}
	}
	return behind
}

func (b *stepBuilder) statesChanged(earlier *Mission) bool {
	return !slices.EqualFunc(earlier.Subtasks, b.m.Subtasks, func(old, s Subtask) bool { return old.State == s.State })
}

// markFor is markOf for the working copy, whose subtasks may be about to be reopened with it.
func (b *stepBuilder) markFor(s *Subtask) checklist.Mark {
	if b.reopening && s.CancelledWithMission() {
		return checklist.Open
	}
	return markOf(b.m, s)
}

package mission

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/pairing"
)

// HasPast reports whether the mission has on record that it was approved or finished.
func (m *Mission) HasPast() bool {
	return !m.StartedAt.IsZero() || !m.CompletedAt.IsZero() || !m.CancelledAt.IsZero()
}

// SharesPast reports whether a mission's record is that of another, as when its file is a copy.
func (m *Mission) SharesPast(other *Mission) bool {
	sameID := func(a, b Subtask) bool { return a.ID == b.ID }
	alike := m.Name == other.Name || m.Body != "" && m.Body == other.Body ||
		len(m.Subtasks) > 0 && slices.EqualFunc(m.Subtasks, other.Subtasks, sameID)
	return m.HasPast() && alike && !m.CreatedAt.IsZero() && m.CreatedAt.Equal(other.CreatedAt) &&
		m.StartedAt.Equal(other.StartedAt)
}

// Fresh returns a copy of an original as a mission that is yet to be approved. It has what is to be done, and nothing of
// what was done.
func (m *Mission) Fresh(original *Mission) *Mission {
	c := m.Clone()
	KeyTable.forget(c)
	c.Status = Status{State: Pending}
	c.Work = ""
	c.OverBudget = 0
	c.Body = untick(m.Body)
	c.Subtasks = slices.DeleteFunc(c.Subtasks, m.aroseFromWork)
	kept := c.SubtasksByID()
	for i := range c.Subtasks {
		s := &c.Subtasks[i]
		s.reset()
		if s.Name == original.Name && s.Item == "" { // a workflow gave it the mission's text
			s.Name = c.Name
		}
		var entries []string
		for _, entry := range s.DependsOn {
			entry = strings.TrimPrefix(entry, string(original.ID)+"/")
			if kept[SubtaskID(entry)] != nil || m.Subtask(SubtaskID(entry)) == nil {
				entries = append(entries, entry)
			}
		}
		s.DependsOn = entries
	}
	return c
}

// forget clears the keys that the program records.
func (tb *Table[T]) forget(t *T) {
	var zero T
	for i := range tb.Keys {
		if k := &tb.Keys[i]; k.Recorded {
			k.Copy(t, &zero)
		}
	}
}

// reset makes a subtask pending, as if nobody had worked on it.
func (s *Subtask) reset() {
	id, item, partner := s.ID, s.Item.Parts(), s.Partner
	chosen := s.Run == "" // before any run, the partner is one that a person typed
	SubtaskKeyTable.forget(s)
	s.ID = id
	if item[pairing.Mark] != "" {
		item[pairing.Mark] = pairing.Letter(checklist.Open)
	}
	s.Item = item.Record()
	if chosen {
		s.Partner = partner
	}
	s.Status = Status{State: Pending}
	s.BlockKind = ""
	s.Note = ""
	s.Result = ""
}

// aroseFromWork reports whether a subtask was added in the course of the work: a plan, a hand-over, a consultation or
// a follow-up.
func (m *Mission) aroseFromWork(s Subtask) bool {
	consultedBy := func(other Subtask) bool {
		return slices.Contains(other.DependsOn, string(s.ID)) &&
			(strings.HasPrefix(string(s.ID), consultationStem(&other, i18n.Spanish)) ||
				strings.HasPrefix(string(s.ID), consultationStem(&other, i18n.English)))
	}
	return s.Plans != "" || s.Parent != "" || s.FollowUp != "" ||
		s.Type == agent.Architecture && slices.ContainsFunc(m.Subtasks, consultedBy)
}

// untick opens the boxes that are done or cancelled.
func untick(body string) string {
	var edits []document.Edit
	for _, line := range document.Lines(body) {
		if box := line.Box; box != nil && (box.Ticked() || box.Mark == string(checklist.Cancelled)) {
			edits = append(edits, box.Remark(string(checklist.Open)))
		}
	}
	return document.Apply(body, edits)
}

package mission

import "control-mision/internal/base/document"

// KeepDeadlineDay returns an open mission with its deadline on the same day in a new zone, if it is the end of a day in
// the old one. That is how commands once wrote a day. It is nil for any other mission.
func (m *Mission) KeepDeadlineDay(before, now document.Calendar) *Mission {
	day, wholeDay := before.EndOfDay(m.Deadline)
	_, stillWhole := now.EndOfDay(m.Deadline)
	deadline, err := now.Parse(day, true)
	if !m.State.Open() || !wholeDay || stillWhole || err != nil {
		return nil
	}
	next := m.Clone()
	next.Deadline = fixed(deadline)
	return next
}

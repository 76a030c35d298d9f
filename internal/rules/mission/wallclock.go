package mission

import (
	"time"

	"control-mision/internal/base/document"
)

// wallClock is what a clock in a zone shows at a time, as a time in UTC, where no hour is skipped or repeated.
func wallClock(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// fromWallClock returns when a clock in a zone first shows a wall-clock time. For a time that daylight saving skips,
// that is the moment of the jump.
func fromWallClock(wall time.Time, zone *time.Location) time.Time {
	// In a gap or a repeated hour, time.Date may choose either side.
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
	start, end := t.ZoneBounds()
	shown := wallClock(t, zone)
	if shown.After(wall) {
		return start
	}
	if shown.Before(wall) {
		return end
	}
	if !start.IsZero() {
		_, offsetBefore := start.Add(-time.Second).Zone()
		earlier := wall.Add(-time.Duration(offsetBefore) * time.Second)
		if earlier.Before(start) {
			return earlier.In(zone)
		}
	}
	return t
}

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

package mission

import "time"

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

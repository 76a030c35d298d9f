// Package recurrence reads the schedule of a recurring mission, and follows it on a time zone's wall clock.
package recurrence

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

var periodWords = document.NewVocabulary(
	document.Term{Name: "@hourly", Aliases: []string{"cada_hora"}},
	document.Term{Name: "@daily", Aliases: []string{"diario", "diaria", "midnight"}},
	document.Term{Name: "@weekly", Aliases: []string{"semanal"}},
	document.Term{Name: "@monthly", Aliases: []string{"mensual"}},
	document.Term{Name: "@yearly", Aliases: []string{"anual", "annually"}},
)

// A Schedule says when each period begins.
type Schedule struct{ cron cron.Schedule }

// Parse reads a cron expression of five fields, or a word such as "diario".
func Parse(text string) (Schedule, error) {
	parsed, err := parseCron(text)
	return Schedule{parsed}, err
}

func parseCron(text string) (cron.Schedule, error) {
	if word := periodWords.Lookup(text); word != "" {
		return cron.ParseStandard(word)
	}
	// The library's "@every" and "TZ=" would give clones periods of their own.
	fields := strings.Fields(text)
	if len(fields) != 5 || strings.ContainsAny(text, "@=") {
		return nil, i18n.Errorf("it needs five fields")
	}
	days := strings.Split(fields[4], ",") // in most crons 7 is Sunday too
	for i, day := range days {
		if from, ok := strings.CutSuffix(day, "-7"); ok {
			days[i] = from + "-6,0"
		} else if day == "7" {
			days[i] = "0"
		}
	}
	s, err := cron.ParseStandard(strings.Join(append(fields[:4], strings.Join(days, ",")), " "))
	if err == nil && s.Next(time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		err = i18n.Errorf("no day matches it")
	}
	return s, err
}

// Next is when the first period after a time begins, or zero if none does. It goes by the zone's wall clock, so a
// change of daylight saving neither skips a period nor repeats one.
func (s Schedule) Next(after time.Time, zone *time.Location) time.Time {
	for wall := s.cron.Next(wallClock(after, zone)); !wall.IsZero(); wall = s.cron.Next(wall) {
		if period := fromWallClock(wall, zone); period.After(after) {
			return period
		}
	}
	return time.Time{}
}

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

package mission

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/recurrence"
)

// schedule makes a key that holds a cron expression. It is validated, and kept as typed.
func schedule[T any](words string, about i18n.Text, at func(*T) *string) Key[T] {
	k := prose(words, about, at)
	k.shape.Examples = []string{"0 9 * * 1", "@daily"}
	k.read = func(r *reader, f document.Field, t *T) {
		*at(t) = r.Text(f)
		if *at(t) == "" {
			return
		}
		text, _, _ := strings.Cut(*at(t), " #")
		*at(t) = strings.TrimSpace(text)
		if _, err := recurrence.Parse(*at(t)); err != nil {
			r.Invalid(f, i18n.Textf("%s is not a cron expression: %s",
				document.Quote(*at(t)), i18n.Of(err).Rewrite(func(s string) string { return document.Shorten(s, 80) })),
				`write minute, hour, day, month and weekday, as in "0 9 * * 1" for Mondays at 9:00, or diario, semanal or mensual`)
		}
	}
	return k
}

// IsActiveTemplate reports whether the mission is recurring, and is neither a draft, paused nor finished.
func (m *Mission) IsActiveTemplate() bool {
	return m.Repeat != "" && !m.Draft && (m.State == Pending || m.State == InProgress)
}

// NextPeriod is when, after a time, a recurring mission next creates an instance. It is zero for any other mission.
func (r *Rules) NextPeriod(m *Mission, after time.Time) time.Time {
	if !m.IsActiveTemplate() {
		return time.Time{}
	}
	s, err := recurrence.Parse(m.Repeat)
	if err != nil {
		return time.Time{}
	}
	return s.Next(after, r.Config.Calendar.Zone)
}

// MaxCatchUp is how many missed periods get their missions after downtime.
const MaxCatchUp = 50

// Periods lists the periods that have begun and have no instance yet, oldest first. dropped is set if there were more
// than MaxCatchUp, of which it returns the latest.
func (r *Rules) Periods(m *Mission, now time.Time) (periods []time.Time, dropped bool) {
	last := cmp.Or(m.RepeatedAt, m.CreatedAt)
	if !m.IsActiveTemplate() || last.IsZero() {
		return nil, false
	}
	// Look back in growing windows, to avoid stepping through years of periods that would be dropped.
	for window := time.Hour; ; window *= 4 {
		from := now.Add(-window)
		complete := window > 50*365*24*time.Hour
		if !from.After(last) {
			from = last
			complete = true
		}
		periods = nil
		for t := r.NextPeriod(m, from); !t.IsZero() && !t.After(now); t = r.NextPeriod(m, t) {
			periods = append(periods, t)
		}
		if len(periods) > MaxCatchUp {
			return periods[len(periods)-MaxCatchUp:], true
		}
		if complete {
			return periods, false
		}
	}
}

// Instance returns the mission that a recurring one creates for a period. It depends on nothing else, so every clone
// creates the same.
func (m *Mission) Instance(period time.Time) *Mission {
	c := m.Clone()
	c.ID = m.ID + ID(period.Format("-20060102-1504"))
	c.Name = fmt.Sprintf("%s (%s)", m.Name, strings.TrimSuffix(period.Format("2006-01-02 15:04"), " 00:00"))
	c.Repeat = ""
	c.RepeatedAt = time.Time{}
	c.Origin = m.ID
	c.CreatedAt = period.UTC()
	c.Status = Status{State: Pending}
	c.Deadline = time.Time{}
	if m.Deadline.After(m.CreatedAt) {
		c.Deadline = period.UTC().Add(m.Deadline.Sub(m.CreatedAt))
	}
	for i := range c.Subtasks {
		c.Subtasks[i].Status = Status{State: Pending}
		if due := &c.Subtasks[i].Deadline; due.After(m.CreatedAt) {
			*due = period.UTC().Add(due.Sub(m.CreatedAt))
		} else {
			*due = time.Time{}
		}
		c.Subtasks[i].ConfirmedBy = "" // each instance needs its own confirmation
	}
	return c
}

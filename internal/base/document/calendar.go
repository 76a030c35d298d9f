package document

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"control-mision/internal/base/i18n"
)

// DateOrder says how to read a date such as 03/04/2027.
type DateOrder string

// The orders. With none, such a date is refused.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// A Calendar is what a date needs beside its text. The zero value is UTC with no order.
type Calendar struct {
	Zone  *time.Location
	Order DateOrder
}

// A DateError says why a date was not read.
type DateError struct{ Problem, Hint i18n.Text }

// The patterns are compiled on first use: most commands read only stamps.
var datePatterns = sync.OnceValue(func() (p struct{ clock, yearFirst, numeric, words, span *regexp.Regexp }) {
	p.clock = regexp.MustCompile(
		`(?:t|,? +(?:(?:a las?|at) +)?)(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,]\d+)?)? *([ap]\.? ?m\.?|h)?| *([ap]\.? ?m\.?)) *(z|utc|gmt|(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?)?$`,
	)
	p.yearFirst = regexp.MustCompile(`^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))$`)
	p.numeric = regexp.MustCompile(`^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})$`)
	p.words = regexp.MustCompile(`\d+|\pL+`)
	p.span = regexp.MustCompile(`^(\d+(?:[.,]\d+)?) *([a-z]+)[ ,]*(?:y |and )?`)
	return p
})

// Parse reads a date as people type it. With no time of day it is the day's
// first second or, with endOfDay, its last.
func (c Calendar) Parse(text string, endOfDay bool) (time.Time, *DateError) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return checkYear(t.Truncate(time.Second), text)
	}
	date := strings.Join(strings.Fields(Fold(text)), " ")
	zone := c.Zone
	if zone == nil {
		zone = time.UTC
	}
	var clock [3]int
	if endOfDay {
		clock = [3]int{23, 59, 59}
	}
	if m := datePatterns().clock.FindStringSubmatch(date); m != nil {
		date = strings.TrimSuffix(date, m[0])
		clock = [3]int{number(m[1]), number(m[2]), number(m[3])}
		if half := m[4] + m[5]; half != "" && half != "h" && clock[0] <= 12 {
			clock[0] %= 12
			if half[0] == 'p' {
				clock[0] += 12
			}
		}
		if m[6] != "" {
			zone = offsetZone(m[6])
		}
	}
	year, month, day, err := c.day(date, text)
	if err != nil {
		return time.Time{}, err
	}
	noon := time.Date(year, time.Month(month), day, 12, 0, 0, 0, time.UTC)
	if noon.Day() != day || int(noon.Month()) != month || clock[0] > 23 || clock[1] > 59 || clock[2] > 59 || zone == nil {
		return time.Time{}, &DateError{
			i18n.Textf("%s is not on the calendar", Quote(text)),
			"check the day, the month and the time",
		}
	}
	return checkYear(time.Date(year, time.Month(month), day, clock[0], clock[1], clock[2], 0, zone), text)
}

// EndOfDay reports whether a time is what Parse makes of a deadline with no time of day, and gives that day.
func (c Calendar) EndOfDay(t time.Time) (day string, ok bool) {
	if c.Zone == nil || t.IsZero() {
		return "", false
	}
	t = t.In(c.Zone)
	return t.Format(time.DateOnly), t.Format(time.TimeOnly) == "23:59:59"
}

func checkYear(t time.Time, text string) (time.Time, *DateError) {
	if t.Year() < 1900 || t.Year() > 9998 {
		return time.Time{}, &DateError{i18n.Textf("%s has an unlikely year", Quote(text)), "use a year from 1900 to 9998"}
	}
	return t, nil
}

func (c Calendar) day(date, typed string) (year, month, day int, err *DateError) {
	if m := datePatterns().yearFirst.FindStringSubmatch(date); m != nil {
		return number(m[1]), number(m[2] + m[4]), number(m[3] + m[5]), nil
	}
	if m := datePatterns().numeric.FindStringSubmatch(date); m != nil {
		a, b, year := number(m[1]), number(m[2]), number(m[3])
		switch {
		case a > 12 || a == b || b <= 12 && c.Order == DayFirst:
			return year, b, a, nil
		case b > 12 || c.Order == MonthFirst:
			return year, a, b, nil
		}
		return 0, 0, 0, &DateError{i18n.Textf("%s is ambiguous: the day or the month may come first", Quote(typed)),
			`write it as YYYY-MM-DD, or set "date_order: dmy" or "mdy" in control-mision/config.yaml`}
	}
	unread := &DateError{i18n.Textf("%s is not a date", Quote(typed)),
		"write it with the whole year, as in 2027-01-15, 2027-01-15 17:00 or 15 January 2027"}
	words := datePatterns().words.FindAllString(date, 12)
	for i, word := range words {
		m := monthOf(word)
		switch {
		case startsWithDigit(word) && len(word) == 4 && year == 0:
			year = number(word)
		case startsWithDigit(word) && len(word) <= 2 && day == 0:
			day = number(word)
		case m > 0 && (month == 0 || words[0] == "mar" && i > 0): // "mar" is also martes
			month = m
		case !strings.Contains(dateFillers, " "+word+" "):
			return 0, 0, 0, unread
		}
	}
	if year == 0 || month == 0 || day == 0 {
		return 0, 0, 0, unread
	}
	return year, month, day, nil
}

const dateFillers = " de del el of the st nd rd th º o lunes martes miercoles jueves viernes sabado domingo lun mie jue vie sab dom" +
	" monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun "

func monthOf(word string) int {
	months := [...]string{"enero january", "febrero february", "marzo march", "abril april", "mayo may",
		"junio june", "julio july",
		"agosto august", "septiembre setiembre september", "octubre october", "noviembre november", "diciembre december"}
	for i, names := range months {
		if len(word) >= 3 && strings.Contains(" "+names, " "+word) {
			return i + 1
		}
	}
	return 0
}

// offsetZone reads "z", "utc+1" or "-05:30". It returns nil for an offset that no place has.
func offsetZone(text string) *time.Location {
	text = strings.TrimLeft(text, "zutcgm")
	if text == "" {
		return time.UTC
	}
	digits := strings.ReplaceAll(text[1:], ":", "")
	if len(digits) <= 2 {
		digits += "00"
	}
	hours, minutes := number(digits)/100, number(digits)%100
	if hours > 14 || minutes > 59 {
		return nil
	}
	seconds := hours*3600 + minutes*60
	if text[0] == '-' {
		seconds = -seconds
	}
	return time.FixedZone("", seconds)
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the patterns let only digits through, or nothing
	return n
}

// ParseDuration reads "90m", "1h30m", "1,5 h", "2 días" or "1 week". A day is 24 hours.
func ParseDuration(text string) (time.Duration, bool) {
	if d, err := time.ParseDuration(text); err == nil {
		return max(d, 0), d >= 0
	}
	var total float64
	for rest := strings.TrimSpace(Fold(text)); rest != ""; {
		m := datePatterns().span.FindStringSubmatch(rest)
		if m == nil || unitOf(m[2]) == 0 {
			return 0, false
		}
		amount, _ := strconv.ParseFloat(strings.Replace(m[1], ",", ".", 1), 64)
		total, rest = total+amount*float64(unitOf(m[2])), rest[len(m[0]):]
	}
	if text == "" || total > float64(100*365*24*time.Hour) {
		return 0, false
	}
	return time.Duration(total), true
}

func unitOf(word string) time.Duration {
	switch word {
	case "ms":
		return time.Millisecond
	case "s", "seg", "sec", "secs", "segundo", "segundos", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minuto", "minutos", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hora", "horas", "hour", "hours":
		return time.Hour
	case "d", "dia", "dias", "day", "days":
		return 24 * time.Hour
	case "w", "sem", "semana", "semanas", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

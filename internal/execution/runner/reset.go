package runner

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
)

var (
	// resetAfter is as in gemini's "Your quota will reset after 4h12m3s" and "Please retry in 34.5s".
	resetAfter = document.Pattern(`(?i)(?:resets? (?:after|in)|retry in|try again in) ((?:[\d.]+(?:ms|h|m|s))+)\b`)
	// resetAt is as in codex's "try again at Jan 2nd, 2027 3:05 PM" and claude's "resets Jan 2, 3pm (Europe/Madrid)".
	resetAt = document.Pattern(`(?i)(?:try again at|resets(?: at)?) ` +
		`(?:([a-z]{3} \d\d?)(?:st|nd|rd|th)?,? (?:(\d{4}),? )?(?:at )?)?(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`)
)

// statedReset is when a message says that a usage limit ends, or zero. A time with no zone is in that of now.
func statedReset(said string, now time.Time) time.Time {
	if found := resetAfter().FindStringSubmatch(said); found != nil {
		if wait, err := time.ParseDuration(strings.ToLower(found[1])); err == nil {
			return now.Add(wait)
		}
	}
	found := resetAt().FindStringSubmatch(said)
	if found == nil {
		return time.Time{}
	}
	day := found[1]
	year := found[2]
	hour := found[3]
	minute := found[4]
	half := found[5]
	zoneName := found[6]
	if zoneName != "" {
		zone, err := time.LoadLocation(zoneName)
		if err != nil {
			return time.Time{}
		}
		now = now.In(zone)
	}
	text := cmp.Or(day, now.Format("Jan 2")) + " " + cmp.Or(year, strconv.Itoa(now.Year())) + " " +
		hour + ":" + cmp.Or(minute, "00") + strings.ToUpper(half)
	at, err := time.ParseInLocation("Jan 2 2006 3:04PM", text, now.Location())
	if err != nil {
		return time.Time{}
	}
	at = at.Add(time.Minute) // its seconds were cut off
	switch {
	case at.After(now) || year != "":
		return at
	case day == "":
		return at.AddDate(0, 0, 1)
	}
	return at.AddDate(1, 0, 0)
}

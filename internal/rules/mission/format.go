package mission

import (
	"fmt"
	"strings"
	"time"

	"control-mision/internal/base/document"
)

// Plural writes "1 subtask" or "2 subtasks".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// FormatDuration writes a length of time in its two largest units, as in "2d 3h" or "45m".
func FormatDuration(d time.Duration) string {
	units := []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for i, u := range units {
		if d < u.size {
			continue
		}
		text := fmt.Sprintf("%d%s", d/u.size, u.name)
		if i+1 < len(units) && d%u.size >= units[i+1].size {
			text += fmt.Sprintf(" %d%s", d%u.size/units[i+1].size, units[i+1].name)
		}
		return text
	}
	return d.Round(time.Millisecond).String()
}

// Clean trims a text from a command, and removes what a file may not hold, such as control characters.
func Clean(text string) string { return strings.TrimSpace(document.Printable(text)) }

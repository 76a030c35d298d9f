package document

import "strings"

// DiffLines returns all the lines of two texts, each after "- ", "+ " or two spaces.
func DiffLines(before, after string) (lines []string) {
	old, done := splitLines(before), 0
	add := func(mark string, some []string) {
		for _, line := range some {
			lines = append(lines, mark+strings.TrimRight(line, "\r\n"))
		}
	}
	for _, h := range hunks(old, splitLines(after)) {
		add("  ", old[done:h.from])
		add("- ", old[h.from:h.to])
		add("+ ", h.lines)
		done = h.to
	}
	add("  ", old[done:])
	return lines
}

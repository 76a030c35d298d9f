package document

import (
	"slices"
	"strings"
)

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

// ChangedLines is DiffLines without the lines that both texts have.
func ChangedLines(before, after string) []string {
	return slices.DeleteFunc(DiffLines(strings.TrimSpace(before)+"\n", strings.TrimSpace(after)+"\n"),
		func(line string) bool { return strings.HasPrefix(line, " ") })
}

package proof

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// maxExcerpt fits the last failure that a mission's file keeps. The end of the output has at least minTail of it.
const maxExcerpt, minTail = 1800, 300

// maxExcerptLine keeps one long line from crowding out the other failures.
const maxExcerptLine = 200

var (
	// valueLine matches the lines in which a test runner shows what it got. Those with what it expected are error lines.
	valueLine = document.Pattern(`(?i)^(?:actual|received)\b`)
	// opensValue matches such a line whose value is on the next one, as in TAP's YAML.
	opensValue = document.Pattern(`(?i)^(?:actual|received|expected):\s*(?:[|>]-?)?$`)
	// stackFrame matches a line of a stack trace, in which "assert" and "error" are only the names of functions.
	stackFrame = document.Pattern(`^at:? \S`)
)

// excerpt shortens a long output to its first error lines and its end. The errors may be far from the end, before the
// tests that passed or a list of warnings.
func excerpt(output string) string {
	if len(output) <= maxExcerpt {
		return output
	}
	var first strings.Builder
	for _, line := range errorLinesOf(output[:len(output)-minTail]) {
		if first.Len()+len(line)+1 > maxExcerpt-minTail {
			break
		}
		first.WriteString(line + "\n")
	}
	tail := output[len(output)-(maxExcerpt-first.Len()):]
	return strings.ToValidUTF8(first.String()+"…"+tail, "")
}

// errorLinesOf lists the lines that name a failure or show its values, as many as could fit an excerpt.
func errorLinesOf(output string) (lines []string) {
	var previous, heading string
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		switch {
		case len(lines) > maxExcerpt/4:
			return lines
		case opensValue().MatchString(previous) && len(lines) > 0:
			lines[len(lines)-1] = document.Shorten(strings.TrimRight(previous, "|>- ")+" "+line, maxExcerptLine)
		case strings.HasPrefix(line, "# ") && !errorLine().MatchString(line): // TAP names a test before its assertions
			heading = line
		case successLine().MatchString(line), stackFrame().MatchString(line), repeatsFailure(line, lines):
		case errorLine().MatchString(line), valueLine().MatchString(line):
			if heading != "" && strings.HasPrefix(line, "not ok") {
				lines, heading = append(lines, document.Shorten(heading, maxExcerptLine)), ""
			}
			lines = append(lines, document.Shorten(line, maxExcerptLine))
		}
		previous = line
	}
	return lines
}

// repeatsFailure reports whether a line is the top of a stack trace, with a message that one of the last lines had.
func repeatsFailure(line string, lines []string) bool {
	message, isError := strings.CutPrefix(line, "Error: ")
	return isError && slices.ContainsFunc(lines[max(0, len(lines)-4):], func(earlier string) bool {
		return strings.HasSuffix(earlier, message)
	})
}

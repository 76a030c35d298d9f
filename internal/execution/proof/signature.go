package proof

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

var (
	// errorLine matches the lines in which test runners and compilers say what is wrong.
	errorLine = document.Pattern(
		`(?i)fail|error|panic|exception|assert|not ok|not found|no such|cannot|can't|denied|refused|missing|undefined|` +
			`expected|\bgot\b|\bwant|^E\s|\.\w+:\d+:|^\s*(?:[✗✕✖×●]|\d+\) )`,
	)
	// successLine matches a test that passed, whose name may have any word in it, and the totals.
	successLine = document.Pattern(
		`(?i)^\s*(?:ok\b|[✓✔√]|--- (?:pass|skip)|=== |# subtest|pass\b)|\bpassed\b|\bpassing\b|\.\.\. ok$`,
	)
	// noise matches what changes from one run to the next: temporary paths, times, addresses and line numbers.
	noise = document.Pattern(`/(?:tmp|var/folders)/\S*|\d+(?:[.:,-]\d+)+\w*|\d+ ?[nµum]?s\b|0x[[:xdigit:]]+|` +
		`\b[[:xdigit:]]{8,}\b|\d{3,}|:\d+|line \d+|ok \d+`)
)

// failureSignature returns a failure's error lines, sorted and without noise, followed by the text of the exit error.
// If no line looks like an error, all lines count.
func failureSignature(output string, exitErr error, dir string) []string {
	var errorLines, all []string
	for line := range strings.Lines(strings.ReplaceAll(output, dir, "")) {
		line = strings.TrimSpace(line)
		plain := strings.Join(strings.Fields(noise().ReplaceAllString(line, "")), " ")
		if plain == "" || successLine().MatchString(line) {
			continue
		}
		all = append(all, plain)
		if errorLine().MatchString(line) {
			errorLines = append(errorLines, plain)
		}
	}
	if len(errorLines) == 0 {
		errorLines = all
	}
	slices.Sort(errorLines)
	return append(slices.Compact(errorLines), strings.ReplaceAll(exitErr.Error(), dir, ""))
}

// FailsLike reports whether a failure has no error line that an earlier failure of the same check lacked.
func (r *Result) FailsLike(earlier Result) bool {
	// A signature of one item has only the exit error. Such a silent failure matches only another silent one.
	if earlier.Passed || earlier.Check != r.Check || len(r.signature) == 1 && len(earlier.signature) > 1 {
		return false
	}
	known := map[string]bool{}
	for _, line := range earlier.signature {
		known[line] = true
	}
	return !slices.ContainsFunc(r.signature, func(line string) bool { return !known[line] })
}

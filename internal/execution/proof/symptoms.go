package proof

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

var (
	// complaint matches the lines in which test runners and compilers say what is wrong.
	complaint = document.Pattern(
		`(?i)fail|error|panic|exception|assert|not ok|not found|no such|cannot|can't|denied|refused|missing|undefined|` +
			`expected|\bgot\b|\bwant|^E\s|\.\w+:\d+:|^\s*(?:[✗✕✖×●]|\d+\) )`,
	)
	// success matches a test that passed, whose name may have any word in it, and the totals.
	success = document.Pattern(
		`(?i)^\s*(?:ok\b|[✓✔√]|--- (?:pass|skip)|=== |# subtest|pass\b)|\bpassed\b|\bpassing\b|\.\.\. ok$`,
	)
	// noise matches what changes from one run to the next: temporary paths, times, addresses and line numbers.
	noise = document.Pattern(`/(?:tmp|var/folders)/\S*|\d+(?:[.:,-]\d+)+\w*|\d+ ?[nµum]?s\b|0x[[:xdigit:]]+|` +
		`\b[[:xdigit:]]{8,}\b|\d{3,}|:\d+|line \d+|ok \d+`)
)

// The sizes of an excerpt's two parts. Together they fit the last failure that a mission's file keeps.
const maxComplaints, maxTail = 600, 900

// excerpt is the end of a long output, after the first lines that say what is wrong. Those may be far from the end,
// behind the tests that passed or a list of warnings.
func excerpt(output string) string {
	if len(output) <= maxComplaints+maxTail {
		return output
	}
	before, tail := output[:len(output)-maxTail], output[len(output)-maxTail:]
	var first strings.Builder
	for line := range strings.Lines(before) {
		if !complaint().MatchString(line) || success().MatchString(strings.TrimSpace(line)) {
			continue
		}
		line = document.Shorten(line, maxComplaints/3) + "\n"
		if first.Len()+len(line) > maxComplaints {
			break
		}
		first.WriteString(line)
	}
	return strings.ToValidUTF8(first.String()+"…"+tail, "")
}

// symptomsOf reduces a failure to the lines that say what went wrong or, with none, to all its lines, and how it ended.
func symptomsOf(output string, ending error, dir string) []string {
	var complaints, all []string
	for line := range strings.Lines(strings.ReplaceAll(output, dir, "")) {
		line = strings.TrimSpace(line)
		plain := strings.Join(strings.Fields(noise().ReplaceAllString(line, "")), " ")
		if plain == "" || success().MatchString(line) {
			continue
		}
		all = append(all, plain)
		if complaint().MatchString(line) {
			complaints = append(complaints, plain)
		}
	}
	if len(complaints) == 0 {
		complaints = all
	}
	slices.Sort(complaints)
	return append(slices.Compact(complaints), strings.ReplaceAll(ending.Error(), dir, ""))
}

// FailsLike reports whether a failure shows nothing that an earlier one of the same command did not.
func (r *Result) FailsLike(earlier Result) bool {
	// One that says nothing is like only another that says nothing. The last symptom is how it ended.
	if earlier.Passed || earlier.Check != r.Check || len(r.symptoms) == 1 && len(earlier.symptoms) > 1 {
		return false
	}
	known := map[string]bool{}
	for _, symptom := range earlier.symptoms {
		known[symptom] = true
	}
	return !slices.ContainsFunc(r.symptoms, func(symptom string) bool { return !known[symptom] })
}

package runlog

import (
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	log := "the end of a cut line\n== m/a, attempt 1\n" + StepMark + CommandStep(
		"",
		"npm ci",
	) + "\nadded 3\n! npm's own\n" +
		"== claude is at work\nI will look.\n\nThen edit.\n" +
		`→ Edit {"replace_all":false,"file_path":"src/\u00f1.go","old_string":"x…` + "\n" +
		`→ Bash {"command":"echo \"a long li…` + "\n→ read The README\n! refused: rm\n" +
		StepMark + CommandStep(
		"tests",
		"go test: all",
	) + "\n=== RUN A\n  ok\n== done: Fine"
	want := []Entry{
		{Kind: Words, Text: "the end of a cut line"},
		{Kind: Step, Text: "m/a, attempt 1"},
		{Kind: Setup, Text: "npm ci", Output: "added 3\n! npm's own"},
		{Kind: Step, Text: "claude is at work"},
		{Kind: Words, Text: "I will look.\n\nThen edit."},
		{Kind: Tool, Name: "Edit", Text: "src/ñ.go"},
		{Kind: Tool, Name: "Bash", Text: `echo "a long li…`},
		{Kind: Tool, Name: "read", Text: "The README"},
		{Kind: Warning, Text: "refused: rm"},
		{Kind: Check, Name: "tests", Text: "go test: all", Output: "=== RUN A\n  ok"},
		{Kind: Step, Text: "done: Fine"},
	}
	if got := Parse(log); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

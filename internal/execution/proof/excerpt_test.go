package proof

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnExcerptOfTAPHasEveryFailureWithItsValues(t *testing.T) {
	var output strings.Builder
	var want []string
	for n := range 6 {
		fmt.Fprintf(&output, "# parses flag %d\nok 1 should be truthy\nnot ok %[1]d should be deeply equivalent\n  ---\n"+
			"    operator: deepEqual\n    expected: |-\n      { x: %[1]d }\n    actual:   '%[1]d'\n"+
			"    at: Test.<anonymous> (/work/test/parse.js:12:4)\n    stack: |-\n      Error: should be deeply equivalent\n%s  ...\n",
			n, strings.Repeat("          at Test.assert [as _assert] (/work/node_modules/tape/lib/test.js:312:48)\n", 9))
		want = append(
			want,
			fmt.Sprintf(
				"# parses flag %d\nnot ok %[1]d should be deeply equivalent\nexpected: { x: %[1]d }\nactual: '%[1]d'",
				n,
			),
		)
	}
	output.WriteString(strings.Repeat("ok 9 should be strictly equal\n", 100) + "# fail  6")
	got := excerpt(output.String())
	for _, part := range append(want, "# fail  6") {
		if !strings.Contains(got, part) || len(got) > maxExcerpt+len("…") {
			t.Fatalf("%q is not in these %d bytes:\n%s", part, len(got), got)
		}
	}
}

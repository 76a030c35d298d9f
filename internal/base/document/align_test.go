package document

import (
	"fmt"
	"strings"
	"testing"
)

func TestAlignFindsWhatMovedOrWasReworded(t *testing.T) {
	// An entry that starts with "x" is ticked.
	entries := func(list string) (all []Entry) {
		for text := range strings.SplitSeq(list, ", ") {
			text, ticked := strings.CutPrefix(text, "x ")
			all = append(all, Entry{Key: text, Text: text, State: fmt.Sprint(ticked)})
		}
		return all
	}
	for _, c := range [][3]string{
		{"a, b, c", "c, a, b", "[1 2 0]"},
		{"a, b, c", "a, other, c", "[0 1 2]"},
		{"a, x b, c", "a, other, c", "[0 -1 2]"},
		{"a, b, c", "b, c, other", "[-1 0 1]"},
		{"a, write the guide", "a, new, x write the short guide", "[0 2]"},
		{"1.1 write the long guide now, b", "b, 1.2 write the long guide now", "[1 0]"},
		{"test, test", "x test, test", "[0 1]"},
		{"x test, test", "test", "[-1 0]"},
		{"a, test, b, test", "a, b, test", "[0 -1 1 2]"},
	} {
		if got := fmt.Sprint(Align(entries(c[0]), entries(c[1]))); got != c[2] {
			t.Errorf("%q to %q gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

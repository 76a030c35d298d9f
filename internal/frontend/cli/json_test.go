package cli

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestAListEncodedInParallelIsTheSameJSON(t *testing.T) {
	for _, length := range []int{1, 32, 33, 5000} {
		list := make([][]string, length)
		for i := range list {
			list[i] = []string{fmt.Sprintf("<%d>\u202e]\n", i)}
		}
		var got, want strings.Builder
		testbed.Must(t, encodeInParallel(&got, list))
		testbed.Must(t, newEncoder(&want).Encode(list))
		if got.String() != want.String() {
			t.Errorf("a list of %d differs:\n%.200s\n%.200s", length, got.String(), want.String())
		}
	}
}

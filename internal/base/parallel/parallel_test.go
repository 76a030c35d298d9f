package parallel

import (
	"slices"
	"testing"
)

func TestForVisitsEachNumberOnce(t *testing.T) {
	for _, n := range []int{0, 1, 15, 16, 17, 33, 1000, 20_001} {
		visits := make([]int, n)
		For(n, func(i int) { visits[i]++ })
		if i := slices.IndexFunc(visits, func(count int) bool { return count != 1 }); i >= 0 {
			t.Errorf("of %d numbers, %d was visited %d times", n, i, visits[i])
		}
	}
}

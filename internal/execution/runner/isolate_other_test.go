//go:build unix && !linux

package runner

import "testing"

func isolate(t *testing.T) bool {
	t.Helper()
	t.Skip("real programs are only run in a network namespace, which needs Linux")
	return false
}

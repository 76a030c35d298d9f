//go:build !linux

package testbed

import "testing"

// Isolate skips the test, as only Linux has network namespaces.
func Isolate(t *testing.T, _ ...string) bool {
	t.Helper()
	t.Skip("real programs are only run in a network namespace, which needs Linux")
	return false
}

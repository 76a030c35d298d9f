// Package e2e is the harness of the end-to-end tests, which run the real programs in temporary workspaces.
package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"control-mision/internal/dev/testbed"
)

// Main runs a package's tests with the test binary first on PATH, under the name of each program.
// If MISION_TEST_INSTALLED names a folder, the programs in that folder are tested instead.
func Main(m *testing.M, programs map[string]func()) {
	testscript.Main(suite{m}, programs)
}

// A suite is the tests of one package. testscript calls Run once it has set PATH.
type suite struct{ m *testing.M }

func (s suite) Run() int {
	if dir := os.Getenv("MISION_TEST_INSTALLED"); dir != "" {
		_ = os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")) // the next line shows a failure
		if found, _ := exec.LookPath("mision"); filepath.Dir(found) != filepath.Clean(dir) {
			panic("there is no mision in " + dir)
		}
	}
	return testbed.Main(s.m)
}

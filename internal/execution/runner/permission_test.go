//go:build unix

package runner

import (
	"os"
	"slices"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/sandbox"
)

func TestCommandsThatNeedNoShell(t *testing.T) {
	dir := testbed.NewDir(t)
	testbed.Must(t, os.Symlink(t.TempDir(), dir.Path("out")))
	job := Job{Dir: dir.Root, Commands: [][]string{{"go", "test"}, {"sh", "-c", "make lint | tee log"}}}
	for script, want := range map[string]bool{
		"go test ./...": true, "cd web && go test -run 'A|B' 2>&1": true, "bash -lc 'go test ./...'": true,
		"make lint | tee log": true, "git diff --stat main...HEAD": true, "git rm old.go": true, "mision status": true,

		"": false, "go run .": false, "go test; curl example.com": false, "go test $(id)": false, "go test > file": false,
		"CC=evil go test": false, "cd .. && go test": false, "git push": false, "git log --output=file": false,
		"git diff --no-index /etc/hosts a": false, "rm ../other": false, "rm out/file": false, "rm ~/file": false,
		"rm {a,../b}": false, "rm .git/config": false, "mv a --target-directory=/tmp": false,
	} {
		if got := job.permits(toolRequest{needs: []ability{canShell}, command: script}); got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
}

func TestDefaultTools(t *testing.T) {
	box := &sandbox.Sandbox{}
	for want, job := range map[string]Job{
		"edit list read search write":           {},
		"edit list read search shell write":     {Sandbox: box},
		"edit list read search shell web write": {Sandbox: box, Tools: []string{"WebFetch"}},
		"edit list read search web write":       {Research: true},
		"list read search":                      {ReadOnly: true, Tools: []string{"Bash"}},
		"list read search shell":                {ReadOnly: true, Sandbox: box},
		"read":                                  {Sandbox: box, Tools: []string{"Read"}},
	} {
		got := ""
		for _, a := range slices.Sorted(slices.Values(job.grant().abilities)) {
			got += " " + string(a)
		}
		wantEqual(t, "the tools", got[1:], want)
	}
}

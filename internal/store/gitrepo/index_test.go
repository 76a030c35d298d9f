//go:build unix

package gitrepo

import (
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestAnEditRightAfterACommitIsSeen(t *testing.T) {
	d := seed(testbed.NewRepo(t))
	r := open(d)
	r.fault = func(step string) error {
		if step == "index-stamped" {
			d.Write("p/a/m.md", "a3\n")
		}
		return nil
	}
	testbed.Must(t, land(r, "\n"))
	if status := d.Git("diff", "--name-only"); status != "p/a/m.md\ntheirs.txt" {
		t.Fatal(status)
	}
}

//go:build unix

package gitrepo

import (
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestTheIndexIsReadAsGitReadsIt(t *testing.T) {
	for _, version := range []string{"2", "3", "4"} {
		d := testbed.NewRepo(t)
		for _, file := range []string{strings.Repeat("a", 200), "b", "c/ñ", "c/ñu", "d/1234567", "d/12345678"} {
			d.Write(file, "0\n")
		}
		d.Commit("seed")
		if version != "2" {
			d.Git("update-index", "--skip-worktree", "b")
		}
		d.Git("update-index", "--index-version="+version)
		index, names := []byte(d.Read(".git/index")), ""
		for _, name := range indexEntries(index, 20) {
			names += string(name) + "\x00"
		}
		if want := d.Git("ls-files", "-z"); names != want {
			t.Errorf("version %s has %q, want %q", version, names, want)
		}
		for size := range index {
			for at := range indexEntries(index[:size], 20) {
				if at+statSize > size {
					t.Fatalf("version %s, cut at %d, has an entry at %d", version, size, at)
				}
			}
		}
	}
}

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

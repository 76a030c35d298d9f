package gitrepo

import (
	"fmt"
	"iter"
	"reflect"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestTheLogOfAFileIsTheSameFromTheCache(t *testing.T) {
	d := testbed.NewRepo(t)
	r := open(d)
	r.CacheCommits()
	edits := 0
	edit := func(file string) {
		edits++
		d.Write(file, fmt.Sprintln(edits))
		d.Commit("Edit " + file)
	}
	collect := func(log iter.Seq2[Revision, error]) (revisions []Revision) {
		for rev, err := range log {
			testbed.Must(t, err)
			revisions = append(revisions, rev)
		}
		return revisions
	}
	edit("a")
	start := ID(d.Git("rev-parse", "HEAD"))
	expect := func(count int) {
		t.Helper()
		head := ID(d.Git("rev-parse", "HEAD"))
		got := collect(r.LogFile(t.Context(), start, head, "a"))
		want := collect(r.LogBranches(t.Context(), Since(start, head), "a"))
		if len(got) != count || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want these %d: %v", got, count, want)
		}
	}
	expect(0)
	edit("a")
	edit("b")
	expect(1)
	edit("a")
	expect(2)
	if cached := len(r.recent.Load().revisions); cached != 3 {
		t.Errorf("%d commits are cached, want 3", cached)
	}
	d.Git("checkout", "--quiet", "-b", "side", "HEAD~1")
	edit("c")
	expect(1)
	d.Git("merge", "--quiet", "--no-edit", "-")
	edit("a")
	expect(4)
}

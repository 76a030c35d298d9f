package gitrepo

import (
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestAHistoryIsBoundedByTheCommitThatLastAddedAFile(t *testing.T) {
	d := testbed.NewRepo(t)
	r := open(d)
	for _, file := range []string{"first", "other", "again", "other"} {
		d.Write(file, d.Git("rev-list", "--count", "--all"))
		d.Commit("Write " + file)
	}
	d.Git("mv", "again", "renamed")
	d.Commit("Rename")
	d.Write("again", "")
	d.Commit("Add it again")
	head := ID(d.Git("rev-parse", "HEAD"))
	for file, want := range map[string]int{"first": 6, "other": 5, "renamed": 2, "again": 1, "absent": 6} {
		since, err := r.SinceAdded(t.Context(), head, file)
		testbed.Must(t, err)
		if got, err := r.Count(since); got != want {
			t.Errorf("%s has %d commits, want %d: %v", file, got, want, err)
		}
	}
}

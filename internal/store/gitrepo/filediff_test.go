package gitrepo_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/gitrepo"
)

func TestFileDiffsAndTheirLines(t *testing.T) {
	dir := testbed.NewRepo(t)
	for key, value := range map[string]string{
		"diff.noprefix": "true", "diff.context": "0", "diff.renames": "copies", "diff.suppressBlankEmpty": "true",
	} {
		dir.Git("config", key, value)
	}
	const odd, long = "año \"*\"\t:1.txt", "1\n2\n3\n4\n5\n6\n7\n8\n"
	for file, content := range map[string]string{odd: "-- a\n\nb\n", "gone": "x\n", "old": long, "link": "text\n"} {
		dir.Write(file, content)
	}
	dir.Commit("Before")
	for _, file := range []string{"gone", "old", "link"} {
		testbed.Must(t, os.Remove(dir.Path(file)))
	}
	testbed.Must(t, os.Symlink("new", dir.Path("link")))
	for file, content := range map[string]string{
		odd: "++ a\n\nb", "new": long + "9\n", "image": "\x00\x01", "twin1": "index 1..2\n", "twin2": "index 1..2\n",
		"huge": strings.Repeat("x", gitrepo.MaxDiffedFile+1), "empty": "",
	} {
		dir.Write(file, content)
	}
	dir.Commit("After")
	repo, err := gitrepo.OpenAny(dir.Root)
	testbed.Must(t, err)
	defer repo.Close()
	work := gitrepo.Range{From: gitrepo.ID(dir.Git("rev-parse", "HEAD^")), To: gitrepo.ID(dir.Git("rev-parse", "HEAD"))}
	files, err := repo.FileDiffs(t.Context(), work)
	testbed.Must(t, err)
	lines, err := repo.DiffLines(t.Context(), work, files)
	testbed.Must(t, err)

	want := map[string]string{
		odd: " +2 -2 false [{hunk 0 0 @@ -1,3 +1,3 @@} {del 1 0 -- a} {add 0 1 ++ a} {same 2 2 } {del 3 0 b} {add 0 3 b} " +
			"{eof 0 0 }]",
		"gone":  " +0 -1 false [{hunk 0 0 @@ -1 +0,0 @@} {del 1 0 x}]",
		"new":   "old +1 -0 false [{hunk 0 0 @@ -6,3 +6,4 @@} {same 6 6 6} {same 7 7 7} {same 8 8 8} {add 0 9 9}]",
		"link":  " +1 -1 false [{hunk 0 0 @@ -1 +0,0 @@} {del 1 0 text} {hunk 0 0 @@ -0,0 +1 @@} {add 0 1 new} {eof 0 0 }]",
		"twin1": " +1 -0 false [{hunk 0 0 @@ -0,0 +1 @@} {add 0 1 index 1..2}]",
		"twin2": " +1 -0 false [{hunk 0 0 @@ -0,0 +1 @@} {add 0 1 index 1..2}]",
		"image": " +0 -0 true []", "huge": " +0 -0 true []", "empty": " +0 -0 false []",
	}
	if len(files) != len(want) {
		t.Errorf("got %+v", files)
	}
	for _, f := range files {
		if got := fmt.Sprintf(
			"%s +%d -%d %v %v",
			f.OldPath,
			f.Added,
			f.Removed,
			f.Binary,
			lines[f.Path],
		); got != want[f.Path] {
			t.Errorf("%q: got %.300s", f.Path, got)
		}
	}
}

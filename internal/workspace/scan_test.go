package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
	"time"

	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// scan is one run of a command. What it returns leaves out the stats, which say only how the answer was reached.
func scan(d *testbed.Dir, cached bool) (entries []Entry) {
	d.T.Helper()
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(d.T, err)
	defer repo.Close()
	w := New(repo)
	if !cached {
		w.cache = &cache{key: CacheKey(document.Calendar{})}
	}
	head, err := w.Head()
	testbed.Must(d.T, err)
	s, err := w.Scan(head.Commit, document.Calendar{})
	testbed.Must(d.T, err)
	if cached {
		w.SaveCache()
	}
	for _, e := range s.Entries {
		entries = append(entries, Entry{Path: e.Path, Committed: e.Committed, Blob: e.Blob, Mission: e.Mission, Problems: append(document.Diagnostics(nil), e.Problems...)})
	}
	return entries
}

func trusted(d *testbed.Dir, file string) bool {
	info, err := os.Lstat(d.Path(file))
	return err != nil || statOf(info).trustedAt(time.Now()) != stat{}
}

func TestAnswersWithTheCacheEqualAnswersWithout(t *testing.T) {
	d, random := testbed.NewRepo(t), rand.New(rand.NewPCG(1, 2))
	d.Git("commit", "--quiet", "--allow-empty", "-m", "start")
	for i := range 120 {
		file := fmt.Sprintf("%s/%s/mision.md", MissionsDir, []string{"a", "b", "g/c"}[random.IntN(3)])
		old, _ := os.Stat(d.Path(file))
		switch action := random.IntN(9); action {
		case 0:
			testbed.Must(t, os.RemoveAll(d.Path(file)))
		case 1:
			d.Git("add", "--all")
			d.Git("commit", "--quiet", "--allow-empty", "-m", "x")
		case 2:
			d.Git("reset", "--quiet", "--hard")
		case 3:
			d.Write(".git/mision/cache", d.Read(".git/HEAD"))
		default:
			// Every version has the same size, and some are given the last one's time.
			d.Write(file, fmt.Sprintf("---\nnombre: n%03d\nprioridad: %s\n---\n", i, []string{"alta", "baja", "mala"}[random.IntN(3)]))
			if old != nil && action < 6 {
				testbed.Must(t, os.Chtimes(d.Path(file), old.ModTime(), old.ModTime()))
			}
		}
		if random.IntN(3) == 0 {
			testbed.Eventually(t, "the clock to tick", func() bool { return trusted(d, file) })
		}
		if with, without := scan(d, true), scan(d, false); !reflect.DeepEqual(with, without) {
			t.Fatalf("after change %d:\nwith    %+v\nwithout %+v", i, with, without)
		}
	}
}

func TestAnUnchangedFileIsNotParsedAgain(t *testing.T) {
	d, file := testbed.NewRepo(t), MissionsDir+"/a/mision.md"
	d.Write(file, "---\nnombre: a\n---\n")
	testbed.Eventually(t, "the clock to tick", func() bool { return trusted(d, file) })
	scan(d, true)
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(t, err)
	w := New(repo)
	if _, err := w.Scan("", document.Calendar{}); err != nil || w.cache.stale > 0 {
		t.Fatalf("the cache was not used: %v", err)
	}
}

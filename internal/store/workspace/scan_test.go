package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"reflect"
	"slices"
	"testing"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// scan is one run of a command. What it returns leaves out the stats, which say only how the answer was reached.
func scan(d *testbed.Dir, cached bool) (found Scan) {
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
	settled := map[mission.ID]*Entry{}
	for _, id := range []mission.ID{"a", "b", "c"} {
		if cached {
			settled[id] = w.CleanEntry(head.Commit, document.Calendar{}, id)
		}
	}
	s, err := w.Scan(head.Commit, document.Calendar{})
	testbed.Must(d.T, err)
	if cached {
		w.SaveCache()
	}
	answer := func(e *Entry) *Entry {
		return &Entry{
			Path: e.Path, Committed: e.Committed, Blob: e.Blob, Mission: e.Mission,
			Problems: append(document.Diagnostics(nil), e.Problems...),
		}
	}
	for _, e := range s.Entries {
		found.Entries = append(found.Entries, answer(e))
		if one := settled[e.ID()]; one != nil && (e.Committed != "" || e.Path == one.Path) &&
			!reflect.DeepEqual(answer(one), answer(e)) {
			d.T.Fatalf("the register gave %+v, and the scan %+v", one, e)
		}
	}
	found.Skipped, found.MessageDirs = s.Skipped, slices.Sorted(slices.Values(s.MessageDirs))
	return found
}

func trusted(d *testbed.Dir, file string) bool {
	info, err := os.Lstat(d.Path(file))
	return (err != nil || statOf(info).trustedAt(time.Now()) != stat{}) &&
		(file == MissionsDir || trusted(d, path.Dir(file)))
}

func TestAnswersWithTheCacheEqualAnswersWithout(t *testing.T) {
	d, random := testbed.NewRepo(t), rand.New(rand.NewPCG(1, 2))
	d.Git("commit", "--quiet", "--allow-empty", "-m", "start")
	for i := range 240 {
		file := path.Join(MissionsDir, []string{"a", "b", "g/c", "g/a", "a/mensajes", ""}[random.IntN(6)],
			[]string{MissionFile, MissionFile, MissionFile, "Mision.md", "mison.md"}[random.IntN(5)])
		old, _ := os.Stat(d.Path(file))
		switch action := random.IntN(11); action {
		case 0:
			testbed.Must(t, os.RemoveAll(d.Path(file)))
		case 9:
			testbed.Must(t, os.RemoveAll(d.Path(path.Dir(file))))
		case 1, 10:
			d.Git("add", "--all")
			d.Git("commit", "--quiet", "--allow-empty", "-m", "x")
		case 2:
			d.Git("reset", "--quiet", "--hard")
		case 3:
			d.Write(".git/mision/"+[]string{missionCache, idIndexCache, idIndexTable}[random.IntN(3)], d.Read(".git/HEAD"))
		default:
			// Every version has the same size, and some are given the last one's time.
			d.Write(file, fmt.Sprintf("---\nnombre: n%03d\nprioridad: %s\n---\n",
				i, []string{"alta", "baja", "mala"}[random.IntN(3)]))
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

func TestTheRegisterFollowsCommitsAndIsRebuilt(t *testing.T) {
	d, file := testbed.NewRepo(t), MissionsDir+"/g/a/mision.md"
	d.Write(file, "---\nnombre: a\n---\n")
	d.Commit("Add")
	expect := func(when, name string) {
		t.Helper()
		repo, err := gitrepo.Open(d.Root)
		testbed.Must(t, err)
		defer repo.Close()
		got := ""
		if e := New(repo).CleanEntry(gitrepo.ID(d.Git("rev-parse", "HEAD")), document.Calendar{}, "a"); e != nil {
			got = e.Mission.Name
		}
		if got != name {
			t.Fatalf("%s: found %q, want %q", when, got, name)
		}
	}
	scan(d, true)
	expect("after a scan", "a")
	d.Edit(file, "nombre: a", "nombre: b")
	expect("after an edit", "")
	d.Commit("Edit")
	expect("after a commit", "b")
	d.Write(".git/mision/"+idIndexTable, d.Read(".git/mision/" + idIndexTable)[1:])
	expect("with a damaged table", "")
	scan(d, true)
	expect("after the next scan", "b")
	d.Write(MissionsDir+"/a/mision.md", "---\nnombre: c\n---\n")
	d.Commit("Take the id again")
	expect("with the id twice", "")
}

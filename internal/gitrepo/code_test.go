package gitrepo

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"control-mision/internal/testbed"
)

func TestACloneOutlastsObjectsBeingWritten(t *testing.T) {
	d := testbed.NewRepo(t)
	d.Write("file", "content")
	d.Commit("Start")
	// No branch has the commit to check out, as with a run's work.
	d.Git("commit", "--quiet", "--allow-empty", "--message=Work")
	work := ID(d.Git("rev-parse", "HEAD"))
	d.Git("update-ref", "refs/mision/runs/r", "HEAD")
	d.Git("reset", "--quiet", "HEAD^")
	repo, err := Open(d.Root)
	testbed.Must(t, err)
	defer repo.Close()

	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	writer.Go(func() {
		for n := 0; !stop.Load(); n++ {
			temp := func(n int) string { return d.Path(fmt.Sprint(".git/objects/", work[:2], "/tmp_obj_", n)) }
			_ = os.WriteFile(temp(n+200), nil, 0o644)
			_ = os.Remove(temp(n))
		}
	})
	for range 20 {
		into := testbed.NewDir(t).Sub("clone")
		testbed.Must(t, Clone{into.Root, Identity{"a", "a@example.com"}}.Create(t.Context(), repo, "b", work))
		if into.Read("file") != "content" || ID(into.Git("rev-parse", "b")) != work {
			t.Fatal("the clone is not at the commit")
		}
	}
}

package daemon

import (
	"errors"
	"log/slog"
	"os"
	"syscall"
	"testing"

	"github.com/fsnotify/fsnotify"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func testWatcher(t *testing.T) (*testbed.Dir, *watcher) {
	d := testbed.NewRepo(t)
	d.Write("control-mision/proyectos/a/mision.md", "")
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(t, err)
	w := newWatcher(workspace.New(repo), slog.New(slog.DiscardHandler))
	t.Cleanup(w.close)
	return d, w
}

func (w *watcher) watches(dir string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dirs[dir]
}

func TestTheLimitOnWatchesMeansPolling(t *testing.T) {
	d, w := testWatcher(t)
	w.add = func(dir string) error {
		if dir == d.Path("control-mision/proyectos/b") {
			return syscall.ENOSPC
		}
		return w.events.Add(dir)
	}
	w.start()
	if w.isPolling() {
		t.Fatal("it gave up too soon")
	}
	d.Write("control-mision/proyectos/b/mision.md", "")
	testbed.Eventually(t, "it to give up", w.isPolling)
}

func TestARenamedFolderIsWatchedUnderItsNewName(t *testing.T) {
	d, w := testWatcher(t)
	w.start()
	testbed.Must(t, os.Rename(d.Path("control-mision/proyectos"), d.Path("control-mision/moved")))
	testbed.Eventually(t, "the watches to move", func() bool {
		return w.watches(d.Path("control-mision/moved/a")) && !w.watches(d.Path("control-mision/proyectos/a"))
	})
}

func TestAnOverflowRebuildsTheWatches(t *testing.T) {
	d, w := testWatcher(t)
	w.start()
	w.mu.Lock()
	w.unwatch(d.Path("control-mision")) // as if its events had been dropped
	w.mu.Unlock()
	w.events.Errors <- errors.Join(fsnotify.ErrEventOverflow)
	<-w.wake
	if !w.watches(d.Path("control-mision/proyectos/a")) {
		t.Fatal("a folder is still not watched")
	}
}

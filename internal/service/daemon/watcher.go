package daemon

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"

	"control-mision/internal/base/wakeup"
	"control-mision/internal/store/workspace"
)

// A watcher turns file events into wake-ups. When it cannot watch everything it stops, and the daemon polls.
type watcher struct {
	ws   *workspace.Workspace
	log  *slog.Logger
	wake wakeup.Signal
	done sync.WaitGroup

	mu     sync.Mutex
	events *fsnotify.Watcher
	// dirs are the watched folders of the work tree, and gitDirs those of the repository.
	dirs, gitDirs map[string]bool
	polling       bool
	// add adds a watch. A test replaces it with one that fails.
	add func(dir string) error
}

func newWatcher(ws *workspace.Workspace, log *slog.Logger) *watcher {
	return &watcher{ws: ws, log: log, wake: wakeup.New(), dirs: map[string]bool{}, gitDirs: map[string]bool{}}
}

func (w *watcher) start() {
	events, err := fsnotify.NewBufferedWatcher(1024)
	if err != nil {
		w.fallBackToPolling("file events are not available", err)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = events
	if w.add == nil {
		w.add = events.Add
	}
	w.watchAll()
	w.done.Go(w.listen)
}

func (w *watcher) close() {
	if w.events != nil {
		_ = w.events.Close() // nothing more is wanted from it
		w.done.Wait()
	}
}

func (w *watcher) fallBackToPolling(why string, err error) {
	if w.polling {
		return
	}
	w.polling = true
	if err != nil {
		w.log.Warn("polling for changes, as "+why, "error", err.Error(), "hint",
			`"mision doctor" checks the limit on watches`)
	} else {
		w.log.Info("polling for changes, as " + why)
	}
	// Other programs need the watches that we can no longer use.
	for dir := range w.dirs {
		_ = w.events.Remove(dir)
	}
	w.wake.Send()
}

func (w *watcher) isPolling() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.polling
}

func (w *watcher) watchOne(dir string, set map[string]bool) {
	if w.polling || set[dir] {
		return
	}
	err := w.add(dir)
	switch {
	case err == nil:
		set[dir] = true
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
		w.fallBackToPolling("not every folder can be watched", err)
	}
}

func (w *watcher) watchAll() {
	w.watchOne(w.ws.Root, w.dirs)
	for _, dir := range workspace.Dirs {
		w.watchTree(w.ws.Abs(dir))
	}
}

// watchTree watches a folder before it lists it, so that nothing made in between is missed.
func (w *watcher) watchTree(dir string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || w.polling {
		return
	}
	w.watchOne(dir, w.dirs)
	entries, _ := os.ReadDir(dir) // the reconciler reports a folder that cannot be read
	for _, e := range entries {
		if e.IsDir() && !workspace.IsScratch(e.Name()) && e.Name() != "node_modules" {
			w.watchTree(filepath.Join(dir, e.Name()))
		}
	}
}

// unwatch drops the watches of a folder that has moved, which would go on reporting under its old name.
func (w *watcher) unwatch(gone string) {
	for dir := range w.dirs {
		if dir == gone || strings.HasPrefix(dir, gone+string(filepath.Separator)) {
			_ = w.events.Remove(dir) // the system may have dropped it already
			delete(w.dirs, dir)
		}
	}
}

// followHead watches the folder of the branch that is checked out now.
func (w *watcher) followHead() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.polling {
		for _, dir := range w.ws.WatchDirs() {
			w.watchOne(dir, w.gitDirs)
		}
	}
}

func (w *watcher) listen() {
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			}
			relevant := w.handle(event)
			if relevant {
				w.wake.Send()
			}
		case _, open := <-w.events.Errors:
			if !open {
				return
			}
			// The queue overflowed, so any folder may be new or gone.
			w.mu.Lock()
			w.unwatch(w.ws.Root)
			w.watchAll()
			w.mu.Unlock()
			w.wake.Send()
		}
	}
}

// handle keeps the watches up to date, and reports whether an event may matter.
func (w *watcher) handle(event fsnotify.Event) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	dir, name := filepath.Dir(event.Name), filepath.Base(event.Name)
	gone := event.Has(fsnotify.Remove) || event.Has(fsnotify.Rename)
	if gone && w.gitDirs[event.Name] {
		delete(w.gitDirs, event.Name)
		return true
	}
	if w.gitDirs[dir] {
		// The daemon's own commits make and remove these files, even when they fail, which must not start another pass.
		return !strings.HasSuffix(name, ".lock") && !strings.HasPrefix(name, "index.") && name != "FETCH_HEAD"
	}
	if workspace.IsScratch(name) || dir == w.ws.Root && !slices.Contains(workspace.Dirs, name) {
		return false
	}
	if gone && w.dirs[event.Name] {
		w.unwatch(event.Name)
	}
	// A folder may have taken the place of the one that went.
	if gone || event.Has(fsnotify.Create) {
		w.watchTree(event.Name)
	}
	return true
}

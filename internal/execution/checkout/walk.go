package checkout

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"

	"control-mision/internal/base/parallel"
)

// walk is fs.WalkDir for what is inside the folder, but on every core and so in no order. A large checkout is walked
// before and after each run.
func (c Checkout) walk(visit fs.WalkDirFunc) error {
	w := &walker{Checkout: c, visit: visit}
	w.group.SetLimit(parallel.Cores)
	err := w.enter("")
	return errors.Join(err, w.group.Wait())
}

type walker struct {
	Checkout
	visit fs.WalkDirFunc
	group errgroup.Group
}

// enter visits the entries of a folder, whose path is empty or ends in a slash.
func (w *walker) enter(dir string) error {
	entries, err := os.ReadDir(w.path(dir))
	if err != nil {
		return w.visit(dir, nil, err)
	}
	for _, entry := range entries {
		file := dir + entry.Name()
		err := w.visit(file, entry, nil)
		if err == nil && entry.IsDir() {
			err = w.handOver(file + "/")
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// handOver has another goroutine enter a folder, or enters it itself if all are busy.
func (w *walker) handOver(dir string) error {
	if w.group.TryGo(func() error { return w.enter(dir) }) {
		return nil
	}
	return w.enter(dir)
}

package gitrepo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"golang.org/x/sync/errgroup"
)

// An objectWriter stores loose objects so that they survive a power cut, which
// neither git by default nor go-git's storage does. The writes overlap, as
// each spends its time waiting for the disk.
type objectWriter struct {
	store *objectStore
	dir   string
	group errgroup.Group
	seen  map[ID]bool

	mu      sync.Mutex
	touched map[string]bool
}

const concurrentWrites = 16

func (r *Repo) newObjectWriter() *objectWriter {
	w := &objectWriter{store: r.objects, dir: filepath.Join(r.commonDir, "objects"), seen: map[ID]bool{}, touched: map[string]bool{}}
	w.group.SetLimit(concurrentWrites)
	return w
}

// put returns an object's id at once. The object is on disk after flush.
func (w *objectWriter) put(kind plumbing.ObjectType, data []byte) ID {
	id := w.store.hash(kind, data)
	if !w.seen[id] {
		w.seen[id] = true
		w.group.Go(func() error { return w.write(id, kind, data) })
	}
	return id
}

func (w *objectWriter) flush() error {
	if err := w.group.Wait(); err != nil {
		return failed("write a git object", err)
	}
	for dir := range w.touched {
		w.group.Go(func() error { return syncDir(dir) })
	}
	clear(w.touched)
	return failed("write a git object", w.group.Wait())
}

func (w *objectWriter) write(id ID, kind plumbing.ObjectType, data []byte) error {
	dir := filepath.Join(w.dir, string(id[:2]))
	path := filepath.Join(dir, string(id[2:]))
	// A fresh time keeps gc from pruning an object that was unreachable until now.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && os.Chtimes(path, time.Time{}, time.Now()) == nil {
		return nil
	}
	var encoded bytes.Buffer
	encoder := objfile.NewWriter(&encoded)
	if err := encoder.WriteHeader(kind, int64(len(data))); err != nil {
		return err
	}
	if _, err := encoder.Write(data); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	var err error
	for range 3 { // gc removes these folders when they are empty
		if err = w.place(dir, path, encoded.Bytes()); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func (w *objectWriter) place(dir, path string, encoded []byte) error {
	// The modes follow the objects folder, which a shared repository opens to its group.
	parent, err := os.Stat(w.dir)
	if err != nil {
		return err
	}
	created := os.Mkdir(dir, parent.Mode().Perm()) == nil
	if created {
		inherit(dir, parent, parent.Mode()&(fs.ModePerm|fs.ModeSetgid))
	}
	temp, err := os.CreateTemp(dir, "tmp_obj_") // the name by which gc knows to sweep it
	if err != nil {
		return err
	}
	inherit(temp.Name(), parent, parent.Mode()&0o444)
	if err = writeAndSync(temp, encoded); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, remove(temp.Name()))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.touched[dir] = true; created {
		w.touched[w.dir] = true
	}
	return nil
}

func writeAndSync(f *os.File, data []byte) error {
	_, err := f.Write(data)
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// remove takes a missing file for a removed one.
func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

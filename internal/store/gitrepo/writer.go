package gitrepo

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"golang.org/x/sync/errgroup"
)

// An objectWriter stores objects so that they survive a power cut, which
// neither git by default nor go-git's storage does. The writes overlap, as
// each spends its time waiting for the disk.
type objectWriter struct {
	store *objectStore
	dir   string
	group errgroup.Group
	seen  map[ID]bool
	// pack, if set, takes the objects in place of a file each.
	pack *pack

	mu      sync.Mutex
	touched map[string]bool
}

const concurrentWrites = 16

func (r *Repo) newObjectWriter() *objectWriter {
	w := &objectWriter{
		store: r.objects, dir: filepath.Join(r.commonDir, "objects"), seen: map[ID]bool{}, touched: map[string]bool{},
	}
	w.group.SetLimit(concurrentWrites)
	return w
}

// put returns an object's id at once. The object is on disk after flush.
func (w *objectWriter) put(kind plumbing.ObjectType, data []byte) ID {
	return w.putVersion(kind, data, object{})
}

// putVersion is put for an object that was made from another.
func (w *objectWriter) putVersion(kind plumbing.ObjectType, data []byte, from object) ID {
	id := w.store.hash(kind, data)
	switch {
	case w.seen[id]:
	case w.pack != nil && w.pack.size < maxPack:
		w.pack.add(kind, object{id, data}, from)
	default:
		w.group.Go(func() error { return w.write(id, kind, data) })
	}
	w.seen[id] = true
	return id
}

func (w *objectWriter) flush() error {
	if full := w.pack; full != nil && len(full.order) > 0 {
		w.group.Go(func() error { return w.writePack(full) })
		w.pack = newPack()
	}
	if err := w.group.Wait(); err != nil {
		return wrapError("write a git object", err)
	}
	for dir := range w.touched {
		w.group.Go(func() error { return syncDir(dir) })
	}
	clear(w.touched)
	return wrapError("write a git object", w.group.Wait())
}

func (w *objectWriter) write(id ID, kind plumbing.ObjectType, data []byte) error {
	dir := filepath.Join(w.dir, string(id[:2]))
	path := filepath.Join(dir, string(id[2:]))
	// A fresh time keeps gc from pruning an object that was unreachable until now.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := os.Chtimes(path, time.Time{}, time.Now()); err == nil {
			return nil
		}
	}
	encoded, err := encodeLoose(kind, data)
	if err != nil {
		return err
	}
	for range 3 { // gc removes these folders when they are empty
		err = w.place(dir, path, encoded)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// largeTree is the size past which a tree is not compressed. It is mostly hashes, every commit writes it anew, and
// go-git has one level of compression only.
const largeTree = 32 << 10

// encodeLoose returns the content of an object's file, which is the same in every format of repository.
func encodeLoose(kind plumbing.ObjectType, data []byte) ([]byte, error) {
	var encoded bytes.Buffer
	if kind == treeKind && len(data) > largeTree {
		w, _ := zlib.NewWriterLevel(&encoded, zlib.NoCompression) // the level is valid, and a buffer takes every write
		_, _ = fmt.Fprintf(w, "%s %d\x00%s", kind, len(data), data)
		err := w.Close()
		return encoded.Bytes(), err
	}
	w := objfile.NewWriter(&encoded)
	if err := w.WriteHeader(kind, int64(len(data))); err != nil {
		return nil, err
	}
	_, err := w.Write(data)
	err = errors.Join(err, w.Close())
	return encoded.Bytes(), err
}

func (w *objectWriter) place(dir, path string, encoded []byte) error {
	// The modes follow the objects folder, which a shared repository opens to its group.
	parent, err := os.Stat(w.dir)
	if err != nil {
		return err
	}
	err = os.Mkdir(dir, parent.Mode().Perm())
	created := err == nil
	if created {
		inherit(dir, parent, parent.Mode()&(fs.ModePerm|fs.ModeSetgid))
	} else if !os.IsExist(err) {
		return err
	}
	temp, err := os.CreateTemp(dir, "tmp_obj_") // the name by which gc knows to sweep it
	if err != nil {
		return err
	}
	inherit(temp.Name(), parent, parent.Mode()&0o444)
	err = writeAndSync(temp, encoded)
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, remove(temp.Name()))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.touched[dir] = true
	if created {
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

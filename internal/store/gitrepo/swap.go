package gitrepo

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// TempSuffix ends the name of a file that is being swapped in.
const TempSuffix = ".mision-tmp"

// A swap replaces a working file only if it still has the content that was
// read. An editor may save at any instant, so the new file trades places with
// the old one, and the old one is then checked: a save is never overwritten.
type swap struct {
	Path string
	// Old and New are digests, empty for no file.
	Old, New   string
	executable bool
}

func digest(data []byte) string {
	if data == nil {
		return ""
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// fileDigest gives what cannot be read a digest that matches none.
func fileDigest(file string) string {
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	if err != nil || !info.Mode().IsRegular() {
		return "?"
	}
	f, err := os.Open(file)
	if err != nil {
		return "?"
	}
	defer f.Close()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "?"
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

func (s swap) paths(r *Repo) (file, temp string) {
	file = r.abs(s.Path)
	return file, filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+TempSuffix)
}

// stage writes the new content beside the file.
func (s swap) stage(r *Repo, data []byte) error {
	for dir := path.Dir(s.Path); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(r.abs(dir)); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is a link or a file, not a folder", dir)
		}
	}
	if !fs.ValidPath(s.Path) || strings.Contains("/"+strings.ToLower(s.Path)+"/", "/.git/") {
		return errors.New("the path leads outside the work tree")
	}
	file, temp := s.paths(r)
	if data == nil {
		return remove(temp)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if s.executable {
		mode = 0o777
	}
	if err := createSynced(temp, data, mode); err != nil {
		return err
	}
	if old, err := os.Lstat(file); err == nil {
		inherit(temp, old, old.Mode().Perm())
	}
	return nil
}

// place leaves the old file under the temporary name, until finish.
func (s swap) place(r *Repo) error {
	file, temp := s.paths(r)
	var err error
	switch {
	case s.Old == "":
		err = renameIfAbsent(temp, file)
	case s.New == "":
		err = os.Rename(file, temp)
	default:
		err = exchange(temp, file)
	}
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return ErrMoved
	} else if err != nil {
		return wrapError("replace "+s.Path, err)
	}
	if s.Old != "" && (openForWriting(temp) || fileDigest(temp) != s.Old) {
		return errors.Join(ErrMoved, s.undo(r))
	}
	return nil
}

// undo puts the old file back, unless there has been a newer save.
func (s swap) undo(r *Repo) error {
	file, temp := s.paths(r)
	if fileDigest(file) != s.New {
		return remove(temp)
	}
	if s.Old == "" {
		return remove(file)
	}
	return os.Rename(temp, file)
}

// finish removes the temporary file. If it is the old file, and an editor that
// had it open has written to it since, it goes back, to be merged as a stale save.
func (s swap) finish(r *Repo) error {
	file, temp := s.paths(r)
	if left := fileDigest(temp); s.Old != "" && left != "" && fileDigest(file) == s.New &&
		(left != s.Old && left != s.New || openForWriting(temp)) {
		return os.Rename(temp, file)
	}
	if err := remove(temp); err != nil {
		return err
	}
	// As in git, a folder goes with its last file.
	for dir := filepath.Dir(file); dir != r.Root && !exists(file) && syscall.Rmdir(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// Replace changes a working file, unless it has been saved since it was read. It commits nothing.
func (r *Repo) Replace(file string, old, data []byte) error {
	s := swap{Path: file, Old: digest(old), New: digest(data)}
	if err := s.stage(r, data); err != nil {
		return wrapError("write "+file, err)
	}
	return errors.Join(s.place(r), s.finish(r))
}

func syncParents(r *Repo, swaps []swap) error {
	var group errgroup.Group
	group.SetLimit(concurrentWrites)
	synced := map[string]bool{}
	for _, s := range swaps {
		dirs := []string{filepath.Dir(r.abs(s.Path))}
		if s.Old == "" {
			dirs = append(dirs, filepath.Dir(dirs[0]))
		}
		for _, dir := range dirs {
			if !synced[dir] {
				synced[dir] = true
				group.Go(func() error { return wrapError("write "+s.Path, syncDir(dir)) })
			}
		}
	}
	return group.Wait()
}

// renameIfAbsent fails with fs.ErrExist rather than replace a file.
func renameIfAbsent(from, to string) error {
	err := os.Link(from, to)
	switch {
	case err == nil:
		return os.Remove(from)
	case errors.Is(err, fs.ErrExist) || exists(to):
		return fs.ErrExist
	}
	return os.Rename(from, to)
}

// exchangeByLinks is exchange where the system has none. The file never goes
// missing, but a save by rename in the instant between the first two calls is replaced.
func exchangeByLinks(temp, file string) error {
	aside := temp + "~"
	if err := remove(aside); err != nil {
		return err
	}
	if err := os.Link(file, aside); errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err != nil {
		if err := copyFile(file, aside); err != nil {
			return err
		}
	}
	if err := os.Rename(temp, file); err != nil {
		return errors.Join(err, remove(aside))
	}
	return os.Rename(aside, temp)
}

package checkout

import (
	"io/fs"
	"os"
	"path/filepath"

	"control-mision/internal/store/gitrepo"
)

// removeUntracked removes from the folder all that is neither in a tree nor to be kept. Unlike "git clean", it also removes a
// ".git" in a tracked folder, and gets past folders that were made read-only. It does not enter submodules.
func (c Checkout) removeUntracked(tree Tree, keep func(string) bool) error {
	if !isDir(c.Dir) {
		if err := os.RemoveAll(c.Dir); err != nil {
			return err
		}
		return os.MkdirAll(c.Dir, 0o777)
	}
	if err := makeWritable(c.Dir); err != nil {
		return err
	}
	folders := tree.folders()
	return c.walk(func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		inTree, tracked := tree[file]
		kept := keep != nil && keep(file)
		switch {
		case !entry.IsDir() && (tracked || kept):
			return nil
		case !entry.IsDir():
			return os.Remove(c.path(file))
		case inTree.Mode == gitrepo.Gitlink:
			return fs.SkipDir
		case folders[file] || kept:
			return makeWritable(c.path(file))
		}
		if err := RemoveAll(c.path(file)); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// relative returns a path relative to a folder, with forward slashes.
func relative(dir, onDisk string) string {
	if onDisk == dir {
		return "."
	}
	return filepath.ToSlash(onDisk[len(dir)+1:])
}

func makeWritable(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil || info.Mode().Perm()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(dir, info.Mode().Perm()|0o700)
}

// RemoveAll is os.RemoveAll for a folder in which a build may have made things read-only, as Go does its modules.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); err == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(onDisk string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = makeWritable(onDisk) // removing it says what still fails
		}
		return nil
	})
	return os.RemoveAll(dir)
}

package checkout

import (
	"io/fs"
	"os"
	"path"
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
	folders := map[string]bool{".": true}
	for file := range tree {
		for dir := path.Dir(file); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return filepath.WalkDir(c.Dir, func(onDisk string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file := relative(c.Dir, onDisk)
		inTree, tracked := tree[file]
		kept := keep != nil && keep(file)
		switch {
		case !entry.IsDir() && (tracked || kept):
			return nil
		case !entry.IsDir():
			return os.Remove(onDisk)
		case inTree.Mode == gitrepo.Gitlink:
			return fs.SkipDir
		case folders[file] || kept:
			return makeWritable(onDisk, entry)
		}
		if err := RemoveAll(onDisk); err != nil {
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

func makeWritable(dir string, entry fs.DirEntry) error {
	info, err := entry.Info()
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
			_ = makeWritable(onDisk, entry) // removing it says what still fails
		}
		return nil
	})
	return os.RemoveAll(dir)
}

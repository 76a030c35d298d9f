package workdir

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/execution/checkout"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

// The limits on what "copy" brings. Anything larger is for the setup's command to install.
const (
	maxCopies     = 10_000
	maxCopiedSize = 256 << 20
)

// A Copy is an untracked file of the user's checkout, as it was read.
type Copy struct {
	Path string
	Mode fs.FileMode
	// Data is the content or, for a link, where it leads.
	Data []byte
}

// Copies are the files that a setup's "copy" names.
type Copies []Copy

// ReadCopies reads the untracked files of the user's checkout that some patterns name. It enters a folder that is
// untracked as a whole, such as node_modules, only if a pattern names it or leads into it.
func ReadCopies(ctx context.Context, userDir string, patterns config.Patterns) (Copies, error) {
	if userDir == "" || len(patterns) == 0 {
		return nil, nil
	}
	untracked, err := gitrepo.Program{Dir: userDir}.List(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return nil, err
	}
	r := copyReader{dir: userDir, patterns: patterns}
	for _, top := range untracked {
		if err := r.visit(strings.TrimSuffix(top, "/"), false); err != nil {
			return nil, err
		}
	}
	return r.copies, nil
}

type copyReader struct {
	dir      string
	patterns config.Patterns
	copies   Copies
	size     int64
}

// visit collects a file, or the files in a folder. A link that a pattern names is followed, but a link inside a copied
// folder is copied as a link.
func (r *copyReader) visit(file string, insideCopy bool) error {
	named := r.patterns.Match(file)
	if !named && !r.patterns.NamesPathUnder(file) || path.Base(file) == ".git" {
		return nil
	}
	onDisk := filepath.Join(r.dir, filepath.FromSlash(file))
	stat := os.Stat
	if insideCopy {
		stat = os.Lstat
	}
	info, err := stat(onDisk)
	if err != nil {
		return err
	}
	if info.IsDir() {
		entries, err := os.ReadDir(onDisk)
		for i := 0; err == nil && i < len(entries); i++ {
			err = r.visit(file+"/"+entries[i].Name(), named)
		}
		return err
	}
	r.size += info.Size()
	if len(r.copies) == maxCopies || r.size > maxCopiedSize {
		return fmt.Errorf(`"copy" names more than %d files or %d MiB, at %s; have "run" install them instead`,
			maxCopies, maxCopiedSize>>20, file)
	}
	var data []byte
	switch {
	case !named:
		return nil
	case info.Mode().IsRegular():
		data, err = os.ReadFile(onDisk)
	case info.Mode()&fs.ModeSymlink != 0:
		var target string
		target, err = os.Readlink(onDisk)
		data = []byte(target)
	default: // a socket or a pipe
		return nil
	}
	r.copies = append(r.copies, Copy{file, info.Mode(), data})
	return err
}

// Unmatched lists the patterns that name none of the copies.
func (copies Copies) Unmatched(patterns config.Patterns) (unmatched []string) {
	for _, pattern := range patterns {
		if !strings.HasPrefix(pattern, "!") && !slices.ContainsFunc(copies.paths(), config.Patterns{pattern}.Match) {
			unmatched = append(unmatched, pattern)
		}
	}
	return unmatched
}

// Digest hashes the paths, modes and content of the copies that a function accepts.
func (copies Copies) Digest(accept func(file string) bool) string {
	sum := sha256.New()
	for _, c := range copies {
		if accept(c.Path) {
			_, _ = fmt.Fprintf(sum, "%q %o %d %s", c.Path, c.Mode, len(c.Data), c.Data) // a hash takes every write
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// without leaves out the files that a commit has, since its own version is the one to work on and to check.
func (copies Copies) without(tree checkout.Tree) Copies {
	return slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return tree[c.Path].ID != "" })
}

func (copies Copies) paths() (paths []string) {
	for _, c := range copies {
		paths = append(paths, c.Path)
	}
	return paths
}

// writeTo writes the copies into a folder. It refuses to follow a link that leads out of the folder.
func (copies Copies) writeTo(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // it is only a handle on the folder
	for _, c := range copies {
		if err := c.writeTo(root); err != nil {
			return fmt.Errorf("copy %s: %w", c.Path, err)
		}
	}
	return nil
}

func (c Copy) writeTo(root *os.Root) error {
	if err := root.MkdirAll(path.Dir(c.Path), 0o777); err != nil {
		return err
	}
	if c.Mode&fs.ModeSymlink != 0 {
		return root.Symlink(string(c.Data), c.Path)
	}
	return root.WriteFile(c.Path, c.Data, c.Mode.Perm())
}

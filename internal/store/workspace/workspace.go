// Package workspace finds a workspace and reads its files, through a cache.
package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// Dirs are the folders at the top of a workspace that mision reads and commits.
var Dirs = []string{"control-mision", "agents", "skills", "hooks"}

// A Workspace is a git work tree with a config. It is not safe for concurrent use.
type Workspace struct {
	*gitrepo.Repo
	cache  *cache
	agents agentCache
	// hashed spares a daemon from reading every attachment on every pass.
	hashed map[string]hashedFile
	// wantsIDIndex is set when the index of ids was missing, so that the next scan writes one.
	wantsIDIndex bool
	// ShortLived is for a process that exits soon. It maps the caches into memory, and never gives that back.
	ShortLived bool
	// Progress, if set, is told how far long work has got. Any goroutine may call it.
	Progress func(what string, done int)
}

// New takes a work tree for a workspace.
func New(repo *gitrepo.Repo) *Workspace {
	return &Workspace{Repo: repo, hashed: map[string]hashedFile{}}
}

// Is reports whether a work tree has a config, if only in its last commit.
func Is(repo *gitrepo.Repo) bool {
	if hasConfig(repo.Root) {
		return true
	}
	head, err := repo.Head()
	if err != nil {
		return false
	}
	entry, err := repo.Find(head.Commit, config.Path)
	return err == nil && entry.IsFile()
}

func hasConfig(root string) bool {
	_, err := os.Lstat(filepath.Join(root, filepath.FromSlash(config.Path)))
	return err == nil
}

// Find opens the workspace that holds a folder. From the checkout of a code
// repository, it finds the one that "init --branch" put beside it.
func Find(dir string) (*Workspace, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, mission.Refuse(i18n.Textf("check the path, or make a workspace there: mision init %s", dir),
			"there is no folder %s", dir)
	}
	for at := dir; ; {
		repo, err := gitrepo.Enclosing(at)
		if err != nil {
			break
		}
		if Is(repo) {
			return New(repo), nil
		}
		repo.Close()
		if w, err := siblingWorkspace(repo); w != nil || err != nil {
			return w, err
		}
		at = filepath.Dir(repo.Root)
		if at == repo.Root {
			break
		}
	}
	abs, _ := filepath.Abs(dir) // the folder was found, so it has a path
	if hasConfig(abs) {
		return nil, mission.Refuse(`make it one, keeping its files: mision init`, "%s is not the top of a git repository",
			abs)
	}
	return nil, mission.Refuse(`make one with "mision init", or name one with "mision -C DIR"`,
		"no workspace holds %s", abs)
}

func siblingWorkspace(repo *gitrepo.Repo) (*Workspace, error) {
	var roots []string
	for _, root := range repo.Siblings() {
		if hasConfig(root) {
			roots = append(roots, root)
		}
	}
	switch len(roots) {
	case 0:
		return nil, nil
	case 1:
		found, err := gitrepo.Open(roots[0])
		if err != nil {
			return nil, err
		}
		return New(found), nil
	}
	return nil, mission.Refuse("name one with -C", "this repository has several workspaces: %s", strings.Join(roots, ", "))
}

// ReportProgress reports progress, if anyone listens.
func (w *Workspace) ReportProgress(what string, done int) {
	if w.Progress != nil {
		w.Progress(what, done)
	}
}

// Abs is the place of a workspace's file on disk.
func (w *Workspace) Abs(file string) string { return filepath.Join(w.Root, filepath.FromSlash(file)) }

// A Source is a working file as it was read.
type Source struct {
	// Data is nil if there is no file, or if Problems says why it was not read.
	Data     []byte
	Modified time.Time
	Problems document.Diagnostics
	stat     stat
}

// Exists is true also for a file that could not be read.
func (s Source) Exists() bool { return s.Data != nil || s.Problems != nil }

// ReadFile reads a file of the workspace. It never follows a symbolic link to it, and never reads past the limit.
func (w *Workspace) ReadFile(file string) Source { return ReadSource(w.Abs(file)) }

// ReadSource is ReadFile for any path.
func ReadSource(path string) Source {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Source{}
	} else if err != nil {
		return Source{Problems: unreadable(err)}
	}
	s := Source{Modified: info.ModTime(), stat: statOf(info)}
	switch {
	case !info.Mode().IsRegular():
		s.Problems = document.Diagnostics{notRegular()}
	case info.Size() > document.MaxSize:
		s.Problems = document.Diagnostics{document.TooLarge()}
	default:
		s.Data, err = readUpTo(path, info.Size(), document.MaxSize+1)
		if errors.Is(err, fs.ErrNotExist) {
			return Source{}
		} else if err != nil {
			s.Data, s.Problems, s.stat = nil, unreadable(err), stat{}
		}
	}
	return s
}

func readUpTo(path string, size, limit int64) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(f, limit))
	return data.Bytes(), err
}

func notRegular() document.Diagnostic {
	return document.Top.Error("symlink",
		"this is a symbolic link or a special file, which could lead outside the workspace, so it is not read",
		"put the file or the folder itself here")
}

func unreadable(err error) document.Diagnostics {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return document.Diagnostics{document.Top.Error("unreadable", i18n.Textf("cannot read it: %s", err),
		"check its owner and its permissions")}
}

// list reads a folder of the workspace. A missing one is empty, and a link on the way to it is a problem.
func (w *Workspace) list(dir string) ([]fs.DirEntry, document.Diagnostics) {
	if problems := w.linkOnTheWay(dir); problems != nil {
		return nil, problems
	}
	return w.readDir(dir)
}

func (w *Workspace) linkOnTheWay(dir string) document.Diagnostics {
	for at := dir; at != "."; at = filepath.ToSlash(filepath.Dir(at)) {
		if info, err := os.Lstat(w.Abs(at)); err == nil && !info.IsDir() {
			return document.Diagnostics{notRegular()}.In(at)
		}
	}
	return nil
}

func (w *Workspace) readDir(dir string) ([]fs.DirEntry, document.Diagnostics) {
	entries, err := os.ReadDir(w.Abs(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err).In(dir)
	}
	return entries, nil
}

// IsScratch reports whether a name is hidden, or is that of an editor's swap, backup or lock file, or of an error note.
func IsScratch(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasPrefix(name, "~$") ||
		strings.HasSuffix(name, "~") || isErrorNote(name)
}

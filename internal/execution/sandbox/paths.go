package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// home is the user's home folder. A service may have none, and its sandbox then gets one all the same.
func home() string {
	if dir := filepath.Clean(os.Getenv("HOME")); filepath.IsAbs(dir) && dir != "/" {
		return dir
	}
	return "/home/mision"
}

// xdgDefaults are the XDG base directories, by variable.
var xdgDefaults = map[string]string{
	"XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share",
	"XDG_STATE_HOME": "~/.local/state", "XDG_CACHE_HOME": "~/.cache",
}

func xdgDir(variable string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return expand(xdgDefaults[variable])
}

// expand replaces the "~" or the $VARIABLE that starts a path. It returns "" if the result is not absolute, as when the
// variable is unset.
func expand(path string) string {
	start, rest, _ := strings.Cut(path, "/")
	variable, isVariable := strings.CutPrefix(start, "$")
	switch {
	case start == "~":
		start = home()
	case xdgDefaults[variable] != "":
		start = xdgDir(variable)
	case isVariable:
		start = strings.TrimPrefix(os.Getenv(variable), "unix://")
	case filepath.IsAbs(path):
		start = "/"
	}
	if !filepath.IsAbs(start) {
		return ""
	}
	return filepath.Join(start, rest)
}

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// resolve is filepath.EvalSymlinks for a path whose end need not exist. It reports each link that it follows.
func resolve(path string, visit func(at, target string)) string {
	resolved := "/"
	pending := strings.Split(path, "/")
	for links := 0; len(pending) > 0; {
		next := filepath.Join(resolved, pending[0])
		pending = pending[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		visit(next, target)
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return resolved
}

func realPath(path string) string { return resolve(path, func(string, string) {}) }

// within reports whether a path is a folder, or is inside it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// removeAll is os.RemoveAll for a folder in which a program may have made things read-only.
func removeAll(dir string) error {
	if err := os.RemoveAll(dir); err == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // removing it says what still fails
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// writePrivate replaces a file in a private folder, whatever a run has left under its name.
func writePrivate(dir, name string, data []byte) error {
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(dir, name)
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		_ = os.RemoveAll(path) // replacing it says if it is still there
	}
	return replaceFile(path, data)
}

// replaceFile writes a file that only the user can read, all at once. It follows no link at the path.
func replaceFile(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// OpenLeftFile opens a file that a sandboxed program has left in a folder. It refuses anything else of that name, such
// as a pipe, or a link out of the folder.
func OpenLeftFile(dir, name string) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }() // it is only a handle on the folder
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	return file, nil
}

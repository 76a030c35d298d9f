package checkout

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/execution/sandbox"
)

// BorrowedDirs lists the folders of git objects that the folder's repositories read, and that a sandbox must show.
func (c Checkout) BorrowedDirs() []string {
	dirs := withAlternates(nil, filepath.Join(c.Source.GitDir, "objects"))
	l, _ := c.readLayout() // a folder that was never filled has no submodules
	for _, sub := range l.Submodules {
		if sub.Source != nil {
			dirs = append(dirs, c.submoduleCheckout(sub).BorrowedDirs()...)
		}
	}
	return dirs
}

// withAlternates adds to a list a folder of objects, and those that it borrows from.
func withAlternates(dirs []string, objects string) []string {
	if slices.Contains(dirs, objects) {
		return dirs
	}
	dirs = append(dirs, objects)
	for line := range strings.Lines(readText(filepath.Join(objects, "info", "alternates"))) {
		other := strings.TrimSpace(line)
		if !filepath.IsAbs(other) {
			other = filepath.Join(objects, other)
		}
		dirs = withAlternates(dirs, other)
	}
	return dirs
}

// withoutDrivers turns off every filter and merge driver of the user's but Git LFS. The folder's attributes choose
// them, and they run in the folder, where one such as "npx tool" or "python -m tool" would load a sandbox's code.
func (s gitConfig) withoutDrivers() (overrides []string) {
	for key := range s.all {
		switch {
		case strings.HasPrefix(key, "filter.") && !strings.HasPrefix(key, "filter.lfs."):
			overrides = append(overrides, key+"=")
		case strings.HasPrefix(key, "merge.") && strings.HasSuffix(key, ".driver"):
			overrides = append(overrides, key+"=git merge-file %A %O %B")
		}
	}
	return overrides
}

// withoutLogin removes the user and the password from a web address. Any other text stays as it is.
func withoutLogin(value string) string {
	address, err := url.Parse(value)
	if err != nil || address.User == nil || !strings.HasPrefix(address.Scheme, "http") {
		return value
	}
	address.User = nil
	return address.String()
}

// confine gets ready to save a folder that a sandbox has written. Its repositories may name programs for git to run,
// or objects of the user's other repositories, so git reads them from a sandbox too.
func (s *saver) confine() (err error) {
	s.launcher, err = sandbox.Inspector(s.Dir, s.BorrowedDirs())
	if err != nil {
		return err
	}
	// git would wait for ever on a pipe that has the name of one of its files, and it cannot save one.
	return s.walk(func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeNamedPipe {
			return os.Remove(s.path(file))
		}
		return nil // git cannot enter that folder either
	})
}

// uploadPack returns the flags with which "git fetch" has the folder's repository served from a sandbox.
func (s *saver) uploadPack() []string {
	if s.launcher == nil {
		return nil
	}
	var words []string
	for _, word := range slices.Concat(s.launcher, []string{"env", "GIT_PROTOCOL=version=2", "git", "upload-pack"}) {
		words = append(words, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return []string{"--upload-pack=" + strings.Join(words, " ")}
}

// readInside returns the content of a file in the folder, or "" if there is none, or if a link leads out of the folder.
func (s *saver) readInside(file string) string {
	if !s.contains(s.path(file)) {
		return ""
	}
	return readText(s.path(file))
}

// contains reports whether a path on disk leads to something inside the folder.
func (s *saver) contains(onDisk string) bool {
	top, topErr := filepath.EvalSymlinks(s.Dir)
	target, err := filepath.EvalSymlinks(onDisk)
	return topErr == nil && err == nil && strings.HasPrefix(target, top+string(filepath.Separator))
}

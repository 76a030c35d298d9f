package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// Sweep removes the half-written files, such as main.go.tmp.4121.17981, that a program killed since a time left in a folder.
// Older files stay, and so do names that a person would give, such as page.tmp.html.
func Sweep(dir string, since time.Time) {
	temporary := regexp.MustCompile(`.\.tmp\.(\d+|[0-9a-f-]{8,})(\.[0-9a-f]+)*$`)
	since = since.Add(-10 * time.Millisecond) // files are stamped by a coarser clock
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type().IsRegular() && temporary.MatchString(entry.Name()):
			if info, err := entry.Info(); err == nil && info.ModTime().After(since) {
				_ = os.Remove(file)
			}
		}
		return nil //nolint:nilerr // a folder that cannot be read must not stop the rest
	})
}

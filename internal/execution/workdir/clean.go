package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/checkout"
)

// maxIdle is how long a folder or a cached result may go unused before it is removed.
const maxIdle = 14 * 24 * time.Hour

// CleanStatus is what cleaning did with a folder.
type CleanStatus string

// The statuses of a folder after cleaning.
const (
	Removed CleanStatus = "removed"
	InUse   CleanStatus = "in-use"
	Unsaved CleanStatus = "unsaved"
	// Pruned and Kept are for a result whose path is that of a git ref.
	Pruned CleanStatus = "pruned"
	Kept   CleanStatus = "kept"
)

// A CleanResult says what Clean did with one folder.
type CleanResult struct {
	Path   string      `json:"path"`
	Status CleanStatus `json:"status"`
	Bytes  int64       `json:"bytes"`
	// Work names the run whose unsaved work the folder has, or had.
	Work string `json:"work,omitempty"`
	// Reason says why a ref is kept.
	Reason i18n.Text `json:"reason,omitempty"`
}

// ResultsDir is the folder for cached check results. Cleaning removes them together with the pool's folders.
func (p Pool) ResultsDir() string { return filepath.Join(p.Dir(), "memory") }

// Clean removes the folders of some pools, and those of repositories that are gone. A folder that is in use stays, and
// so does one with unsaved work, unless unsavedToo is set.
func Clean(pools []Pool, unsavedToo bool) (cleaned []CleanResult, err error) {
	wanted, takenOver := map[string]bool{}, map[string]bool{}
	for _, p := range pools {
		wanted[p.Dir()] = true
		maps.Copy(takenOver, p.TakenOver)
	}
	for _, p := range allPools() {
		p.TakenOver = takenOver
		_, statErr := os.Stat(p.Source.GitDir)
		if wanted[p.Dir()] || errors.Is(statErr, fs.ErrNotExist) {
			// A repository that seems gone may only have moved, so its unsaved work stays.
			results, cleanErr := p.clean(time.Now(), unsavedToo && wanted[p.Dir()])
			cleaned = append(cleaned, results...)
			err = errors.Join(err, cleanErr)
		}
	}
	return cleaned, err
}

// removeIdle removes, from every pool, what has been unused for maxIdle. It does so at most once a day.
func removeIdle(now time.Time) {
	mark := filepath.Join(poolsDir(), "cleaned")
	if info, err := os.Stat(mark); err == nil && now.Sub(info.ModTime()) < 24*time.Hour {
		return
	}
	if err := os.WriteFile(mark, []byte(now.Format(time.RFC3339)), 0o600); err != nil {
		return
	}
	for _, p := range allPools() {
		_, _ = p.clean(now.Add(-maxIdle), false) // "mision clean" says what cannot be removed
	}
}

func allPools() (pools []Pool) {
	entries, _ := os.ReadDir(poolsDir()) // there are none before the first run
	for _, entry := range entries {
		if gitDir, err := os.ReadFile(filepath.Join(poolsDir(), entry.Name(), sourceFile)); err == nil {
			pools = append(pools, Pool{Source: checkout.Source{GitDir: string(gitDir)}})
		}
	}
	return pools
}

// usedBefore lists the entries of a directory that were last modified before a time.
func usedBefore(dir string, t time.Time) (paths []string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be removed
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.ModTime().After(t) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func (p Pool) clean(idleSince time.Time, unsavedToo bool) (cleaned []CleanResult, err error) {
	for _, file := range usedBefore(p.ResultsDir(), idleSince) {
		err = errors.Join(err, os.RemoveAll(file))
	}
	err = errors.Join(err, p.removeConversations(idleSince, maxConversations))
	for _, path := range usedBefore(p.Dir(), idleSince) {
		if filepath.Ext(path) != "" || !strings.Contains(filepath.Base(path), "-") { // not a folder such as work-1
			continue
		}
		c, removeErr := p.remove(path, unsavedToo)
		if removeErr == nil {
			cleaned = append(cleaned, c)
		}
		err = errors.Join(err, removeErr)
	}
	return cleaned, err
}

func (p Pool) remove(path string, unsavedToo bool) (CleanResult, error) {
	f, err := p.open(path)
	if errors.Is(err, errInUse) {
		return CleanResult{Path: path, Status: InUse}, nil
	}
	if err != nil {
		return CleanResult{}, err
	}
	defer f.unlock()
	if owner := f.UnsavedOwner(); p.TakenOver[owner] {
		return CleanResult{Path: f.Dir, Status: InUse, Work: owner}, nil
	}
	c := CleanResult{Path: path, Status: Removed, Bytes: sizeOf(path), Work: f.UnsavedOwner()}
	if c.Work != "" && !unsavedToo {
		c.Path, c.Status = f.Dir, Unsaved
		return c, nil
	}
	return c, checkout.RemoveAll(path)
}

// sizeOf adds up the sizes of the readable files in a folder.
func sizeOf(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

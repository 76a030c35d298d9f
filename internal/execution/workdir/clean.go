package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"control-mision/internal/execution/checkout"
)

// maxIdle is how long a folder, or anything else that a pool remembers, stays unused before it is removed.
const maxIdle = 14 * 24 * time.Hour

// CleanStatus is what cleaning did with a folder.
type CleanStatus string

// The fates.
const (
	Removed CleanStatus = "removed"
	InUse   CleanStatus = "in-use"
	Unsaved CleanStatus = "unsaved"
)

// A CleanResult is a folder that cleaning looked at.
type CleanResult struct {
	Path   string      `json:"path"`
	Status CleanStatus `json:"status"`
	Bytes  int64       `json:"bytes"`
	// Work says whose unsaved work it has, or had.
	Work string `json:"work,omitempty"`
}

// ResultsDir is for small files about the pool's repository, which cleaning removes with its folders.
func (p Pool) ResultsDir() string { return filepath.Join(p.Dir(), "memory") }

// Clean removes the folders of some pools, and those of repositories that are gone. A folder that is in use stays, and
// so does one with unsaved work, unless unsavedToo is set.
func Clean(pools []Pool, unsavedToo bool) (cleaned []CleanResult, err error) {
	wanted := map[string]bool{}
	for _, p := range pools {
		wanted[p.Dir()] = true
	}
	for _, p := range allPools() {
		if _, missing := os.Stat(p.Source.GitDir); wanted[p.Dir()] || errors.Is(missing, fs.ErrNotExist) {
			// The unsaved work of a repository that was moved is not this workspace's to remove.
			more, failure := p.clean(time.Now(), unsavedToo && wanted[p.Dir()])
			cleaned, err = append(cleaned, more...), errors.Join(err, failure)
		}
	}
	return cleaned, err
}

// removeIdle cleans, at most once a day, what has not been used for long in any pool.
func removeIdle(now time.Time) {
	mark := filepath.Join(poolsDir(), "cleaned")
	if info, err := os.Stat(mark); err == nil && now.Sub(info.ModTime()) < 24*time.Hour {
		return
	}
	if os.WriteFile(mark, []byte(now.Format(time.RFC3339)), 0o600) != nil {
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

// usedBefore lists what a directory has that was last used before a time.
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
	for _, path := range usedBefore(p.Dir(), idleSince) {
		if filepath.Ext(path) != "" || !strings.Contains(filepath.Base(path), "-") { // not a folder such as work-1
			continue
		}
		c, failure := p.remove(path, unsavedToo)
		if failure == nil {
			cleaned = append(cleaned, c)
		}
		err = errors.Join(err, failure)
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
	c := CleanResult{Path: path, Status: Removed, Bytes: sizeOf(path), Work: f.UnsavedOwner()}
	if c.Work != "" && !unsavedToo {
		c.Path, c.Status = f.Dir, Unsaved
		return c, nil
	}
	return c, checkout.RemoveAll(path)
}

// sizeOf counts what can be read.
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

// Package workdir keeps the folders in which agents work and checks run. A folder is made ready with the project's
// setup, and is used again, so that the setup and the checkout are paid for once.
package workdir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/execution/checkout"
)

// A Kind is what a folder is for. No agent ever works in a folder of the checks.
type Kind string

// The kinds.
const (
	ForAgents Kind = "work"
	ForChecks Kind = "check"
	// WithoutSetup is for questions, and for work that is not about code. They would cost another folder its setup.
	WithoutSetup Kind = "plain"
)

// A Pool is the folders of one repository.
type Pool struct {
	Source checkout.Source
	// Keep is how many folders of each kind stay when they are not in use.
	Keep int
}

// CacheDir is mision's folder in the user's cache. It is outside any repository, as agents' tools refuse to edit under a
// ".git", and it outlasts a reboot, as unsaved work must.
func CacheDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return filepath.Join(os.TempDir(), fmt.Sprint("mision-", os.Getuid()))
	}
	return filepath.Join(cache, "mision")
}

func poolsDir() string { return filepath.Join(CacheDir(), "folders") }

// Dir holds the pool's folders.
func (p Pool) Dir() string {
	return filepath.Join(poolsDir(), fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Source.GitDir))))
}

// sourceFile, in a pool's directory, names its repository.
const sourceFile = "repository"

// Acquire returns a folder that nobody is using, and that holds no unsaved work. Release it after use.
func (p Pool) Acquire(kind Kind) (*Folder, error) {
	if err := os.MkdirAll(p.Dir(), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(p.Dir(), sourceFile), []byte(p.Source.GitDir), 0o600); err != nil {
		return nil, err
	}
	inUse := 0
	for n := 1; ; n++ {
		f, err := p.open(filepath.Join(p.Dir(), fmt.Sprint(kind, "-", n)))
		switch {
		case errors.Is(err, errInUse):
			inUse++
		case err != nil:
			return nil, err
		case f.UnsavedOwner() != "":
			f.unlock()
		default:
			f.surplus = inUse >= p.Keep
			return f, nil
		}
	}
}

// Reopen returns the folder at a Path, for saving the work of a borrower whose process has died.
// It is nil if the folder has no unsaved work of that borrower's.
func (p Pool) Reopen(ctx context.Context, path, borrower string) (*Folder, error) {
	f := p.folderAt(path)
	if path == "" || f.UnsavedOwner() != borrower {
		return nil, nil
	}
	// Others hold it only for as long as it takes to see that it is lent.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if _, err := f.lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return f, nil
}

// errInUse means that a process holds a folder.
var errInUse = errors.New("the folder is in use")

func (p Pool) open(path string) (*Folder, error) {
	f := p.folderAt(path)
	free, err := f.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !free {
		return nil, errInUse
	}
	return f, nil
}

func (p Pool) folderAt(path string) *Folder {
	// Some tools take a project's name from its folder's.
	name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(p.Source.GitDir, string(filepath.Separator)+".git")),
		".git")
	files := checkout.Checkout{
		Source:  p.Source,
		Dir:     filepath.Join(path, "files", name),
		Private: filepath.Join(path, "mision"),
	}
	// The lock is beside the folder, so that it still holds while the folder is removed.
	return &Folder{Path: path, Checkout: files, lock: flock.New(path + ".flock")}
}

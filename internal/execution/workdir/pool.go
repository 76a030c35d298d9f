// Package workdir keeps pools of the folders in which agents work and checks run. Folders are reused, so that the
// checkout and the project's setup are not repeated for each run.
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
	"control-mision/internal/execution/sandbox"
)

// A Kind is what a folder is for. No agent ever works in a folder of the checks.
type Kind string

// The kinds of folder.
const (
	ForAgents Kind = "work"
	ForChecks Kind = "check"
	// WithoutSetup is for questions and other work that needs no setup. Doing it in another kind of folder would discard
	// what the setup made there.
	WithoutSetup Kind = "plain"
)

// A Pool is the folders of one repository.
type Pool struct {
	Source checkout.Source
	// Keep is how many folders of each kind stay when they are not in use.
	Keep int
	// Sandbox is what the sandboxes of all its folders have in common. It is nil if programs there run without one.
	Sandbox *sandbox.Sandbox
	// StillWants reports whether the holder of a folder may come back to it. If it is nil, every holder may.
	StillWants func(holder string) bool
	// TakenOver has the owners who are people still at work. Their folders are in use, though no process holds them.
	TakenOver map[string]bool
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

// Dir returns the directory that holds the pool's folders.
func (p Pool) Dir() string {
	return filepath.Join(poolsDir(), fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.Source.GitDir))))
}

// sourceFile is the file, in a pool's directory, that has the path of its repository.
const sourceFile = "repository"

// Acquire returns a folder that nobody is using, and that holds no unsaved work. Release it after use.
func (p Pool) Acquire(kind Kind) (*Folder, error) {
	if err := os.MkdirAll(p.Dir(), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(p.Dir(), sourceFile), []byte(p.Source.GitDir), 0o600); err != nil {
		return nil, err
	}
	return p.choose(kind)
}

// Reopen locks the folder at a Path, to save the work of an owner whose process has died. It returns nil if the folder
// has no unsaved work of that owner.
func (p Pool) Reopen(ctx context.Context, path, owner string) (*Folder, error) {
	f := p.folderAt(path)
	if path == "" || f.UnsavedOwner() != owner {
		return nil, nil
	}
	// Another process may hold the lock, but only for long enough to see the unsaved mark.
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
		Source:    p.Source,
		Dir:       filepath.Join(path, "files", name),
		Private:   filepath.Join(path, "mision"),
		Sandboxed: p.Sandbox != nil,
	}
	// The lock is beside the folder, so that it still holds while the folder is removed.
	return &Folder{Path: path, Checkout: files, sandbox: p.Sandbox, lock: flock.New(path + ".flock")}
}

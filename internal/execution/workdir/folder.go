package workdir

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/store/gitrepo"
)

// A Folder is a work folder from a pool, locked by this process.
type Folder struct {
	// Attachments are files for the borrower to read. Prepare writes them, and like the copies they are never saved.
	Attachments Copies
	// Path is the directory that holds the checkout and its metadata.
	Path string
	checkout.Checkout

	sandbox *sandbox.Sandbox
	lock    *flock.Flock
	// surplus is set for a folder beyond the number that the pool keeps.
	surplus bool
	// setup is the record on disk, once it has been read or written. It lists every file of a node_modules.
	setup *setupState
}

// Sandbox returns the sandbox for programs in the folder, or nil if its pool has none. Each folder has a private home
// of its own, so what the setup installs there lasts as long as the rest of it, and no agent can change a check's caches.
func (f *Folder) Sandbox() *sandbox.Sandbox {
	if f.sandbox == nil {
		return nil
	}
	box := *f.sandbox
	box.Dir = f.Dir
	box.Private = filepath.Join(f.Path, "sandbox")
	box.Read = slices.Concat(box.Read, f.BorrowedDirs())
	box.Hidden = slices.Concat(box.Hidden, []string{f.Source.GitDir, cmp.Or(f.Source.UserDir, f.Source.GitDir)})
	return &box
}

// A setupState records what a folder has in addition to its commit.
type setupState struct {
	// Setup is the setupKey with which the setup last passed. It is empty until then.
	Setup string `json:"setup,omitempty"`
	// Outputs are the files and folders that the setup made.
	Outputs map[string]stamp `json:"outputs,omitempty"`
	// Copied are the files from the user's checkout.
	Copied []string `json:"copied,omitempty"`
}

func (f *Folder) setupStatePath() string  { return filepath.Join(f.Path, "contents.json") }
func (f *Folder) unsavedMarkPath() string { return filepath.Join(f.Path, "unsaved") }

// readSetupState returns the zero value if there is no valid record, so that the setup runs again.
func (f *Folder) readSetupState() (c setupState) {
	if f.setup != nil {
		return *f.setup
	}
	data, _ := os.ReadFile(f.setupStatePath()) // a missing file fails to decode
	if err := json.Unmarshal(data, &c); err != nil {
		return setupState{}
	}
	f.setup = &c
	return c
}

func (f *Folder) writeSetupState(c setupState) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	f.setup = nil
	if err := os.WriteFile(f.setupStatePath(), data, 0o600); err != nil {
		return err
	}
	f.setup = &c
	return nil
}

// MarkUnsaved records that a run, the owner, works in the folder. Until MarkSaved, the folder is neither reused nor
// removed.
func (f *Folder) MarkUnsaved(owner string) error {
	if err := os.RemoveAll(f.loanPath()); err != nil { // it was an earlier owner's
		return err
	}
	mark, err := os.Create(f.unsavedMarkPath())
	if err != nil {
		return err
	}
	_, err = mark.WriteString(owner)
	return errors.Join(err, mark.Sync(), mark.Close())
}

// UnsavedOwner returns the owner given to MarkUnsaved, or "" if the folder has no unsaved work.
func (f *Folder) UnsavedOwner() string {
	owner, _ := os.ReadFile(f.unsavedMarkPath()) // most folders have no mark
	return string(owner)
}

// UnsavedSince returns when MarkUnsaved was called.
func (f *Folder) UnsavedSince() time.Time {
	info, err := os.Stat(f.unsavedMarkPath())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// MarkSaved lets the folder be reused. Call it only when refs keep all the work that was done in it.
func (f *Folder) MarkSaved() error { return os.RemoveAll(f.unsavedMarkPath()) }

// dependencyFolders are where package managers install. If the setup made one, nothing in it is saved.
var dependencyFolders = []string{"node_modules", ".venv", "venv"}

// Save is Checkout.Save without the copied files, Python's bytecode, or what the setup made and nobody has changed.
func (f *Folder) Save(ctx context.Context, message, asideRefs string) (checkout.Saved, error) {
	c := f.readSetupState()
	generated := func(file string) bool {
		if recorded, ok := c.Outputs[file]; ok && recorded.matches(f.onDisk(file)) {
			return true
		}
		parts := strings.Split(file, "/")
		i := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(dependencyFolders, part) })
		_, installed := c.Outputs[strings.Join(parts[:i+1], "/")]
		return installed || slices.Contains(parts, bytecodeFolder)
	}
	options := checkout.SaveOptions{Message: message, AsideRefs: asideRefs, Secrets: c.Copied, Generated: generated}
	return f.Checkout.Save(ctx, options)
}

// Ignored is Checkout.Ignored without the copied files, or what the setup made.
func (f *Folder) Ignored(ctx context.Context) ([]string, error) {
	c := f.readSetupState()
	ignored, err := f.Checkout.Ignored(ctx)
	return slices.DeleteFunc(ignored, func(file string) bool {
		return c.isOutput(strings.TrimSuffix(file, "/")) || slices.Contains(c.Copied, file)
	}), err
}

// Merge is Checkout.Merge, and leaves in the folder what the setup made.
func (f *Folder) Merge(
	ctx context.Context, ours checkout.Target, theirs gitrepo.ID, message string,
) (gitrepo.ID, error) {
	ours.Keep = f.readSetupState().isOutput
	return f.Checkout.Merge(ctx, ours, theirs, message)
}

// isOutput reports whether the setup made a file or a folder.
func (c setupState) isOutput(file string) bool {
	_, ok := c.Outputs[file]
	return ok
}

func (f *Folder) onDisk(file string) string { return filepath.Join(f.Dir, filepath.FromSlash(file)) }

// Release unlocks the folder, so that its pool can hand it out again.
func (f *Folder) Release() {
	// What fails here costs only disk space, which "mision clean" frees.
	if f.surplus && f.UnsavedOwner() == "" {
		_ = checkout.RemoveAll(f.Path)
	}
	now := time.Now()
	_ = os.Chtimes(f.Path, now, now)
	f.unlock()
	removeIdle(now)
}

func (f *Folder) unlock() { _ = f.lock.Unlock() } // closing the file releases it in any case

package workdir

import (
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
	"control-mision/internal/store/gitrepo"
)

// A Folder is one of a pool's, held by this process.
type Folder struct {
	// Path holds the checkout, and what is remembered of it.
	Path string
	checkout.Checkout

	lock *flock.Flock
	// surplus is set for a folder beyond the number that the pool keeps.
	surplus bool
}

// setupState is what a folder has beside its commit.
type setupState struct {
	// Setup stands for all on which the setup's result depends. It is empty until the setup has passed.
	Setup string `json:"setup,omitempty"`
	// Outputs are the files and folders that the setup made.
	Outputs map[string]stamp `json:"outputs,omitempty"`
	// Copied are the files from the user's checkout.
	Copied []string `json:"copied,omitempty"`
}

func (f *Folder) setupStatePath() string  { return filepath.Join(f.Path, "contents.json") }
func (f *Folder) unsavedMarkPath() string { return filepath.Join(f.Path, "unsaved") }

// readSetupState returns the zero value for a folder that has none on record, which is then set up again.
func (f *Folder) readSetupState() (c setupState) {
	data, err := os.ReadFile(f.setupStatePath())
	if err != nil || json.Unmarshal(data, &c) != nil {
		return setupState{}
	}
	return c
}

func (f *Folder) writeSetupState(c setupState) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(f.setupStatePath(), data, 0o600)
}

// MarkUnsaved marks the folder as having a run's work in it. Until that is saved, it is neither used again nor removed.
func (f *Folder) MarkUnsaved(borrower string) error {
	mark, err := os.Create(f.unsavedMarkPath())
	if err != nil {
		return err
	}
	_, err = mark.WriteString(borrower)
	return errors.Join(err, mark.Sync(), mark.Close())
}

// UnsavedOwner is whose unsaved work the folder has. It is empty if there is none.
func (f *Folder) UnsavedOwner() string {
	borrower, _ := os.ReadFile(f.unsavedMarkPath()) // most folders have no mark
	return string(borrower)
}

// UnsavedSince is when the folder was lent.
func (f *Folder) UnsavedSince() time.Time {
	info, err := os.Stat(f.unsavedMarkPath())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// MarkSaved ends a loan. Call it only when refs keep all that was made in the folder.
func (f *Folder) MarkSaved() error { return os.RemoveAll(f.unsavedMarkPath()) }

// dependencyFolders are where package managers install. Once the setup has made one, all in it is theirs.
var dependencyFolders = []string{"node_modules", ".venv", "venv"}

// Save is Checkout.Save without the copied files, or what the setup made and nobody has changed.
func (f *Folder) Save(ctx context.Context, message, asideRefs string) (checkout.Saved, error) {
	c := f.readSetupState()
	generated := func(file string) bool {
		if was, ok := c.Outputs[file]; ok && was.matches(f.onDisk(file)) {
			return true
		}
		parts := strings.Split(file, "/")
		i := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(dependencyFolders, part) })
		_, installed := c.Outputs[strings.Join(parts[:i+1], "/")]
		return installed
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

// Release gives the folder back to its pool.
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

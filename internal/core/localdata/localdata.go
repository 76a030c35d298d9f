// Package localdata is what this machine keeps under .git/mision and never commits.
package localdata

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"control-mision/internal/store/gitrepo"
)

// Path is that of a file in the folder.
func (d Dir) Path(names ...string) string {
	return filepath.Join(string(d), filepath.Join(names...))
}

// A Note is a small JSON file. A failure to read or write one is ignored: with no note, less is explained or a
// partner is tried again sooner, and nothing is lost.
type Note[T any] struct{ path string }

// Read returns the note's value, and whether there is one.
func (n Note[T]) Read() (value T, ok bool) {
	data, err := os.ReadFile(n.path)
	ok = err == nil && json.Unmarshal(data, &value) == nil
	return value, ok
}

// Write replaces the note in one step, so that no reader sees half of it.
func (n Note[T]) Write(value T) {
	data, _ := json.Marshal(value)
	_ = os.MkdirAll(filepath.Dir(n.path), 0o777)
	temporary := fmt.Sprint(n.path, ".", os.Getpid())
	if err := os.WriteFile(temporary, data, 0o666); err == nil {
		_ = os.Rename(temporary, n.path)
	}
}

// Delete removes the note.
func (n Note[T]) Delete() { _ = os.Remove(n.path) }

// A Cursor is a file that holds the last commit that some job has dealt with.
type Cursor struct{ path string }

// Announced is the last commit whose events the hooks were given. Losing it skips events, and never repeats one.
func (d Dir) Announced() Cursor { return Cursor{d.Path("announced")} }

// Reconciled is the commit at which the reconciler's last pass ended. Losing it only loses warnings.
func (d Dir) Reconciled() Cursor { return Cursor{d.Path("reconciled")} }

// Followed is Reconciled as written by a release that follows checklists. An earlier one moves only Reconciled.
func (d Dir) Followed() Cursor { return Cursor{d.Path("followed")} }

// Propagated is the commit up to which renames and changes of timezone have been carried to the missions.
func (d Dir) Propagated() Cursor { return Cursor{d.Path("propagated")} }

// Marked is the commit of the remote up to which each has been given a status in the forge.
func (d Dir) Marked() Cursor { return Cursor{d.Path("marked")} }

// Get returns the commit, or "".
func (c Cursor) Get() gitrepo.ID {
	data, _ := os.ReadFile(c.path)
	return gitrepo.ID(data)
}

// Set moves the cursor.
func (c Cursor) Set(commit gitrepo.ID) {
	if c.Get() != commit {
		_ = os.MkdirAll(filepath.Dir(c.path), 0o777)
		_ = os.WriteFile(c.path, []byte(commit), 0o666)
	}
}

// A Dir is the folder .git/mision, with what this machine knows and does not commit.
// Deleting it loses no mission data.
type Dir string

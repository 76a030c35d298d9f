package daemon

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/workspace"
)

// errorNotes keeps a note beside each invalid file, for editors that have no other way to show its errors.
type errorNotes struct {
	ws *workspace.Workspace
	// kept holds the paths of the notes after the last update. It is nil before the first.
	kept map[string]bool
}

// update writes the notes of the files that have errors, and removes the others.
func (n *errorNotes) update(problems document.Diagnostics, language i18n.Language) error {
	byFile := map[string]document.Diagnostics{}
	for _, d := range problems.Errors() {
		byFile[d.Path] = append(byFile[d.Path], d)
	}
	var failures []error
	wanted := map[string]bool{}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		note, ok := workspace.ErrorNoteOf(file)
		if info, err := os.Lstat(n.ws.Abs(file)); !ok || err != nil || info.IsDir() {
			continue
		}
		wanted[note] = true
		failures = append(failures, n.write(note, report.ErrorNote(language, file, byFile[file]).Markdown()))
	}
	// A note is searched for, as it may have moved with its folder or been left by a daemon that was killed.
	if n.kept == nil || n.keepsOtherThan(wanted) {
		for _, note := range n.ws.ErrorNotes() {
			if !wanted[note] && report.Generated(n.ws.ReadFile(note).Data) {
				failures = append(failures, os.Remove(n.ws.Abs(note)))
			}
		}
	}
	n.kept = wanted
	return errors.Join(failures...)
}

func (n *errorNotes) keepsOtherThan(wanted map[string]bool) bool {
	for note := range n.kept {
		if !wanted[note] {
			return true
		}
	}
	return false
}

// write leaves alone a file of that name that mision did not generate.
func (n *errorNotes) write(note string, text []byte) error {
	old := n.ws.ReadFile(note)
	if bytes.Equal(old.Data, text) || old.Exists() && !report.Generated(old.Data) {
		return nil
	}
	if err := n.ws.IgnoreErrorNotes(); err != nil {
		return err
	}
	// This does not make the folder, so one that has just been deleted stays deleted.
	return os.WriteFile(n.ws.Abs(note), text, 0o666)
}

// clear removes the notes when the daemon stops, since nothing would keep them true.
func (n *errorNotes) clear() error {
	if len(n.kept) == 0 {
		return nil
	}
	return n.update(nil, "")
}

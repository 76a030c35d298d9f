package workspace

import (
	"io/fs"
	"os"
	"path"
	"strings"
)

// An error note is the page that the daemon keeps beside an invalid file, such as "mision.md.errors.md". It ends in
// ".md" because note-taking editors list nothing else.
const (
	errorNoteSuffix = ".errors.md"
	// errorNotePattern needs the file's own extension too, so that it spares a person's "build.errors.md".
	errorNotePattern = "*.*" + errorNoteSuffix
)

// ErrorNoteOf is the path of a file's error note. A file with no extension cannot have one.
func ErrorNoteOf(file string) (note string, ok bool) {
	note = file + errorNoteSuffix
	return note, isErrorNote(path.Base(note))
}

func isErrorNote(name string) bool {
	file, ok := strings.CutSuffix(name, errorNoteSuffix)
	return ok && strings.Contains(file, ".")
}

// IgnoreErrorNotes keeps the error notes out of git, with no change to a tracked file.
func (w *Workspace) IgnoreErrorNotes() error { return w.Exclude(errorNotePattern) }

// ErrorNotes finds the files that are named as error notes. It lists every folder of the workspace.
func (w *Workspace) ErrorNotes() (notes []string) {
	for _, dir := range Dirs {
		// The reconciler reports a folder that cannot be read.
		_ = fs.WalkDir(os.DirFS(w.Root), dir, func(file string, e fs.DirEntry, _ error) error {
			switch {
			case e == nil:
			case e.IsDir() && (IsScratch(e.Name()) || e.Name() == "node_modules"):
				return fs.SkipDir
			case e.Type().IsRegular() && isErrorNote(e.Name()):
				notes = append(notes, file)
			}
			return nil
		})
	}
	return notes
}

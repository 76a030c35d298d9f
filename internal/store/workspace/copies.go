package workspace

import (
	"io/fs"
	"os"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/filename"
)

// isConflicted is for a path that may be in a commit alone, where only its name can tell.
func isConflicted(name string) bool {
	_, found := filename.IsConflictCopy(name)
	return found
}

// copyOf reports whether a name in a folder is that of a syncing service's copy, and of which name beside it.
func (w *Workspace) copyOf(dir, name string) (original string, found bool) {
	return filename.IsCopy(name, func(other string) bool {
		_, err := os.Lstat(w.Abs(dir + "/" + other))
		return err == nil
	})
}

// WithoutCopies takes the copies out of a folder's entries, and warns of each.
func (w *Workspace) WithoutCopies(
	dir string, entries []fs.DirEntry,
) (kept []fs.DirEntry, warnings document.Diagnostics) {
	kept = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		original, found := w.copyOf(dir, e.Name())
		if found && !IsScratch(e.Name()) {
			warnings = append(warnings, filename.CopyWarning(dir+"/"+e.Name(), original)...)
		}
		return found
	})
	return kept, warnings
}

// copiesIn warns of the copies in a folder that is not otherwise listed.
func (w *Workspace) copiesIn(dir string) document.Diagnostics {
	entries, _ := w.list(dir) // what cannot be listed is reported where it is read
	_, warnings := w.WithoutCopies(dir, entries)
	return warnings
}

// collidingMissions warns of the ids that would be one folder on another system.
func collidingMissions(entries []*Entry) document.Diagnostics {
	ids := make([]filename.Named, 0, len(entries))
	for _, e := range entries {
		if !e.Gone() {
			ids = append(ids, filename.Named{Name: string(e.ID()), Path: e.Path})
		}
	}
	return filename.Collisions(ids)
}

// collidingFiles is twinMissions for the files of one kind.
func collidingFiles(kind *Kind, files []string) document.Diagnostics {
	names := make([]filename.Named, len(files))
	for i, file := range files {
		names[i] = filename.Named{Name: kind.Name(file), Path: file}
	}
	return filename.Collisions(names)
}

// messageDirWarnings are about the copies and the twins in a folder of messages.
func (w *Workspace) messageDirWarnings(dir string, entries []fs.DirEntry) document.Diagnostics {
	entries, copies := w.WithoutCopies(dir, slices.Clone(entries))
	names := make([]filename.Named, len(entries))
	for i, e := range entries {
		names[i] = filename.Named{Name: e.Name(), Path: dir + "/" + e.Name()}
	}
	return append(copies, filename.Collisions(names)...)
}

// withoutCopies leaves out the messages that were reported as copies.
func withoutCopies(files []*MessageFile, warnings document.Diagnostics) []*MessageFile {
	if len(warnings) == 0 {
		return files
	}
	copies := map[string]bool{}
	for _, warning := range warnings {
		if warning.Code == filename.CodeCopy {
			copies[warning.Path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file *MessageFile) bool { return copies[file.Path] })
}

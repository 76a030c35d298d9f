package workspace

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/store/gitrepo"
)

// UnsavedEntry is the entry that a mission's file would have if some text were saved in it.
func (w *Workspace) UnsavedEntry(
	file string, data []byte, committed gitrepo.ID, calendar document.Calendar,
) (e *Entry, err error) {
	parsed, problems := ParseMission(file, data, calendar)
	e = &Entry{Path: file, Committed: committed, Problems: problems.In(file)}
	if parsed != nil {
		e.Mission = parsed.Mission
	}
	e.Blob, err = w.Hash(file, data, committed)
	return e, err
}

// WithUnsaved returns the catalog that there would be if some text were saved in one of its files. It reads nothing
// from the disk, so the catalog must have been read with every kind.
func (c *Catalog) WithUnsaved(file string, data []byte) *Catalog {
	next := &Catalog{Skipped: c.Skipped, Roles: c.Roles}
	files := c.Files
	if c.File(file) == nil {
		files = append(slices.Clip(files), &CatalogFile{Path: file, Kind: KindOf(file)})
	}
	for _, old := range files {
		f := *old
		if f.Path == file {
			f.Data = data
		}
		if f.Data != nil {
			f.Problems = f.Kind.Add(next, f.Path, f.Data).In(f.Path)
		}
		if f.Problems.Failed() && f.lastValid != nil {
			f.Kind.Add(next, f.Path, f.lastValid)
		}
		next.Files = append(next.Files, &f)
	}
	next.finish(Kinds)
	return next
}

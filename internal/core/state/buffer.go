package state

import (
	"context"
	"maps"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Buffer is the text of a mission or of a file of the catalog as an editor has it, judged as if it were saved.
type Buffer struct {
	// View is the workspace with that text in place of the file's.
	View *View
	Path string
	// Item is nil unless the file is a mission's.
	Item *Item
	// Diagnostics are those that the reconciler would report for the file.
	Diagnostics document.Diagnostics
}

// WithBuffer judges an editor's text. The view must have been read with the library, and is not changed. Nothing is
// scanned, so this is quick in a workspace of any size.
func (s *View) WithBuffer(ctx context.Context, file string, data []byte) (*Buffer, error) {
	own := *s
	own.History = history.New(s.Workspace.Repo, s.Config.Calendar)
	own.Board = s.Board.Clone()
	own.Board.Now = s.Store.Now()
	own.saves = nil
	buffer := &Buffer{View: &own, Path: file}
	if workspace.IsMission(file) {
		it, err := loader{&own}.addUnsaved(ctx, file, data)
		if err != nil {
			return nil, err
		}
		buffer.Item = it
		buffer.Diagnostics = slices.Concat(own.diagnoseItem(it), own.Strays)
	} else {
		own.Catalog = s.Catalog.WithUnsaved(file, data)
		buffer.Diagnostics = own.Catalog.Problems()
	}
	buffer.Diagnostics = slices.DeleteFunc(buffer.Diagnostics, func(d document.Diagnostic) bool { return d.Path != file })
	buffer.Diagnostics.Sort()
	return buffer, nil
}

// addUnsaved puts an editor's text in the view, by the steps that add takes for a file on disk.
func (s loader) addUnsaved(ctx context.Context, file string, data []byte) (*Item, error) {
	if err := s.ConfigError(); err != nil {
		return nil, err
	}
	entry, err := s.Workspace.UnsavedEntry(file, data, s.committedBlob(file), s.Config.Calendar)
	if err != nil {
		return nil, err
	}
	it := &Item{Entry: entry, Current: entry.Mission, Findings: entry.Problems, unsaved: data}
	onDisk := s.ByID[it.ID()]
	if onDisk != nil && onDisk.Path != file {
		it.Current = nil
		it.report(document.Diagnostics{DuplicateID(it.ID(), onDisk.Path)})
		return it, nil
	}
	s.Deleted = slices.Clone(s.Deleted)
	if onDisk != nil && onDisk.Origin != nil {
		s.Deleted = append(s.Deleted, onDisk.Origin) // the file on disk had taken it
	}
	s.ByID = maps.Clone(s.ByID)
	s.ByID[it.ID()] = it
	if err := s.findPrevious(ctx, it); err != nil {
		return nil, err
	}
	s.Board.Put(it.ID(), it.Current)
	s.checkEdits([]*Item{it})
	return it, nil
}

// committedBlob is what the view's commit has for a mission's file, if anything.
func (s *View) committedBlob(file string) gitrepo.ID {
	i, found := slices.BinarySearchFunc(s.Scan.Entries, file, func(e *workspace.Entry, file string) int {
		return strings.Compare(e.Path, file)
	})
	if !found {
		return ""
	}
	return s.Scan.Entries[i].Committed
}

// textOf is what an item's file has now or, for a buffer, what the editor has.
func (s *View) textOf(it *Item) []byte {
	if it.unsaved != nil {
		return it.unsaved
	}
	return s.Workspace.ReadFile(it.Path).Data
}

// mayBeStale is false for a buffer that has the committed version's stamps. Its editor has missed no transition, so
// a walk of the history at each keystroke would be wasted.
func (it *Item) mayBeStale() bool {
	return it.unsaved == nil || !mission.SameStamps(it.Previous.Mission, it.Mission)
}

package state

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/workspace"
)

// An Item is a mission file on disk.
type Item struct {
	*workspace.Entry
	// Current is the version in force: the file's or, if that is invalid, the last committed one. It may be nil.
	Current *mission.Mission
	// Findings are the file's own problems, and those of its edit.
	Findings document.Diagnostics

	// Previous is the committed version of an edited file, and origin where it was if it has moved.
	Previous *mission.File
	Origin   *workspace.Entry
	Stale    *StaleSave
	// CopyOf is the mission whose folder was copied to make this new one.
	CopyOf *Item
	// Removed is what the edit takes out, though its editor may not have shown it. It undoes if it does nothing else.
	Removed []missionmerge.Piece
	Undoes  bool

	// unsaved is the text of an editor's buffer, which stands in place of the file's.
	unsaved []byte
}

// Invalid reports whether the mission is frozen until its file is mended.
func (it *Item) Invalid() bool { return it.Findings.Failed() }

// PreviousMission is the committed version of an edited mission, or nil.
func (it *Item) PreviousMission() *mission.Mission {
	if it.Previous == nil {
		return nil
	}
	return it.Previous.Mission
}

func (it *Item) report(problems document.Diagnostics) {
	it.Findings = slices.Concat(it.Findings, problems.In(it.Path))
	it.Findings.Sort()
}

// freeze makes the last committed version the one in force, until the file is mended.
func (it *Item) freeze() {
	it.Current = it.PreviousMission()
	if it.Origin != nil && it.Current != nil {
		it.Current = it.Current.Clone()
		it.Current.ID = it.ID()
	}
}

// DuplicateID is the error of a mission file whose id another file has.
func DuplicateID(id mission.ID, other string) document.Diagnostic {
	return document.Top.Error("duplicate-id", i18n.Textf("duplicate mission id %s: %s has it too",
		document.Quote(string(id)), other),
		"rename one of the folders, or delete one of the files")
}

// Package stale finds the version of a mission from which a save was made. An editor that has not reloaded
// writes back an old version with its own changes, and would undo all that has happened since.
package stale

import (
	"context"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Finder judges the saves of one work tree, at one commit. It is not safe for concurrent use.
type Finder struct {
	ws       *workspace.Workspace
	history  *history.History
	calendar document.Calendar
	head     gitrepo.ID
	reflog   gitrepo.Reflog
	// walks counts the files whose history was read. Once they are many, indexes has that of
	// them all, by the commit after which it starts.
	walks   int
	indexes map[gitrepo.ID]*history.VersionIndex
}

// NewFinder reads the work tree's recent past.
func NewFinder(ws *workspace.Workspace, h *history.History, calendar document.Calendar, head gitrepo.ID) *Finder {
	return &Finder{
		ws: ws, history: h, calendar: calendar, head: head,
		reflog: ws.Reflog(), indexes: map[gitrepo.ID]*history.VersionIndex{},
	}
}

// A Save is a mission's file as it is on disk, and as it is committed.
type Save struct {
	Path             string
	Saved, Committed *mission.File
	// CommittedBlob is what HEAD has at the path.
	CommittedBlob gitrepo.ID
}

// A Verdict says how a save is to be taken.
type Verdict struct {
	// Base is the version that the editor had. It is nil if the save is to be taken as it is.
	Base *mission.File
	// Since is the commit of that version.
	Since gitrepo.ID
	// Removed is what the save takes out, though its editor may never have shown it.
	Removed []missionmerge.Piece
	// Undoes is set when the save only takes back the latest changes, so that it is an earlier version again.
	Undoes bool
}

// Judge finds the version that a save started from.
//
// Of the recent versions with the save's stamps, that is the nearest in content of which the save holds nothing
// newer. The save is taken as it is when it only undoes this person's own saves in this clone, when it has no
// change of its own and the stamps are current, and when git put the file there.
func (f *Finder) Judge(ctx context.Context, save Save) (Verdict, error) {
	if blob := editBase(f.ws, save.Saved.ID, save.CommittedBlob); blob != "" {
		base, err := f.history.File(save.Path, blob)
		if base != nil || err != nil {
			return Verdict{Base: base, Since: blob}, err
		}
	}
	candidates, err := f.candidates(ctx, save)
	if err != nil || len(candidates) == 0 {
		return Verdict{}, err
	}
	saved := missionmerge.ContentOf(save.Saved)
	base := f.choose(saved, candidates)
	verdict := Verdict{Base: base.File, Since: base.Commit}
	currentStamps := mission.SameStamps(save.Saved.Mission, save.Committed.Mission)
	if base.current {
		verdict.Base = nil
	} else if currentStamps && saved.Edits(base.content) == 0 {
		verdict.Base, verdict.Undoes, base = nil, true, candidates[0]
	}
	verdict.Removed = removed(saved, base, candidates)
	if verdict.Base == nil && verdict.Removed == nil {
		return verdict, nil
	}
	checkedOut, err := f.isCheckedOut(ctx, save)
	if err != nil || checkedOut {
		return Verdict{}, err
	}
	return verdict, nil
}

// choose goes back through the candidates for as long as an older one explains the save better.
// Going back over a person's own save does not count: their editor had it, so what it lacks they have undone.
func (f *Finder) choose(saved missionmerge.Content, candidates []*candidate) *candidate {
	base, nearest := candidates[0], candidates[0]
	least := saved.Edits(nearest.content)
	for _, older := range candidates[1:] {
		edits := saved.Edits(older.content)
		if edits > least || saved.HasSeen(nearest.content, older.content) {
			continue
		}
		if older.content.Edits(nearest.content) == 0 {
			nearest = older // a merge or a rule repeated it, and the first to write it is its author
			continue
		}
		// Of two that are as near, the newer is taken, unless the save is known to be stale and that would lose words.
		if edits == least && (base.current || saved.Removes(nearest.content, older.content) == nil) {
			continue
		}
		if !f.isOwn(nearest) {
			base = older
		}
		nearest, least = older, edits
	}
	return base
}

// isOwn reports whether a version was saved from an editor by this person, in this clone.
func (f *Finder) isOwn(c *candidate) bool {
	if c.buffer {
		return true
	}
	user, _ := f.ws.User()
	if !c.ByHand() || c.Author != user || c.mergesASave() {
		return false
	}
	return len(f.reflog) == 0 || f.ws.MadeHere(f.reflog, c.Commit)
}

// removed lists what a save takes out of its base, and that some older version which it may have come from lacks.
func removed(saved missionmerge.Content, base *candidate, candidates []*candidate) (pieces []missionmerge.Piece) {
	listed := map[missionmerge.Piece]bool{}
	for _, other := range candidates {
		for _, piece := range saved.Removes(base.content, other.content) {
			if !listed[piece] {
				listed[piece] = true
				pieces = append(pieces, piece)
			}
		}
	}
	return pieces
}

// isCheckedOut reports whether git's index has an earlier version of the file, as after "git checkout OLD -- file".
func (f *Finder) isCheckedOut(ctx context.Context, save Save) (bool, error) {
	staged, err := f.ws.StagedBlob(ctx, save.Path)
	if err != nil || staged == "" || staged == save.CommittedBlob {
		return false, err
	}
	for v, err := range f.history.AllVersions(ctx, "", f.head, save.Path) {
		if err != nil || v.Blob == staged {
			return err == nil, err
		}
	}
	return false, nil
}

package state

import (
	"context"
	"errors"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/stale"
)

// A StaleSave is a save from an editor that had not reloaded, merged with what it had missed.
type StaleSave struct {
	// Base is the commit whose version the editor had.
	Base      gitrepo.ID
	Merged    *mission.File
	Conflicts []missionmerge.Conflict
	// Kept is what the save lacked and the merge has. Overwritten is what others wrote where the save did too.
	Kept, Overwritten []missionmerge.Piece
}

// The codes of the diagnostics about a save.
const (
	codeChanging document.Code = "changing"
	CodeStale    document.Code = "stale-save"
)

// judgeSave merges an edited file with what its editor had missed, if anything, and notes what the edit removes.
func (s loader) judgeSave(ctx context.Context, it *Item) error {
	saved, err := s.Load(it)
	if errors.Is(err, gitrepo.ErrMoved) {
		// It is being saved again, and no write will take what was read. If that is plainly old, no reader should.
		if !mission.SameStamps(it.Previous.Mission, it.Mission) {
			it.report(document.Diagnostics{document.Top.Error(codeChanging, "the file is being written", "try again")})
			it.freeze()
		}
		return nil
	} else if err != nil {
		return err
	}
	if s.saves == nil {
		s.saves = stale.NewFinder(s.Workspace, s.History, s.Config.Calendar, s.Head.Commit)
	}
	verdict, err := s.saves.Judge(ctx,
		stale.Save{Path: it.Path, Saved: saved, Committed: it.Previous, CommittedBlob: it.Committed})
	if err != nil {
		return err
	}
	it.Removed, it.Undoes = verdict.Removed, verdict.Undoes
	if verdict.Base == nil {
		return nil
	}
	merged, clashes, err := missionmerge.StaleSave(verdict.Base, saved, it.Previous)
	if err != nil {
		problem := i18n.Textf("the file was saved from an editor that had not reloaded since %s, and cannot be merged: %v",
			verdict.Since.Short(), err)
		remedy := i18n.Text("copy your changes aside, run \"git restore\" on the file, and make them again")
		it.report(document.Diagnostics{document.Top.Error(CodeStale, problem, remedy)})
		it.freeze()
		return nil
	}
	it.Current = merged.Mission
	it.Stale = &StaleSave{
		Base: verdict.Since, Merged: merged, Conflicts: clashes,
		Kept: missionmerge.ContentOf(saved).Removes(missionmerge.ContentOf(merged),
			missionmerge.ContentOf(verdict.Base)),
		Overwritten: missionmerge.Dropped(verdict.Base, it.Previous, merged),
	}
	return nil
}

package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/stale"
	"control-mision/internal/store/workspace"
)

// A staleSave is a save from an editor that had not reloaded, merged with what it had missed.
type staleSave struct {
	// base is the commit whose version the editor had.
	base    gitrepo.ID
	merged  *mission.File
	clashes []missionmerge.Conflict
	// kept is what the save lacked and the merge has. Overwritten is what others wrote where the save did too.
	kept, overwritten []missionmerge.Piece
}

const (
	codeChanging document.Code = "changing"
	codeStale    document.Code = "stale-save"
)

// judgeSave merges an edited file with what its editor had missed, if anything, and notes what the edit removes.
func (s *Survey) judgeSave(ctx context.Context, it *Item) error {
	saved, err := s.load(it)
	if errors.Is(err, gitrepo.ErrMoved) {
		// It is being saved again, and no write will take what was read. If that is plainly old, no reader should.
		if !mission.SameStamps(it.prev.Mission, it.Mission) {
			it.report(document.Diagnostics{document.Top.Error(codeChanging, "the file is being written", "try again")})
			it.freeze()
		}
		return nil
	} else if err != nil {
		return err
	}
	if s.saves == nil {
		s.saves = stale.NewFinder(s.ws, s.history, s.Config.Calendar, s.Head.Commit)
	}
	verdict, err := s.saves.Judge(ctx,
		stale.Save{Path: it.Path, Saved: saved, Committed: it.prev, CommittedBlob: it.Committed})
	if err != nil {
		return err
	}
	it.removed, it.undoes = verdict.Removed, verdict.Undoes
	if verdict.Base == nil {
		return nil
	}
	merged, clashes, err := missionmerge.StaleSave(verdict.Base, saved, it.prev)
	if err != nil {
		problem := fmt.Sprintf("the file was saved from an editor that had not reloaded since %s, and cannot be merged: %v",
			verdict.Since.Short(), err)
		remedy := "copy your changes aside, run \"git restore\" on the file, and make them again"
		it.report(document.Diagnostics{document.Top.Error(codeStale, problem, remedy)})
		it.freeze()
		return nil
	}
	it.Current = merged.Mission
	it.stale = &staleSave{
		base: verdict.Since, merged: merged, clashes: clashes,
		kept: missionmerge.ContentOf(saved).Removes(missionmerge.ContentOf(merged),
			missionmerge.ContentOf(verdict.Base)),
		overwritten: missionmerge.Dropped(verdict.Base, it.prev, merged),
	}
	return nil
}

// explainSave tells the person what became of their save. It is empty for one that is plainly as they meant it.
func (s *Survey) explainSave(it *Item) string {
	var paragraphs []string
	if st := it.stale; st != nil {
		paragraphs = append(paragraphs, fmt.Sprintf("Saved from an editor that had not reloaded since %s. Its changes were\n"+
			"merged, and what was written since was kept. To go back on purpose, reload\n"+
			"the file and make only that change, or use \"git checkout COMMIT -- FILE\".", st.base.Short()))
		if len(st.kept) > 0 {
			paragraphs = append(paragraphs, "It kept "+missionmerge.Describe(st.kept)+".")
		}
		if len(st.clashes) > 0 {
			paragraphs = append(paragraphs, "Both changed "+missionmerge.ListConflicts(st.clashes)+".")
		}
	}
	if len(it.removed) > 0 {
		paragraphs = append(paragraphs,
			fmt.Sprintf("This save removed %s.\nIf that was not meant, this restores the file as it was before:\n"+
				"git checkout %s -- %s", missionmerge.Describe(it.removed), s.Head.Commit.Short(), shellWord(it.Path)))
	}
	return strings.Join(paragraphs, "\n\n")
}

// shellWord quotes a path if a shell would otherwise take it apart.
func shellWord(file string) string {
	if !strings.ContainsAny(file, " \t'\"\\$`&;|<>()*?[]{}!#~") {
		return file
	}
	return "'" + strings.ReplaceAll(file, "'", `'\''`) + "'"
}

// recordStale adds to the commit of a stale save its trailer, and a note with any words of others that it overwrote.
func (p *plan) recordStale(it *Item, typed []byte) error {
	s := p.view
	if err := stale.KeepBuffer(s.ws, it.Blob, typed); err != nil {
		return err
	}
	p.annotate(0, history.Trailer{Key: history.StaleSave, Value: string(it.Blob)})
	if len(it.stale.overwritten) == 0 {
		return nil
	}
	other, _ := document.Decode(it.prev.Data) // it was parsed
	note := workspace.ConflictNote{
		File:  it.Path,
		What:  "A save from an editor that had not reloaded replaced " + missionmerge.Describe(it.stale.overwritten) + ".",
		Sides: fmt.Sprintf("The version before the save is in the commit %s.", s.Head.Commit.Short()),
		Other: other,
	}.Change()
	p.seen[note.Path] = s.ws.ReadFile(note.Path).Data
	p.attach(note)
	return nil
}

package state

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/stale"
)

// A staleSave is a save from an editor that had not reloaded, merged with what it had missed.
type staleSave struct {
	// base is the commit whose version the editor had.
	base    gitrepo.ID
	Merged  *mission.File
	clashes []missionmerge.Conflict
	// kept is what the save lacked and the merge has. Overwritten is what others wrote where the save did too.
	kept, Overwritten []missionmerge.Piece
}

const (
	codeChanging document.Code = "changing"
	CodeStale    document.Code = "stale-save"
)

// judgeSave merges an edited file with what its editor had missed, if anything, and notes what the edit removes.
func (s *View) judgeSave(ctx context.Context, it *Item) error {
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
	it.removed, it.Undoes = verdict.Removed, verdict.Undoes
	if verdict.Base == nil {
		return nil
	}
	merged, clashes, err := missionmerge.StaleSave(verdict.Base, saved, it.Previous)
	if err != nil {
		problem := fmt.Sprintf("the file was saved from an editor that had not reloaded since %s, and cannot be merged: %v",
			verdict.Since.Short(), err)
		remedy := "copy your changes aside, run \"git restore\" on the file, and make them again"
		it.report(document.Diagnostics{document.Top.Error(CodeStale, problem, remedy)})
		it.freeze()
		return nil
	}
	it.Current = merged.Mission
	it.Stale = &staleSave{
		base: verdict.Since, Merged: merged, clashes: clashes,
		kept: missionmerge.ContentOf(saved).Removes(missionmerge.ContentOf(merged),
			missionmerge.ContentOf(verdict.Base)),
		Overwritten: missionmerge.Dropped(verdict.Base, it.Previous, merged),
	}
	return nil
}

// ExplainSave tells the person what became of their save. It is empty for one that is plainly as they meant it.
func (s *View) ExplainSave(it *Item) string {
	var paragraphs []string
	if st := it.Stale; st != nil {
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

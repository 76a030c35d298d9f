package txn

import (
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/history"
	"control-mision/internal/store/stale"
	"control-mision/internal/store/workspace"
)

// recordStale adds to the commit of a stale save its trailer, and a note with any words of others that it overwrote.
func (p *Changeset) recordStale(it *state.Item, typed []byte) error {
	s := p.view
	if err := stale.KeepBuffer(s.Workspace, it.Blob, typed); err != nil {
		return err
	}
	p.Annotate(0, history.Trailer{Key: history.StaleSave, Value: string(it.Blob)})
	if len(it.Stale.Overwritten) == 0 {
		return nil
	}
	other, _ := document.Decode(it.Previous.Data) // it was parsed
	note := workspace.ConflictNote{
		File:  it.Path,
		What:  "A save from an editor that had not reloaded replaced " + missionmerge.Describe(it.Stale.Overwritten) + ".",
		Sides: fmt.Sprintf("The version before the save is in the commit %s.", s.Head.Commit.Short()),
		Other: other,
	}.Change()
	p.Seen[note.Path] = s.Workspace.ReadFile(note.Path).Data
	p.Attach(note)
	return nil
}

// explainSave tells a person what became of their save. It is empty if the save was taken as it was.
func explainSave(s *state.View, it *state.Item) string {
	var paragraphs []string
	if st := it.Stale; st != nil {
		paragraphs = append(paragraphs, fmt.Sprintf("Saved from an editor that had not reloaded since %s. Its changes were\n"+
			"merged, and what was written since was kept. To go back on purpose, reload\n"+
			"the file and make only that change, or use \"git checkout COMMIT -- FILE\".", st.Base.Short()))
		if len(st.Kept) > 0 {
			paragraphs = append(paragraphs, "It kept "+missionmerge.Describe(st.Kept)+".")
		}
		if len(st.Conflicts) > 0 {
			paragraphs = append(paragraphs, "Both changed "+missionmerge.ListConflicts(st.Conflicts)+".")
		}
	}
	if len(it.Removed) > 0 {
		paragraphs = append(paragraphs,
			fmt.Sprintf("This save removed %s.\nIf that was not meant, this restores the file as it was before:\n"+
				"git checkout %s -- %s", missionmerge.Describe(it.Removed), s.Head.Commit.Short(), document.ShellWord(it.Path)))
	}
	return strings.Join(paragraphs, "\n\n")
}

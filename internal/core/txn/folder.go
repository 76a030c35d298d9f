package txn

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// AttachmentChangeset is the commit of changes to a mission's attachments alone.
func AttachmentChangeset(s *state.View, it *state.Item, changes []gitrepo.Change) *Changeset {
	var names []string
	for _, change := range changes {
		names = append(names, strings.TrimPrefix(change.Path, path.Dir(it.Path)+"/"))
	}
	p := NewChangeset(s)
	p.Path = it.Path
	p.Add(history.Record{
		Mission: it.ID(), Transition: mission.Transition{Event: mission.Edit}, Summary: "edit " + strings.Join(names, ", "),
		More: []history.Trailer{{Key: history.Via, Value: history.ViaEditor}},
	}, s.ActorNamed(""), changes...)
	return p
}

// addAttachments adds to the commit of an edit the files that the mission links to. One that it linked to before is
// only ever deleted, if it is gone.
func (p *Changeset) addAttachments(it *state.Item) error {
	s, linked := p.view, p.File.LinkedFiles
	changes, err := s.Workspace.AttachmentChanges(context.Background(), s.Head.Commit, it.Path, linked)
	if err != nil {
		return err
	}
	if it.Previous != nil {
		unlinked := slices.DeleteFunc(slices.Clone(it.Previous.LinkedFiles), func(file string) bool {
			return slices.Contains(linked, file)
		})
		old, err := s.Workspace.AttachmentChanges(context.Background(), s.Head.Commit, it.Path, unlinked)
		if err != nil {
			return err
		}
		changes = append(changes, slices.DeleteFunc(old, func(change gitrepo.Change) bool { return change.Data != nil })...)
	}
	for _, change := range changes {
		p.Attach(change)
	}
	return nil
}

// startAfresh turns a copied folder into a new mission. It returns the changes that write its file and remove what it
// has of the original's past, and what to tell the person.
func (p *Changeset) startAfresh(it *state.Item) (changes []gitrepo.Change, explanation string, err error) {
	p.File, err = p.File.With(it.Current)
	if err != nil {
		return nil, "", err
	}
	changes = []gitrepo.Change{{Path: it.Path, Data: p.File.Data}}
	for file, data := range p.view.InheritedFiles(it) {
		p.Seen[file] = data
		changes = append(changes, gitrepo.Change{Path: file})
	}
	return changes, fmt.Sprintf("It is a copy of %s, so it starts without that mission's progress, messages and report.",
		it.CopyOf.ID()), nil
}

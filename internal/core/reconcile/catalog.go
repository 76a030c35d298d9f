package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// catalog commits the valid edits to the config, agents, personas, skills and workflows.
func (p *pass) catalog(context.Context) error {
	committed := map[string]gitrepo.ID{}
	for _, kind := range workspace.Kinds {
		for _, dir := range kind.Dirs() {
			files, err := p.ws.Diff("", p.view.Head.Commit, dir)
			if err != nil {
				return err
			}
			for _, file := range files {
				if kind.Matches(file.Path) && file.After.IsFile() {
					committed[file.Path] = file.After.ID
				}
			}
		}
	}
	for _, f := range p.view.Files {
		if err := p.catalogEdit(f, committed[f.Path]); err != nil {
			return err
		}
		delete(committed, f.Path)
	}
	for _, file := range slices.Sorted(maps.Keys(committed)) {
		if err := p.catalogDeletion(file); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) catalogEdit(f *workspace.CatalogFile, committed gitrepo.ID) error {
	if f.Data == nil || f.Problems.Failed() {
		return nil
	}
	blob, err := p.ws.Hash(f.Path, f.Data, committed)
	if err != nil || blob == committed {
		return err
	}
	event := mission.Create
	if committed != "" {
		event = mission.Edit
		p.debouncer.noteSave(f.Path, blob, f.Modified, p.now, false)
		if typing, _ := p.stillTyping(f.Path); typing {
			return nil
		}
	}
	changeset := txn.ChangesetFor(p.view, f.Path, f.Data)
	changeset.Add(
		txn.CatalogRecord(f.Kind, f.Path, event),
		p.view.ActorNamed(""),
		gitrepo.Change{Path: f.Path, Data: f.Data},
	)
	p.changesets = append(p.changesets, changeset)
	return nil
}

func (p *pass) catalogDeletion(file string) (err error) {
	if p.ws.ReadFile(file).Exists() { // it is behind a link, or in a folder that cannot be read
		return nil
	}
	p.debouncer.noteSave(file, "", time.Time{}, p.now, false)
	if typing, _ := p.stillTyping(file); typing {
		return nil
	}
	kind := workspace.KindOf(file)
	changeset := txn.ChangesetFor(p.view, file, nil)
	changes := []gitrepo.Change{{Path: file}}
	if kind.OwnsFolder() {
		changes, err = changeset.Remove(file, "")
		if err != nil {
			return err
		}
	}
	changeset.Add(txn.CatalogRecord(kind, file, mission.Delete), p.view.ActorNamed(""), changes...)
	p.changesets = append(p.changesets, changeset)
	return nil
}

package control

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// isManaged reports whether the reconciler commits a file by itself.
func isManaged(file string) bool {
	_, isMission := workspace.MissionID(file)
	return isMission || workspace.KindOf(file) != nil
}

// catalog commits the valid edits to the config, agents, personas, skills and workflows.
func (p *pass) catalog(context.Context) error {
	committed := map[string]gitrepo.ID{}
	for _, kind := range workspace.Kinds {
		for _, dir := range kind.Dirs() {
			files, err := p.ws.Diff("", p.s.Head.Commit, dir)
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
	for _, f := range p.s.Files {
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

func catalogRecord(kind *workspace.Kind, file string, event mission.Event) history.Record {
	return history.Record{
		Topic: strings.TrimSpace(kind.Noun + " " + kind.Name(file)), Transition: mission.Transition{Event: event},
	}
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
		p.patience.saw(f.Path, blob, f.Modified, p.now, false)
		if typing, _ := p.waiting(f.Path); typing {
			return nil
		}
	}
	plan := planFor(p.s, f.Path, f.Data)
	plan.add(catalogRecord(f.Kind, f.Path, event), p.s.actor(""), gitrepo.Change{Path: f.Path, Data: f.Data})
	p.plans = append(p.plans, plan)
	return nil
}

func (p *pass) catalogDeletion(file string) (err error) {
	if p.ws.ReadFile(file).Exists() { // it is behind a link, or in a folder that cannot be read
		return nil
	}
	p.patience.saw(file, "", time.Time{}, p.now, false)
	if typing, _ := p.waiting(file); typing {
		return nil
	}
	kind, plan, changes := workspace.KindOf(file), planFor(p.s, file, nil), []gitrepo.Change{{Path: file}}
	if kind.OwnsFolder() {
		changes, err = plan.vacate(file, "")
		if err != nil {
			return err
		}
	}
	plan.add(catalogRecord(kind, file, mission.Delete), p.s.actor(""), changes...)
	p.plans = append(p.plans, plan)
	return nil
}

// Package review judges a change that is not committed here: a file, the index, a push or a pull request.
package review

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/trust"
	"control-mision/internal/store/workspace"
)

// A Review is what some changes would do to a workspace. It is made from git's objects alone, and runs nothing.
type Review struct {
	// Relevant is false if no file of the workspace changes.
	Relevant    bool                 `json:"relevant"`
	Diagnostics document.Diagnostics `json:"diagnostics"`
	Missions    []Effect             `json:"missions"`
	// Executable are the changes that will need "mision trust".
	Executable []trust.Change `json:"executable"`
	// NeedsUpdate is set for a pull request that merges by meaning, and not by line.
	NeedsUpdate bool `json:"-"`

	// inherited has the problems that the changed missions had before.
	inherited map[problemKey]bool
}

// A problemKey identifies a problem, whichever line it has moved to.
type problemKey struct {
	path    string
	message i18n.Text
}

// NewProblems is Diagnostics without those that a mission had before the change.
func (r *Review) NewProblems() document.Diagnostics {
	return slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d document.Diagnostic) bool {
		return r.inherited[problemKey{d.Path, d.Message}]
	})
}

// An Effect is what would happen to one mission, with all that follows. From is empty for a new one, and To for a deleted one.
type Effect struct {
	ID   mission.ID    `json:"id"`
	Name string        `json:"nombre"`
	From mission.State `json:"from"`
	To   mission.State `json:"to"`
	// RenamedFrom is the id that the mission had, if its folder gets another name.
	RenamedFrom mission.ID `json:"renamed_from,omitempty"`
	// Changes are those of its fields and its text.
	Changes []mission.FieldChange `json:"changes,omitempty"`
	// Steps are the subjects of the commits, and the transitions typed in the change.
	Steps []string `json:"steps"`
	// Starts are the subtasks that become ready.
	Starts []*state.Task `json:"starts"`
}

// Outcome says in a sentence what the change means for the mission.
func (e Effect) Outcome() i18n.Text {
	if e.RenamedFrom != "" {
		return i18n.Textf("is renamed from %s, and %s", e.RenamedFrom, e.stateOutcome())
	}
	return e.stateOutcome()
}

func (e Effect) stateOutcome() i18n.Text {
	switch {
	case e.To == "":
		return "is deleted"
	case e.To == mission.Pending && e.From == "":
		return "is created as pendiente, and waits for approval"
	case e.To == mission.Pending:
		return "stays pendiente, and waits for approval"
	case e.From == "" && e.To.Open():
		return i18n.Textf("is created and approved (%s)", e.To)
	case e.From == "":
		return i18n.Textf("is created as %s", e.To)
	case e.From == mission.Pending && e.To != mission.Cancelled:
		return i18n.Textf("is approved: %s → %s", e.From, e.To)
	case e.From == e.To:
		return i18n.Textf("stays %s", e.To)
	}
	return i18n.Textf("changes: %s → %s", e.From, e.To)
}

type reviewer struct {
	before, after workspace.Tree
	catalog       *workspace.Catalog
	history       *history.History
	// planning is the catalog's rules, as they are for what follows from a change.
	planning *mission.Rules
	board    *mission.Board
	// committed has every mission's file before the change, by path.
	committed map[string]gitrepo.Change
	// files has every mission's file after the change, by id.
	files  map[mission.ID][]gitrepo.Change
	loaded map[mission.ID]*mission.File
	review *Review
}

// review judges the changes of a tree against its commit.
func review(ctx context.Context, after workspace.Tree, problems document.Diagnostics) (*Review, error) {
	r := &reviewer{
		before: workspace.Tree{Repo: after.Repo, Commit: after.Commit}, after: after, board: mission.NewBoard(),
		loaded: map[mission.ID]*mission.File{},
		review: &Review{
			Diagnostics: append(document.Diagnostics{}, problems...), Missions: []Effect{}, Executable: []trust.Change{},
			inherited: map[problemKey]bool{},
		},
	}
	r.review.Relevant = len(problems) > 0 ||
		slices.ContainsFunc(slices.Collect(maps.Keys(after.Changes)), workspace.Contains)
	if !r.review.Relevant {
		return r.review, nil
	}
	for _, step := range []func(context.Context) error{r.readCatalogs, r.listMissions, r.judgeMissions} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.review.Diagnostics.Sort()
	return r.review, nil
}

func (r *reviewer) report(file string, problems ...document.Diagnostic) {
	r.review.Diagnostics = append(r.review.Diagnostics, document.Diagnostics(problems).In(file)...)
}

func (r *reviewer) readCatalogs(context.Context) error {
	var settings [2]trust.Settings
	for i, tree := range []workspace.Tree{r.before, r.after} {
		catalog, err := tree.Catalog()
		if err != nil {
			return err
		}
		files, err := tree.List("hooks", state.IsScript)
		scripts := map[string][]byte{}
		for file, change := range files {
			var source workspace.Source
			if err == nil {
				source, err = tree.Read(change)
			}
			scripts[file] = source.Data
		}
		if err != nil {
			return err
		}
		r.catalog, settings[i] = catalog, state.SettingsOf(catalog, scripts)
	}
	for _, problem := range r.catalog.Problems() {
		if _, changed := r.after.Changes[problem.Path]; changed {
			r.report(problem.Path, problem)
		}
	}
	r.review.Executable = trust.Diff(settings[0], settings[1])
	r.history = history.New(r.after.Repo, r.catalog.Config.Calendar)
	r.planning = state.Planning(r.catalog.Rules, r.catalog.Partners, r.after.Repo)
	return nil
}

// listMissions reads the missions' folder once. Finding each changed file by its path would read it again for each.
func (r *reviewer) listMissions(context.Context) (err error) {
	r.committed, err = r.before.List(workspace.MissionsDir, workspace.IsMission)
	files := r.after.Overlay(maps.Clone(r.committed), workspace.IsMission)
	r.files = map[mission.ID][]gitrepo.Change{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		id, _ := workspace.MissionID(file)
		r.files[id] = append(r.files[id], files[file])
	}
	return err
}

// load puts a mission on the board, and all that it depends on. Parsing the others would be most of the time.
func (r *reviewer) load(id mission.ID) (*mission.File, document.Diagnostics, error) {
	if _, done := r.loaded[id]; done || len(r.files[id]) == 0 {
		return r.loaded[id], nil, nil
	}
	file := r.files[id][0]
	source, err := r.after.Read(file)
	r.loaded[id] = nil
	if err != nil || source.Problems != nil {
		return nil, source.Problems, err
	}
	f, problems := workspace.ParseMission(file.Path, source.Data, r.catalog.Config.Calendar)
	if _, changed := r.after.Changes[file.Path]; changed {
		r.report(file.Path, problems...)
	}
	if f == nil {
		return nil, nil, nil
	}
	r.loaded[id] = f
	r.board.Put(id, f.Mission)
	needed := slices.Clone(f.DependsOn)
	for _, sub := range f.Subtasks {
		for _, entry := range sub.DependsOn {
			needed = append(needed, f.Dependency(entry).Mission)
		}
	}
	for _, other := range needed {
		if _, _, err := r.load(mission.ParseRef(string(other)).Mission); err != nil {
			return nil, nil, err
		}
	}
	return f, nil, nil
}

func (r *reviewer) judgeMissions(ctx context.Context) error {
	prevs := map[mission.ID]*mission.Mission{}
	for _, file := range slices.Sorted(maps.Keys(r.after.Changes)) {
		id, ok := workspace.MissionID(file)
		change := r.after.Changes[file]
		exists := change.Data != nil || change.ID != ""
		if !ok {
			if exists && path.Dir(file) == workspace.MissionsDir {
				r.judgeLoose(change)
			} else if owner, ok := workspace.MessageOwner(file); exists && ok {
				if err := r.judgeMessage(owner, change); err != nil {
					return err
				}
			}
			continue
		}
		prev, err := r.history.LastValid(ctx, r.after.Commit, file, r.committed[file].ID)
		if err != nil {
			return err
		}
		if _, seen := prevs[id]; prev != nil {
			prevs[id] = prev.Mission
		} else if !seen {
			prevs[id] = nil
		}
		if i := slices.IndexFunc(r.files[id], func(other gitrepo.Change) bool {
			return other.Path != file
		}); exists && i >= 0 {
			r.report(file, state.DuplicateID(id, r.files[id][i].Path))
		}
		_, problems, err := r.load(id)
		r.report(file, problems...)
		if err != nil {
			return err
		}
	}
	r.matchRenames(prevs)
	for _, id := range slices.Sorted(maps.Keys(prevs)) {
		if f, prev := r.loaded[id], prevs[id]; f != nil {
			r.judge(prev, f)
		} else if len(r.files[id]) == 0 && prev != nil {
			r.review.Missions = append(r.review.Missions,
				Effect{ID: id, Name: prev.Name, From: prev.State, Steps: []string{}, Starts: []*state.Task{}})
		}
	}
	return nil
}

// matchRenames makes a mission that is deleted the earlier version of one that is added, if they are the same.
func (r *reviewer) matchRenames(prevs map[mission.ID]*mission.Mission) {
	ids := slices.Sorted(maps.Keys(prevs))
	deleted := slices.DeleteFunc(slices.Clone(ids), func(id mission.ID) bool {
		return len(r.files[id]) > 0 || prevs[id] == nil
	})
	for _, id := range ids {
		f := r.loaded[id]
		if f == nil || prevs[id] != nil {
			continue
		}
		i := slices.IndexFunc(deleted, func(old mission.ID) bool { return mission.Same(prevs[old], f.Mission) })
		if i >= 0 {
			prevs[id] = prevs[deleted[i]]
			delete(prevs, deleted[i])
			deleted = slices.Delete(deleted, i, i+1)
		}
	}
}

func (r *reviewer) judgeMessage(owner mission.ID, file gitrepo.Change) error {
	source, err := r.after.Read(file)
	if source.Data != nil {
		_, source.Problems = message.Parse(message.ID(strings.TrimSuffix(path.Base(file.Path), path.Ext(file.Path))), owner,
			source.Data, r.catalog.Config.Calendar)
	}
	r.report(file.Path, source.Problems...)
	return err
}

func (r *reviewer) judgeLoose(file gitrepo.Change) {
	source, _ := r.after.Read(file) // one that cannot be read is not a mission either
	if doc, _ := document.Parse(source.Data, mission.Keys); doc != nil && mission.Keys.Find(doc.Root, "nombre") >= 0 {
		r.report(file.Path, document.Top.Error("loose-file",
			"this file is not read as a mission: each is a folder with a "+workspace.MissionFile,
			i18n.Textf("move it to %s/%s", strings.TrimSuffix(file.Path, path.Ext(file.Path)), workspace.MissionFile)))
	}
}

func (r *reviewer) judge(prev *mission.Mission, f *mission.File) {
	effect := Effect{ID: f.ID, Name: f.Name, Steps: []string{}, Starts: []*state.Task{}}
	if prev != nil && prev.ID != f.ID {
		effect.RenamedFrom = prev.ID
		prev = prev.Clone()
		prev.ID = f.ID
	}
	rules := &r.catalog.Rules
	findings := mission.Check(prev, f.Mission, rules, r.board)
	// Several commits may lie between the two versions, and the stamp shows that one of them was the approval.
	findings = slices.DeleteFunc(findings, func(found mission.Finding) bool {
		return found.Code == mission.CodeIllegal && f.State == mission.Blocked && !f.StartedAt.IsZero()
	})
	file := r.files[f.ID][0].Path
	r.report(file, f.Locate(findings)...)
	if prev != nil && len(findings) > 0 {
		for _, found := range mission.Check(prev, prev, rules, r.board) {
			r.review.inherited[problemKey{file, found.Message}] = true
		}
	}
	last := f.Mission
	if prev != nil {
		effect.From = prev.State
		for _, t := range mission.Transitions(prev, last) {
			effect.Steps = append(
				effect.Steps,
				history.Record{Mission: f.ID, Transition: t, Language: rules.Config.Language}.Subject(),
			)
		}
	}
	for _, step := range mission.Advance(prev, last, mission.Env{Rules: r.planning, Board: r.board, Now: time.Now()}) {
		// The edits that are left out only fill in defaults and times.
		shown := step.Event != mission.Edit || step.Subtask != "" || step.ByEditor || mission.Reshaped(last, step.After)
		last = step.After
		if shown {
			effect.Steps = append(
				effect.Steps,
				history.Record{
					Mission:    f.ID,
					Transition: step.Transition,
					Summary:    step.Summary,
					Language:   rules.Config.Language,
				}.Subject(),
			)
		}
	}
	effect.Changes = mission.FieldChanges(prev, last, rules.Config)
	last = rules.Canonical(last)
	for i := range last.Subtasks {
		sub := &last.Subtasks[i]
		if was := prev.Subtask(sub.ID); r.board.Ready(last, sub) && (was == nil || !r.board.Ready(prev, was)) {
			effect.Starts = append(effect.Starts, state.NewTask(last, sub))
		}
	}
	effect.To = last.State
	r.review.Missions = append(r.review.Missions, effect)
}

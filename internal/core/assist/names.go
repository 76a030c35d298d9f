package assist

import (
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/workflow"
	"control-mision/internal/store/workspace"
)

// A name is a word that may be typed at some place, with what it stands for.
type name struct {
	text   string
	detail string
	// file defines it, if any does.
	file string
	// ref is set for a mission or a subtask.
	ref mission.Ref
}

// A source lists the names that a key takes. What has been typed may narrow them.
type source func(b *Buffer, typed string) []name

// A grammar is what one kind of file takes: its own words, and the names of other things in the workspace.
type grammar struct {
	document.Layout
	sources map[document.KeyPath]source
}

// grammarOf takes nil for a mission.
func grammarOf(kind *workspace.Kind) grammar {
	switch kind {
	case nil:
		g := grammar{mission.Layout(), subtaskSources(mission.SubtasksPath)}
		g.sources["responsable"] = members
		g.sources["flujo"] = filesOf(workspace.Workflows)
		g.sources["repo"] = repos
		g.sources["etiquetas"] = tags
		g.sources["depende_de"] = missions
		g.sources[mission.SubtasksPath.Child("depende_de")] = dependencies
		return g
	case workspace.Workflows:
		g := grammar{workflow.Layout(), subtaskSources(workflow.PhasesPath)}
		g.sources[workflow.PhasesPath.Child("depende_de")] = phases
		return g
	case workspace.Configs:
		return grammar{config.Layout(), map[document.KeyPath]source{
			"coordinator": agents, "persona": filesOf(workspace.Personas), "checks.*.types": works,
		}}
	case workspace.Agents:
		return grammar{agent.Layout(), map[document.KeyPath]source{
			"skills": filesOf(workspace.Skills), "handles": works, "synergies": agents,
			"persona": filesOf(workspace.Personas), "persona.id": filesOf(workspace.Personas),
			"orchestrates": agents, "orchestrates.experts": agents, "runtime.partner": filesOf(workspace.Partners),
		}}
	case workspace.Partners:
		return grammar{Layout: partner.Layout()}
	}
	return grammar{Layout: document.Layout{Keys: map[document.KeyPath]*document.Vocabulary{"": kind.Vocabularies()[0]}}}
}

func subtaskSources(at document.KeyPath) map[document.KeyPath]source {
	return map[document.KeyPath]source{
		at.Child("asignada_a"): members,
		at.Child("tipo"):       works,
		at.Child("verificar"):  checks,
		at.Child("delegada_a"): filesOf(workspace.Partners),
		at.Child("partner"):    filesOf(workspace.Partners),
	}
}

// namesAt lists the keys or the values that may stand at a cursor.
func (b *Buffer) namesAt(c cursor) (names []name) {
	if c.onKey {
		for _, key := range words(b.grammar.Keys[c.path]) {
			if path := c.path.Child(key); !b.grammar.Recorded[path] {
				names = append(names, name{text: b.spell(key), detail: b.about(path)})
			}
		}
		return names
	}
	if list := b.grammar.sources[c.path]; list != nil {
		return list(b, b.textOf(c.word))
	}
	for _, value := range words(b.grammar.Values[c.path]) {
		names = append(names, name{text: b.spell(value)})
	}
	return names
}

func words(v *document.Vocabulary) []string {
	if v == nil {
		return nil
	}
	return v.Names()
}

// spell writes a canonical key or value in the language of the mission's own keys, or else of the workspace.
func (b *Buffer) spell(term string) string {
	if b.draft != nil {
		return i18n.Terms(term).In(b.draft.Language())
	}
	return i18n.Terms(term).In(b.View.Config.Language)
}

func plain(texts []string) (names []name) {
	for _, text := range texts {
		names = append(names, name{text: text})
	}
	return names
}

func repos(b *Buffer, _ string) []name { return plain(b.View.Config.RepoNames()) }
func tags(b *Buffer, _ string) []name  { return plain(b.View.Tags()) }

func works(b *Buffer, _ string) (names []name) {
	for _, work := range b.View.Agents.Works() {
		names = append(names, name{text: b.spell(work)})
	}
	return names
}

func checks(b *Buffer, _ string) (names []name) {
	repoName := ""
	if b.draft != nil {
		repoName = b.draft.Repo
	}
	repo, _ := b.View.Config.Repo(repoName) // an unknown repository has no checks
	for _, check := range repo.Checks {
		names = append(names, name{text: check.Name, detail: strings.Join(check.Run, " "), file: config.Path})
	}
	return names
}

func agents(b *Buffer, _ string) (names []name) {
	for _, a := range b.View.Agents.Roster {
		names = append(names, name{text: a.Name, detail: a.Description, file: a.Path})
	}
	return names
}

func members(b *Buffer, typed string) (names []name) {
	for _, person := range b.View.Config.People {
		names = append(names, name{text: person.Name, detail: person.Email, file: config.Path})
	}
	if _, listed := b.View.Config.Person(b.View.ActorNamed("").Name); !listed {
		names = append(names, name{text: b.View.ActorNamed("").Name})
	}
	return append(names, agents(b, typed)...)
}

func filesOf(kind *workspace.Kind) source {
	return func(b *Buffer, _ string) (names []name) {
		for _, f := range b.View.Files {
			if f.Kind == kind {
				names = append(names, name{text: kind.Name(f.Path), file: f.Path})
			}
		}
		return names
	}
}

func phases(b *Buffer, _ string) (names []name) {
	if own := b.View.Workflow(workflow.Name(path.Base(b.Path))); own != nil {
		for _, phase := range own.Phases {
			names = append(names, name{text: string(phase.ID), detail: phase.Name})
		}
	}
	return names
}

// missions lists the other missions or, once "ID/" has been typed, that mission's subtasks.
func missions(b *Buffer, typed string) []name {
	if end := strings.IndexAny(typed, "/#"); end >= 0 {
		return b.subtasksOf(mission.ID(typed[:end]), typed[:end+1])
	}
	names := make([]name, 0, len(b.View.Items))
	for _, it := range b.View.Items {
		if it.Current != nil && it.Path != b.Path {
			names = append(names,
				name{text: string(it.ID()), detail: it.Current.Name, file: it.Path, ref: mission.Ref{Mission: it.ID()}})
		}
	}
	return names
}

// dependencies lists what a subtask may depend on: its siblings, and through "ID/" the subtasks of other missions.
func dependencies(b *Buffer, typed string) []name {
	others := missions(b, typed)
	if strings.ContainsAny(typed, "/#") {
		return others
	}
	for i := range others {
		others[i].text += "/"
	}
	return append(b.subtasksOf("", ""), others...)
}

// subtasksOf lists a mission's subtasks, each after a prefix. The empty id is that of the buffer's own mission.
func (b *Buffer) subtasksOf(id mission.ID, prefix string) (names []name) {
	m, file := b.missionOf(id)
	for i := 0; m != nil && i < len(m.Subtasks); i++ {
		sub := &m.Subtasks[i]
		names = append(names,
			name{text: prefix + string(sub.ID), detail: sub.Name, file: file, ref: mission.Ref{Mission: m.ID, Subtask: sub.ID}})
	}
	return names
}

// missionOf returns a mission and its file, or nil. The buffer's own is as it has been typed, if that can be read.
func (b *Buffer) missionOf(id mission.ID) (m *mission.Mission, file string) {
	it := b.View.ByID[id]
	if id == "" {
		it = b.Item
	}
	switch {
	case it == nil:
		return nil, ""
	case it == b.Item && b.draft != nil:
		return b.draft.Mission, it.Path
	}
	return it.Current, it.Path
}

// nameAt finds what the word at an offset stands for.
func (b *Buffer) nameAt(offset int) (name, bool) {
	c, inYAML := b.cursorAt(offset)
	word, isLink, inBody := b.referenceAt(offset)
	var names []name
	switch {
	case inYAML && !c.onKey && c.path == "depende_de":
		return b.linked(b.textOf(c.word), false)
	case inYAML && !c.onKey && c.path == mission.SubtasksPath.Child("depende_de"):
		return b.linked(b.textOf(c.word), true)
	case inYAML:
		word, names = c.word, b.namesAt(c)
	case inBody:
		names = members(b, "")
	}
	typed := strings.TrimSpace(b.textOf(word))
	member, _ := b.View.MemberOrUser(typed)
	if i := slices.IndexFunc(names, func(n name) bool { return n.text == typed || n.text == member }); i >= 0 {
		return names[i], true
	}
	if isLink && !inYAML {
		return b.linked(typed, true)
	}
	return name{}, false
}

// linked finds a mission or a subtask by its id, its title or its path, as the rules do. One word may name a subtask of
// the buffer's mission only if siblings is set.
func (b *Buffer) linked(typed string, siblings bool) (name, bool) {
	own, _ := b.missionOf("")
	if own == nil || !siblings {
		own = &mission.Mission{}
	}
	ref, found := b.View.Board.Linked(own, typed)
	if !found {
		return name{}, false
	}
	_, file := b.missionOf(ref.Mission)
	return name{text: typed, file: file, ref: ref}, true
}

// candidates finds the word at an offset, and lists the names that may stand in its place.
func (b *Buffer) candidates(offset int) (Span, []name) {
	if c, ok := b.cursorAt(offset); ok {
		return c.word, b.namesAt(c)
	}
	word, isLink, found := b.referenceAt(offset)
	switch {
	case !found:
		return Span{offset, offset}, nil
	case isLink:
		return word, append(members(b, ""), missions(b, b.textOf(word))...)
	}
	names := members(b, "")
	for i := range names {
		names[i].text = handleOf(names[i].text)
	}
	return word, names
}

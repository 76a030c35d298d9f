package workspace

import (
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/persona"
	"control-mision/internal/rules/skill"
	"control-mision/internal/rules/workflow"
)

// A Kind is a type of file in the catalog. Listing one in Kinds is all it takes to have it validated, fixed and
// committed.
type Kind struct {
	// Noun and Name are how commits and messages speak of a file.
	Noun string
	Name func(file string) string
	// Add parses a file and, if it is valid, puts it in the catalog. Kinds are read at the same time, so it touches no
	// field but its own.
	Add func(c *Catalog, file string, data []byte) document.Diagnostics

	dirs []string
	// file is the name of the file in each folder under dirs. With none, the files are directly in dirs.
	file       string
	extensions []string
	// except are the names under dirs that are something else.
	except []string
	keys   []*document.Vocabulary
}

// ConflictsDir holds one note for each conflict, until a person deletes it.
const ConflictsDir = "control-mision/conflictos"

func folderName(file string) string { return path.Base(path.Dir(file)) }

// The kinds.
var (
	Configs = &Kind{
		Noun: "config", Name: func(string) string {
			return ""
		}, dirs: []string{config.Path}, keys: []*document.Vocabulary{config.Keys},
		Add: func(c *Catalog, _ string, data []byte) (problems document.Diagnostics) {
			c.Config, problems = config.Parse(data)
			return problems
		},
	}
	Agents = &Kind{
		Noun: "agent", Name: folderName, dirs: []string{agent.Dir, agent.ExpertsDir}, file: skill.File,
		except: []string{"_experts", "personas"}, keys: agent.Vocabularies,
		Add: func(c *Catalog, file string, data []byte) document.Diagnostics {
			a, problems := agent.Parse(folderName(file), data)
			if a != nil {
				a.Path = file
			}
			c.Agents.Roster = appendValid(c.Agents.Roster, a)
			return problems
		},
	}
	Workflows = &Kind{
		Noun: "workflow", Name: workflow.Name, dirs: []string{workflow.Dir}, extensions: []string{".md"},
		except: []string{"readme.md"}, keys: []*document.Vocabulary{workflow.Keys, mission.SubtaskKeys},
		Add: func(c *Catalog, file string, data []byte) document.Diagnostics {
			t, problems := workflow.Parse(workflow.Name(file), data)
			c.Workflows = appendValid(c.Workflows, t)
			return problems
		},
	}
	Skills = &Kind{
		Noun: "skill", Name: folderName, dirs: []string{skill.Dir}, file: skill.File,
		keys: []*document.Vocabulary{skill.Keys},
		Add: func(c *Catalog, file string, data []byte) document.Diagnostics {
			s, problems := skill.Parse(folderName(file), data)
			if s != nil {
				s.Path = file
			}
			c.Skills = appendValid(c.Skills, s)
			return problems
		},
	}
	Personas = &Kind{
		Noun: "persona", Name: persona.ID, dirs: []string{persona.Dir}, extensions: persona.Extensions,
		keys: persona.Vocabularies,
		Add: func(c *Catalog, file string, data []byte) document.Diagnostics {
			p, problems := persona.Parse(file, data)
			c.Personas = appendValid(c.Personas, p)
			return problems
		},
	}
	Partners = &Kind{
		Noun: "partner", Name: folderName, dirs: []string{partner.Dir}, file: partner.File,
		keys: []*document.Vocabulary{partner.Keys},
		Add: func(c *Catalog, file string, data []byte) document.Diagnostics {
			p, problems := partner.Parse(folderName(file), data)
			c.Partners = appendValid(c.Partners, p)
			return problems
		},
	}
	// Conflicts are the notes that merges leave. They are here so that deleting one is committed.
	Conflicts = &Kind{
		Noun: "conflict", Name: func(file string) string { return strings.TrimSuffix(path.Base(file), ".md") },
		dirs: []string{ConflictsDir}, extensions: []string{".md"},
		Add: func(*Catalog, string, []byte) document.Diagnostics { return nil },
	}

	// RuleKinds are the ones on which missions depend. Most commands read no other.
	RuleKinds = []*Kind{Configs, Agents, Workflows, Partners}
	// Kinds are all of them.
	Kinds = []*Kind{Configs, Agents, Workflows, Skills, Personas, Partners, Conflicts}
)

func appendValid[S ~[]*T, T any](list S, item *T) S {
	if item == nil {
		return list
	}
	return append(list, item)
}

// Dirs are the paths at or under which the kind's files are.
func (k *Kind) Dirs() []string { return k.dirs }

// Vocabularies are the words with which the kind's files are read.
func (k *Kind) Vocabularies() []*document.Vocabulary { return k.keys }

// OwnsFolder reports whether each file of the kind stands for the folder that it is in.
func (k *Kind) OwnsFolder() bool { return k.file != "" }

// Matches reports whether a path is that of a file of this kind.
func (k *Kind) Matches(file string) bool {
	if k == Configs {
		return file == config.Path
	}
	if k.file != "" {
		if !strings.EqualFold(path.Base(file), k.file) {
			return false
		}
		file = path.Dir(file)
	} else if !slices.Contains(k.extensions, strings.ToLower(path.Ext(file))) {
		return false
	}
	name := path.Base(file)
	return slices.Contains(k.dirs, path.Dir(file)) && !IsScratch(name) && !isConflicted(name) &&
		!slices.Contains(k.except, strings.ToLower(name))
}

// KindOf returns the kind of the file at a path, or nil.
func KindOf(file string) *Kind {
	if i := slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Matches(file) }); i >= 0 {
		return Kinds[i]
	}
	return nil
}

// Strict returns a file with what was read leniently written as strict YAML.
// One that cannot be read comes back as it is. A nil kind means a mission.
func Strict(kind *Kind, file string, data []byte) ([]byte, error) {
	parse, keys := document.Parse, []*document.Vocabulary{mission.Keys, mission.SubtaskKeys}
	if kind != nil {
		keys = kind.keys
	}
	if extension := strings.ToLower(path.Ext(file)); extension == ".yaml" || extension == ".yml" {
		parse = document.ParseYAML
	}
	doc, _ := parse(data, keys...)
	if doc == nil {
		return data, nil
	}
	return doc.Strict()
}

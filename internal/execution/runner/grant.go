package runner

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// An ability is something that a model may do, whatever each kind calls the tool.
type ability string

const (
	canRead   ability = "read"
	canList   ability = "list"
	canSearch ability = "search"
	canEdit   ability = "edit"
	canWrite  ability = "write"
	canShell  ability = "shell"
	canWeb    ability = "web"
)

// abilities also knows the names in subagent files, from which agents are imported.
var abilities = document.NewVocabulary(
	document.Term{Name: string(canRead), Aliases: []string{"read_file", "leer"}},
	document.Term{Name: string(canList), Aliases: []string{"Glob", "LS", "listar"}},
	document.Term{Name: string(canSearch), Aliases: []string{"Grep", "buscar"}},
	document.Term{Name: string(canEdit), Aliases: []string{"MultiEdit", "editar"}},
	document.Term{Name: string(canWrite), Aliases: []string{"write_file", "escribir"}},
	document.Term{Name: string(canShell), Aliases: []string{"Bash"}},
	document.Term{Name: string(canWeb), Aliases: []string{"WebFetch", "WebSearch"}})

// A grant is what a job lets the model do.
type grant struct {
	abilities []ability
	// commands are the starts of those that it may run without the whole shell.
	commands [][]string
	// others are names that only the command line may know.
	others []string
}

// fileAbilities are those of an agent that names no tools.
var fileAbilities = []ability{canRead, canList, canSearch, canEdit, canWrite}

// alwaysAllowed are the commands that every agent program may run.
var alwaysAllowed = [][]string{
	{"mision"}, {"git", "status"}, {"git", "diff"}, {"git", "log"}, {"git", "show"}, {"git", "blame"}, {"git", "ls-files"},
}

func (job Job) grant() grant {
	g := grant{commands: slices.Concat(alwaysAllowed, job.Commands)}
	for _, tool := range job.Tools {
		name, pattern, _ := strings.Cut(tool, "(")
		start := strings.Fields(strings.TrimRight(strings.TrimSuffix(pattern, ")"), ":* "))
		a := ability(abilities.Lookup(name))
		switch {
		case a == canShell && len(start) > 0:
			g.commands = append(g.commands, start)
		case a != "":
			g.abilities = append(g.abilities, a)
		case !job.ReadOnly: // it might edit
			g.others = append(g.others, tool)
		}
	}
	// Naming a file tool chooses among the defaults. Naming only others, such as "web", adds to them.
	if !slices.ContainsFunc(fileAbilities, g.has) {
		g.abilities = append(g.abilities, job.defaultAbilities()...)
	}
	if job.ReadOnly {
		// A reviewer needs the shell to try the work. In a sandbox it reaches only files that are thrown away.
		g.abilities = slices.DeleteFunc(g.abilities, func(a ability) bool {
			return a == canEdit || a == canWrite || a == canShell && job.Sandbox == nil
		})
	}
	return g
}

func (job Job) defaultAbilities() []ability {
	defaults := slices.Clone(fileAbilities)
	if job.Sandbox != nil {
		defaults = append(defaults, canShell)
	}
	if job.Research {
		defaults = append(defaults, canWeb)
	}
	return defaults
}

func (g grant) has(a ability) bool { return slices.Contains(g.abilities, a) }

func (g grant) edits() bool { return g.has(canEdit) || g.has(canWrite) || g.has(canShell) }

// names translates the abilities into one kind's tools.
func (g grant) names(tools map[ability][]string) (names []string) {
	for _, a := range g.abilities {
		names = append(names, tools[a]...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

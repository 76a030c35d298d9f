package config

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A Command is a program to run in a checkout.
type Command struct {
	// Run is the program and its arguments.
	Run []string
	// Env names the variables that it is given even though they look like secrets.
	Env []string
	// Timeout is zero for the limit on an attempt.
	Timeout time.Duration
}

// String is the command as a person would type it.
func (c Command) String() string {
	if script, ok := c.Script(); ok {
		return script
	}
	return strings.Join(c.Run, " ")
}

// Script is the text that the command gives to the shell, if it is of that form.
func (c Command) Script() (script string, ok bool) {
	if len(c.Run) == 3 && c.Run[0] == "sh" && c.Run[1] == "-c" {
		return c.Run[2], true
	}
	return "", false
}

// Setup makes a fresh checkout ready for work. Its command may be empty.
type Setup struct {
	Command
	// When are the files on which the command's result depends. With none, it depends on every file.
	When Patterns
	// Copy are the untracked files to bring from the user's checkout.
	Copy Patterns
}

// IsZero reports whether there is nothing to set up.
func (s Setup) IsZero() bool { return len(s.Run) == 0 && len(s.Copy) == 0 }

// A Check is a command that work must pass.
type Check struct {
	Name string
	Command
	// Types are those of the subtasks that must pass it. With none, only those that name it must.
	Types []string
	// Dir is where it runs, from the top of the repository. Empty is the top.
	Dir string
	// Paths are the files whose changes it is about. With none, it is about every file.
	Paths Patterns
}

// Covers reports whether the check is about a change to some files. Paths that open with "!" start from every file.
func (c Check) Covers(changed []string) bool {
	if len(c.Paths) == 0 {
		return true
	}
	paths := c.Paths
	if strings.HasPrefix(paths[0], "!") {
		paths = append(Patterns{"**"}, paths...)
	}
	return slices.ContainsFunc(changed, paths.Match)
}

// Checks are a repository's checks, in the order in which they run.
type Checks []Check

// Named finds a check by name, in any case.
func (checks Checks) Named(name string) (Check, bool) {
	for _, check := range checks {
		if document.Fold(check.Name) == document.Fold(name) {
			return check, true
		}
	}
	return Check{}, false
}

// Names lists the names.
func (checks Checks) Names() (names []string) {
	for _, check := range checks {
		names = append(names, check.Name)
	}
	return names
}

var (
	checkKeys = document.NewVocabulary(
		term{Name: "run", Aliases: []string{"command", "orden"}},
		term{Name: "types", Aliases: []string{"tipos"}},
		term{Name: "dir", Aliases: []string{"carpeta"}},
		term{Name: "paths", Aliases: []string{"rutas"}},
		term{Name: "env"},
		term{Name: "timeout"},
	)
	setupKeys = document.NewVocabulary(
		term{Name: "run", Aliases: []string{"command", "orden"}},
		term{Name: "when", Aliases: []string{"cuando"}},
		term{Name: "copy", Aliases: []string{"copiar"}},
		term{Name: "env"},
		term{Name: "timeout"},
	)
)

func (r *reader) checks(f document.Field) (checks Checks) {
	for _, entry := range r.Entries(f) {
		keys := r.Section(entry, checkKeys)
		check := Check{
			Name:    entry.Key,
			Command: r.command(keys),
			Types:   r.Names(keys["types"]),
			Dir:     r.folder(keys["dir"]),
			Paths:   r.patterns(keys["paths"]),
		}
		if len(check.Run) == 0 {
			r.Invalid(entry, "it has no command", "write it as {run: [go, test, ./...], types: [codigo]}")
		}
		checks = append(checks, check)
	}
	return checks
}

func (r *reader) setup(f document.Field) Setup {
	keys := r.Section(f, setupKeys)
	setup := Setup{Command: r.command(keys), When: r.patterns(keys["when"]), Copy: r.patterns(keys["copy"])}
	if len(setup.Run) == 0 && len(setup.When) > 0 {
		r.Invalid(f, `it has "when", and no command to run`, "write it as {run: [npm, ci], when: [package-lock.json]}")
	}
	for _, pattern := range setup.Copy {
		if doublestar.ValidatePattern(pattern) && !Copyable(pattern) {
			r.Invalid(keys["copy"], i18n.Textf("%s is outside the repository", document.Quote(pattern)),
				"name a file of your checkout, which may be a link to that one")
		}
	}
	return setup
}

// Copyable reports whether a pattern may stand in "copy", which reads nothing outside the user's checkout.
func Copyable(pattern string) bool {
	outside := strings.HasPrefix(pattern, "~/") || slices.Contains(strings.Split(pattern, "/"), "..")
	return doublestar.ValidatePattern(pattern) && !outside
}

// command reads "run", "env" and "timeout". A command that is one text, and not a list, is for the shell.
func (r *reader) command(keys map[string]document.Field) Command {
	command := Command{Run: r.Texts(keys["run"]), Env: r.Names(keys["env"])}
	if len(command.Run) == 1 && keys["run"].Value.Kind == document.Scalar {
		command.Run = []string{"sh", "-c", command.Run[0]}
	}
	for _, name := range command.Env {
		if strings.ContainsAny(name, "= $") {
			r.Invalid(keys["env"], "expected the names of variables, with no values",
				"write it as [NPM_TOKEN], and export the value where mision runs")
		}
	}
	r.timeout(keys["timeout"], &command.Timeout, 100*time.Millisecond)
	return command
}

// folder reads a path from the top of a repository.
func (r *reader) folder(f document.Field) string {
	text := r.Text(f)
	dir := path.Clean(strings.ReplaceAll(text, `\`, "/"))
	if dir == "." {
		return ""
	}
	if !filepath.IsLocal(dir) {
		r.Invalid(
			f,
			i18n.Textf("%s is outside the repository", document.Quote(text)),
			`write it from the repository's top, as in "web"`,
		)
	}
	return dir
}

// Package project reads a code repository's own files, and proposes the setup and the checks that they suggest.
package project

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
)

// A Proposal is what "mision init" writes in the config.
type Proposal struct {
	Setup  config.Setup
	Checks config.Checks
	// NotCopied are the ignored files of settings, such as .env. They may hold secrets, so only the user adds them to "copy".
	NotCopied []string
}

// A folder is one that may be the top of a project.
type folder struct {
	files fs.FS
	// tracked are the repository's files that git does not ignore. Only those are in a fresh checkout.
	tracked []string
	dir     string
}

func (f folder) has(name string) bool { return slices.Contains(f.tracked, path.Join(f.dir, name)) }

// hasAny reports whether any file under the folder matches some patterns.
func (f folder) hasAny(patterns ...string) bool {
	return slices.ContainsFunc(f.tracked, func(file string) bool {
		inside, ok := strings.CutPrefix(file, f.dir+"/")
		return (ok || f.dir == ".") && config.Patterns(patterns).Match(inside)
	})
}

// read returns "" for a file that a fresh checkout would not have.
func (f folder) read(name string) string {
	if !f.has(name) {
		return ""
	}
	data, _ := fs.ReadFile(f.files, path.Join(f.dir, name)) // one that cannot be read suggests nothing
	return strings.TrimPrefix(string(data), "\ufeff")
}

// A toolchain is what one project needs.
type toolchain struct {
	// install are shell commands. when are the names of the files that they depend on or, with none, they depend on all.
	install, when []string
	checks        []namedCommand
}

type namedCommand struct{ name, command string }

// A detector returns the zero value for a folder that has no project of its kind.
type detector struct {
	manifests []string
	detect    func(folder) toolchain
	// nests is set where a project's tests do not cover another project inside it.
	nests bool
}

var detectors = []detector{
	{[]string{"go.mod"}, golang, true},
	{[]string{"package.json"}, node, false},
	{[]string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"}, python, false},
	{[]string{"Cargo.toml"}, cargo, false},
	{[]string{"pom.xml"}, maven, false},
}

// maxDepth is how far below the top a monorepo's projects are looked for, and maxProjects how many of a kind are taken.
const maxDepth, maxProjects = 2, 10

// notProjects are folders whose manifests are not the repository's own.
var notProjects = config.Patterns{
	".*",
	"_*",
	"vendor",
	"node_modules",
	"third_party",
	"testdata",
	"test",
	"tests",
	"fixtures",
	"example*",
	"doc",
	"docs",
}

// Propose looks at a checkout, of which tracked lists the files that git does not ignore.
func Propose(files fs.FS, tracked []string) Proposal {
	var p Proposal
	var install []string
	always := false
	add := func(dir string, t toolchain) {
		for _, check := range t.checks {
			p.Checks = append(p.Checks, checkIn(dir, check))
		}
		if len(t.install) == 0 {
			return
		}
		script := strings.Join(t.install, " && ")
		if dir != "." {
			script = "(cd " + quote(dir) + " && " + script + ")"
		}
		install, always = append(install, script), always || len(t.when) == 0
		p.Setup.When = append(p.Setup.When, t.when...)
	}
	for _, d := range detectors {
		var found []string
		for _, dir := range d.candidates(tracked) {
			covered := slices.ContainsFunc(
				found,
				func(outer string) bool { return outer == "." || strings.HasPrefix(dir, outer+"/") },
			)
			if covered && !d.nests || len(found) == maxProjects {
				continue
			}
			t := d.detect(folder{files, tracked, dir})
			add(dir, t)
			if len(t.checks) > 0 {
				found = append(found, dir)
			}
		}
	}
	top := folder{files, tracked, "."}
	add(".", makefile(top))
	p.Setup.Command = command(strings.Join(install, " && "))
	p.Setup.When = slices.Compact(slices.Sorted(slices.Values(p.Setup.When)))
	if always {
		p.Setup.When = nil
	}
	p.Setup.Copy = worktreeInclude(files)
	settings, _ := fs.Glob(files, ".env*") // the pattern is well formed
	p.NotCopied = slices.DeleteFunc(settings, func(file string) bool { return top.has(file) || p.Setup.Copy.Match(file) })
	return p
}

// candidates lists the folders that have one of the detector's manifests, the outer ones first.
func (d detector) candidates(tracked []string) (dirs []string) {
	for _, file := range tracked {
		dir := path.Dir(file)
		if slices.Contains(d.manifests, path.Base(file)) && strings.Count(file, "/") <= maxDepth &&
			(dir == "." || !notProjects.Match(dir)) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// checkIn leaves "paths" to the user, who knows which of a monorepo's projects depend on which.
func checkIn(dir string, c namedCommand) config.Check {
	check := config.Check{
		Name:    c.name,
		Command: command(c.command),
		Types:   []string{string(agent.Code), string(agent.Interface)},
	}
	if dir != "." {
		check.Name, check.Dir = strings.ReplaceAll(dir, "/", "-")+"-"+c.name, dir
	}
	return check
}

// command needs no shell for a script that is one plain command.
func command(script string) config.Command {
	if strings.ContainsAny(script, `&(>'"`) {
		return config.Command{Run: []string{"sh", "-c", script}}
	}
	return config.Command{Run: strings.Fields(script)}
}

// quote makes a word safe for the shell.
func quote(word string) string {
	if strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_./-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// worktreeInclude reads the list, in the form of a .gitignore, of the ignored files that other tools copy to a new work tree.
func worktreeInclude(files fs.FS) (patterns config.Patterns) {
	data, _ := fs.ReadFile(files, ".worktreeinclude") // most projects have none
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") && config.Copyable(line) {
			patterns = append(patterns, line)
		}
	}
	return patterns
}

// sourceFiles are those that show a folder to have code.
var sourceFiles = config.Patterns{
	"*.{go,js,jsx,mjs,ts,tsx,py,rs,java,kt,rb,php,c,cc,cpp,h,cs,swift,ex,scala,lua,dart,sh,tf}",
	"Makefile",
	"package.json",
}

// HasCode reports whether a folder has a source file near its top, outside some of its folders.
func HasCode(files fs.FS, except []string) (found bool) {
	_ = fs.WalkDir(files, ".", func(file string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil, file == ".": // what cannot be read shows no code
		case entry.IsDir() && (slices.Contains(except, file) || strings.HasPrefix(entry.Name(), ".") ||
			strings.Count(file, "/") > maxDepth):
			return fs.SkipDir
		case sourceFiles.Match(entry.Name()):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

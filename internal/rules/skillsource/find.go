// Package skillsource finds skills, agents and personas among other people's files,
// and gives each the form and the place that it has in a workspace. It only reads.
package skillsource

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/filename"
	"control-mision/internal/rules/persona"
	"control-mision/internal/rules/skill"
)

// Kind is what a bundle holds.
type Kind string

// The kinds.
const (
	Skill   Kind = "skill"
	Agent   Kind = "agent"
	Persona Kind = "persona"
)

// An Item is one skill, agent or persona, ready for a workspace.
type Item struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Path is the place of its main file in a workspace, and From where that was found.
	Path string `json:"path"`
	From string `json:"from"`
	Data []byte `json:"-"`
	// Assets go beside the main file.
	Assets []skill.Asset `json:"-"`
}

// The limits on one source.
const (
	MaxEntries = 100_000
	MaxBytes   = 256 << 20
)

type finder struct {
	fsys           fs.FS
	found          []*Item
	problems       document.Diagnostics
	entries, bytes int
	// links are those that the walk met.
	links []string
}

// Find reads the file at a path, or all that is under a folder. What cannot be taken is reported, and the rest returned.
// A link to a skill's folder is read through linked, which has the same paths and decides how far a link may lead.
func Find(fsys, linked fs.FS, at string) ([]*Item, document.Diagnostics) {
	f := &finder{fsys: fsys}
	info, err := fs.Stat(fsys, at)
	switch {
	case err != nil:
		f.report(at, unreadable(err))
	case info.IsDir():
		f.walk(at, true)
		f.followLinks(linked)
	case strings.EqualFold(path.Base(at), skill.File):
		f.folder(at, true)
	default:
		f.file(at, true)
	}
	if f.exhausted() {
		return nil, document.Diagnostics{document.Top.Error("too-large",
			i18n.Textf("it is past the limit of %d files or %d MiB", MaxEntries, MaxBytes>>20),
			"import one of its folders")}.In(at)
	}
	return f.found, f.problems
}

func (f *finder) exhausted() bool { return f.entries > MaxEntries || f.bytes > MaxBytes }

func (f *finder) report(file string, problems ...document.Diagnostic) {
	f.problems = append(f.problems, document.Diagnostics(problems).In(file)...)
}

func unreadable(err error) document.Diagnostic {
	return document.Top.Error("unreadable", i18n.Textf("cannot read it: %s", err), "check its owner and its permissions")
}

func (f *finder) walk(dir string, given bool) {
	entries, err := fs.ReadDir(f.fsys, dir)
	if err != nil {
		f.report(dir, unreadable(err))
	}
	f.entries += len(entries)
	if i := slices.IndexFunc(entries, isSkillFile); i >= 0 {
		if file := path.Join(dir, entries[i].Name()); entries[i].Type().IsRegular() {
			f.folder(file, false)
		} else {
			f.report(file, document.Top.Error("symlink", "this is not a plain file, so it is not read",
				"import the folder that has the file itself"))
		}
		return
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return agent.IsRoleFile(e.Name()) || e.Name() == "CONCEPT.md"
	}) {
		problem := document.Top.Warning("missing-file",
			`the folder has no SKILL.md to give its "name" and "description", so it is not imported`,
			`add one; or, if it has a role.txt, copy the folder into agents/ and run "mision agent migrate"`)
		if given {
			problem.Severity = document.Error
		}
		f.report(dir, problem)
	}
	for _, e := range entries {
		file := path.Join(dir, e.Name())
		original, isCopy := filename.IsCopy(e.Name(), filename.InListing(entries))
		switch {
		case f.exhausted():
			return
		case skill.IsJunk(e.Name()), e.Name() == "user" && dir == ".":
		case isCopy && (e.IsDir() || isProfileFile(file)):
			f.problems = append(f.problems, filename.CopyWarning(file, original)...)
		case e.Type()&fs.ModeSymlink != 0:
			f.links = append(f.links, file)
		case e.IsDir():
			f.walk(file, false)
		case e.Type().IsRegular():
			f.file(file, false)
		}
	}
}

func (f *finder) read(file string) []byte {
	data, err := skill.ReadAtMost(f.fsys, file, document.MaxSize+1)
	f.bytes += len(data)
	if err != nil {
		f.report(file, unreadable(err))
		return nil
	}
	return data
}

// folder takes a SKILL.md with the files beside it.
func (f *finder) folder(file string, alone bool) {
	data := f.read(file)
	if data == nil {
		return
	}
	b, problems := fromMarkdown(data, false)
	f.report(file, problems...)
	if b == nil {
		return
	}
	if b.Kind != Persona {
		var only []string
		// A lone SKILL.md may lie among other things, as in a folder of downloads.
		if alone && document.Squash(path.Base(path.Dir(file))) != document.Squash(b.Name) {
			only = []string{"scripts", "references", "assets", "CONCEPT.md"}
		}
		b.Assets, problems = skill.Assets(f.fsys, path.Dir(file), only...)
		f.problems = append(f.problems, problems...)
		if problems.Failed() {
			return
		}
	}
	for _, asset := range b.Assets {
		f.bytes += len(asset.Data)
	}
	f.add(file, b)
}

// file takes a subagent or a persona. Unless it was asked for by name, one that does not look like either is passed over.
func (f *finder) file(file string, given bool) {
	isYAML := slices.Contains(persona.Extensions, strings.ToLower(path.Ext(file)))
	if !isProfileFile(file) && !given {
		return
	}
	data := f.read(file)
	if data == nil || !given && !meant(file, data, isYAML) {
		return
	}
	var b *Item
	var problems document.Diagnostics
	if isYAML {
		b, problems = fromYAML(file, data)
	} else {
		b, problems = fromMarkdown(data, true)
	}
	f.report(file, problems...)
	if b != nil {
		f.add(file, b)
	}
}

func isProfileFile(file string) bool {
	extension := strings.ToLower(path.Ext(file))
	return extension == ".md" || slices.Contains(persona.Extensions, extension)
}

// otherDocuments are the names of files that are never a profile.
var otherDocuments = []string{"readme", "agents", "claude", "concept"}

// meant tells a profile from the other files of a repository, by its folder or its keys.
func meant(file string, data []byte, isYAML bool) bool {
	folder := strings.ToLower(path.Base(path.Dir(file)))
	if isYAML {
		doc, _ := document.ParseYAML(data, persona.Vocabularies...)
		return folder == "personas" || doc != nil && persona.Keys.Find(doc.Root, "name") >= 0 &&
			slices.ContainsFunc([]string{"tone", "few_shot"}, func(key string) bool {
				return persona.Keys.Find(doc.Root, key) >= 0
			})
	}
	if slices.Contains(otherDocuments, strings.ToLower(persona.ID(file))) || strings.Contains(file, "ISSUE_TEMPLATE/") {
		return false
	}
	if slices.Contains([]string{"agents", "subagents", "personas"}, folder) {
		return true
	}
	// A mission has "nombre", so only this spelling counts.
	doc, _ := document.Parse(data, agent.Vocabularies...)
	return doc != nil && doc.Root.Get("name") != nil && folder != "commands"
}

func (f *finder) add(file string, b *Item) {
	b.From = file
	if i := slices.IndexFunc(f.found, func(other *Item) bool {
		return other.Kind == b.Kind && other.Name == b.Name
	}); i >= 0 {
		f.report(file, document.Top.Error("duplicate-name", i18n.Textf("the %s %s is also in %s, which comes first",
			b.Kind, b.Name, f.found[i].From),
			"to have both, give this one another name"))
		return
	}
	f.found = append(f.found, b)
}

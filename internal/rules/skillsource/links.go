package skillsource

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/persona"
	"control-mision/internal/rules/skill"
)

// followLinks takes the skills that are installed as links to their folders, and names the other links.
// It comes after the walk, so that a link to what was found already is no second skill. No link is
// walked further, so there can be no loop.
func (f *finder) followLinks(through fs.FS) {
	for _, link := range f.links {
		if f.exhausted() {
			return
		}
		entries, _ := fs.ReadDir(through, link) // a broken link, or one to a file, has none
		if slices.ContainsFunc(entries, isSkillFile) {
			f.takeLinked(through, link)
		} else if mayHoldProfile(link) {
			f.report(link, document.Top.Warning("left-out",
				"it is a link, and no skill's folder can be read through it, so it is not imported",
				"if it is wanted, import the file or the folder that it leads to"))
		}
	}
}

func isSkillFile(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), skill.File) }

func (f *finder) takeLinked(through fs.FS, link string) {
	linked := &finder{fsys: through}
	linked.walk(link, false)
	f.entries += linked.entries
	f.bytes += linked.bytes
	for _, b := range linked.found {
		same := func(other *Item) bool { return other.Path == b.Path && bytes.Equal(other.Data, b.Data) }
		if slices.ContainsFunc(f.found, same) {
			return
		}
		f.add(b.From, b)
	}
	f.problems = append(f.problems, linked.problems...)
}

// mayHoldProfile passes over the links that every repository has, such as CLAUDE.md to AGENTS.md.
func mayHoldProfile(link string) bool {
	return path.Ext(link) == "" || !slices.Contains(otherDocuments, strings.ToLower(persona.ID(link)))
}

package state

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/prompt"
	"control-mision/internal/store/workspace"
)

// A Doc is a document of the workspace, or one section of it.
type Doc struct {
	Path string `json:"path"`
	// Title is the document's first heading.
	Title string `json:"title"`
	// Section is the heading of the one that was asked for, and Sections all the document's headings.
	Section  string   `json:"section,omitempty"`
	Sections []string `json:"sections"`
	Text     string   `json:"text,omitempty"`
}

// ListDocs returns the workspace's documents, without their text.
func (c *Store) ListDocs() []Doc {
	docs := []Doc{}
	for _, f := range c.DocFiles() {
		docs = append(docs, outlineDoc(f.Path, document.Sections(f.Text)))
	}
	return docs
}

// DocFiles reads the markdown of each document. One that cannot be read is left out, and ReadDoc says why.
func (c *Store) DocFiles() (files []prompt.File) {
	for _, file := range c.Workspace.Docs() {
		if text, problems := c.Workspace.ReadFile(file).Text(); problems == nil {
			files = append(files, prompt.File{Path: file, Text: document.StripFrontmatter(text)})
		}
	}
	return files
}

func outlineDoc(file string, sections []document.Section) Doc {
	doc := Doc{Path: file, Sections: []string{}}
	for _, section := range sections {
		doc.Title = cmp.Or(doc.Title, section.Title)
		doc.Sections = append(doc.Sections, section.Title)
	}
	return doc
}

// ReadDoc returns a document, by its path, the end of its path or a part of its name; or only the section with a heading.
func (c *Store) ReadDoc(name, heading string) (Doc, error) {
	file := name
	if !c.Workspace.IsDoc(file) {
		docs := c.Workspace.Docs()
		if path.Base(path.Dir(name)) == workspace.DeliveriesDirName { // as a result names its whole text
			docs = append(docs, c.Workspace.Deliveries()...)
		}
		bare := func(file string) string { return strings.TrimSuffix(document.Fold(path.Clean("/"+file)), ".md") }
		found := firstMatching(docs, name,
			func(file string) bool { return file == name },
			func(file string) bool { return strings.HasSuffix(bare(file), bare(name)) },
			func(file string) bool {
				return strings.Contains(document.Squash(path.Base(bare(file))), document.Squash(name))
			})
		switch len(found) {
		case 0:
			return Doc{}, mission.Refuse(`"mision doc" lists them all`, "there is no document %s", document.Quote(name))
		case 1:
			file = found[0]
		default:
			return Doc{}, mission.Refuse("give its path", "%s is ambiguous: it matches %s",
				document.Quote(name), document.Shorten(strings.Join(found, ", "), 500))
		}
	}
	text, problems := c.Workspace.ReadFile(file).Text()
	if problems != nil {
		return Doc{}, &fault.Invalid{Message: i18n.Textf("%s cannot be read", file), Diagnostics: problems.In(file)}
	}
	sections := document.Sections(document.StripFrontmatter(text))
	doc := outlineDoc(file, sections)
	doc.Text = text
	if heading == "" {
		return doc, nil
	}
	wanted := document.Squash(heading)
	found := firstMatching(doc.Sections, heading,
		func(title string) bool { return title == heading },
		func(title string) bool { return document.Squash(title) == wanted },
		func(title string) bool { return strings.Contains(document.Squash(title), wanted) })
	found = slices.Compact(found)
	switch len(found) {
	case 0:
		return Doc{}, mission.Refuse(
			i18n.Textf("its headings are: %s", cmp.Or(document.Shorten(strings.Join(doc.Sections, "; "), 500),
				"none")),
			"%s has no section %s",
			file,
			document.Quote(heading),
		)
	case 1:
	default:
		return Doc{}, mission.Refuse("type more of it", "%s is ambiguous: it matches %s",
			document.Quote(heading), document.Shorten(strings.Join(found, "; "), 500))
	}
	// A heading that is repeated gives all its sections, as nothing could tell them apart.
	doc.Section, doc.Text = found[0], ""
	for _, section := range sections {
		if section.Title == doc.Section && !strings.Contains(doc.Text, section.Text) {
			doc.Text += section.Text
		}
	}
	return doc, nil
}

// firstMatching returns the candidates that pass the first test that any of them passes. A text with no letter or digit
// gets only the first test.
func firstMatching(candidates []string, typed string, tests ...func(string) bool) []string {
	for _, test := range tests {
		if found := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool {
			return !test(c)
		}); len(found) > 0 || document.Squash(typed) == "" {
			return found
		}
	}
	return nil
}

// Package skill reads SKILL.md files: what can be done, whoever does it.
package skill

import (
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// File is the name of the file that makes a folder a skill or an agent.
const File = "SKILL.md"

// Dir is the folder that holds a workspace's skills.
const Dir = "skills"

// A Skill is a set of instructions that an agent reads when it needs them.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version,omitempty"`
	// Path is the file's place in a workspace.
	Path string `json:"path"`
	Body string `json:"-"`
}

// Terms are the keys that skills and agents share.
var Terms = []document.Term{
	{Name: "name", Aliases: []string{"nombre"}},
	{Name: "version"},
	{Name: "type", Aliases: []string{"tipo"}},
	{Name: "description", Aliases: []string{"descripcion"}, Prose: true},
	{Name: "license", Aliases: []string{"licencia"}},
	{Name: "compatibility", Prose: true},
	{Name: "allowed-tools"},
	{Name: "metadata"},
}

// Keys are the keys of a skill's frontmatter.
var Keys = document.NewVocabulary(Terms...)

// FirstVersion is the version of what is created, or comes with none.
const FirstVersion = "1.0.0"

// Slug makes a name that serves as a folder here and in the Agent Skills format. It is empty if the text has no letter or digit.
func Slug(name string) string { return document.Slug(name, 64) }

// Parse reads the SKILL.md of a folder. The skill is nil if there is an error.
func Parse(folder string, data []byte) (*Skill, document.Diagnostics) {
	doc, problems := document.Parse(data, Keys)
	if doc == nil {
		return nil, problems
	}
	r := document.Reader{Diagnostics: problems}
	fields, _ := r.Fields(doc.Root, Keys)
	s := Read(&r, folder, doc, fields)
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	return &s, r.Diagnostics
}

// Read takes the shared keys from a document. The folder gives the name, since
// that is what other files refer to.
func Read(r *document.Reader, folder string, doc *document.Document, fields map[string]document.Field) Skill {
	if name := r.Required(fields, "name", doc.Root); name != "" && document.Squash(name) != document.Squash(folder) {
		r.Report(fields["name"].Warning("name-mismatch",
			i18n.Textf("the name %s is not the folder's, %s, which is the one that counts",
				document.Quote(name), document.Quote(folder)),
			"make the two the same"))
	}
	s := Skill{
		Name: folder, Description: r.Required(fields, "description", doc.Root),
		Version: r.Text(fields["version"]), Body: doc.Body,
	}
	if metadata := fields["metadata"].Value; s.Version == "" && metadata != nil && metadata.Get("version") != nil {
		s.Version = metadata.Get("version").Text
	}
	return s
}

// New writes the file of a skill, with the outline of its instructions.
func New(name, description, body string) []byte {
	root := &document.Node{Kind: document.Map}
	root.Set("name", document.Text(name))
	root.Set("version", document.Text(FirstVersion))
	root.Set("type", document.Text("skill"))
	root.Set("description", document.Text(description))
	return document.New(root, body)
}

// Package skill reads SKILL.md files: what can be done, whoever does it.
package skill

import (
	"fmt"

	"control-mision/internal/document"
)

// File is the name of the file that makes a folder a skill or an agent.
const File = "SKILL.md"

// A Skill is a set of instructions that an agent reads when it needs them.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version,omitempty"`
	Body        string `json:"-"`
}

// Terms are the keys that skills and agents share.
var Terms = []document.Term{
	{Name: "name", Aliases: []string{"nombre"}},
	{Name: "version"},
	{Name: "type", Aliases: []string{"tipo"}},
	{Name: "description", Aliases: []string{"descripcion"}, Prose: true},
}

// Keys are the keys of a skill's frontmatter.
var Keys = document.NewVocabulary(Terms...)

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
			fmt.Sprintf("the name %s is not the folder's, %s, which is the one that counts", document.Quote(name), document.Quote(folder)),
			"make the two the same"))
	}
	return Skill{Name: folder, Description: r.Required(fields, "description", doc.Root), Version: r.Text(fields["version"]), Body: doc.Body}
}

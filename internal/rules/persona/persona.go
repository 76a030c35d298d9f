// Package persona reads persona files, which give an agent its character, tone and style.
package persona

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Dir is the folder that holds a workspace's personas.
const Dir = "agents/personas"

// Extensions are those that a persona's file may have.
var Extensions = []string{".yaml", ".yml"}

// A Persona is a character and a way of writing, which any agent can use.
type Persona struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Character   string   `json:"character,omitempty"`
	Tone        string   `json:"tone,omitempty"`
	Style       string   `json:"style,omitempty"`
	Language    string   `json:"language,omitempty"`
	Constraints []string `json:"constraints,omitempty"`
	FewShot     []Turn   `json:"few_shot,omitempty"`
	// Notes is free text, such as the body of a persona that was imported from markdown.
	Notes string `json:"notes,omitempty"`
	Path  string `json:"path"`
}

// Role is who speaks in a turn.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Turn is one message of an example conversation.
type Turn struct {
	Role    Role   `json:"role"`
	Content string `json:"content"`
}

type term = document.Term

var (
	// Keys are the keys of a persona file.
	Keys = document.NewVocabulary(
		term{Name: "id"},
		term{Name: "name", Aliases: []string{"nombre", "display_name"}, Prose: true},
		term{Name: "description", Aliases: []string{"descripcion"}, Prose: true},
		term{Name: "character", Aliases: []string{"caracter"}, Prose: true},
		term{Name: "tone", Aliases: []string{"tono"}, Prose: true},
		term{Name: "style", Aliases: []string{"estilo"}, Prose: true},
		term{Name: "language", Aliases: []string{"idioma"}},
		term{Name: "constraints", Aliases: []string{"restricciones"}, Prose: true},
		term{Name: "few_shot", Aliases: []string{"few_shots", "examples", "ejemplos"}},
		term{Name: "notes", Aliases: []string{"notas"}, Prose: true},
	)
	turnKeys = document.NewVocabulary(term{Name: "role", Aliases: []string{"rol"}},
		term{Name: "content", Aliases: []string{"contenido"}, Prose: true})
	// Vocabularies are the keys of every level of the file.
	Vocabularies = []*document.Vocabulary{Keys, turnKeys}

	roles = document.NewVocabulary(
		term{Name: string(User), Aliases: []string{"usuario", "human"}},
		term{Name: string(Assistant), Aliases: []string{"asistente", "model", "agent", "agente"}})
)

// ID returns the id by which agents refer to the persona in a file: its name without the extension.
func ID(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// Parse reads a persona's file. The persona is nil if there is an error.
func Parse(file string, data []byte) (*Persona, document.Diagnostics) {
	doc, problems := document.ParseYAML(data, Vocabularies...)
	if doc == nil {
		return nil, problems
	}
	r := document.Reader{Diagnostics: problems}
	fields, _ := r.Fields(doc.Root, Keys)
	traits := func(key string) string { return strings.Join(r.Texts(fields[key]), ", ") }
	p := &Persona{
		ID: ID(file), Path: file, Name: document.OneLine(r.Required(fields, "name", doc.Root)),
		Description: r.Text(fields["description"]),
		Character:   traits("character"), Tone: traits("tone"), Style: traits("style"), Language: traits("language"),
		Constraints: r.Texts(fields["constraints"]), Notes: r.Text(fields["notes"]),
	}
	if id := r.Text(fields["id"]); id != "" && document.Squash(id) != document.Squash(p.ID) {
		r.Report(fields["id"].Warning("name-mismatch",
			i18n.Textf("the id %s is not the file's name, %s, which is the one that counts",
				document.Quote(id), document.Quote(p.ID)), "make the two the same"))
	}
	for _, item := range document.Items(fields["few_shot"].Value) {
		if item.Kind != document.Map {
			r.Report(item.Error("invalid-value", "few_shot: a turn needs a role and a content",
				`write it as "- {role: user, content: …}"`))
			continue
		}
		turn, _ := r.Fields(item, turnKeys)
		content := r.Required(turn, "content", item)
		role := r.Required(turn, "role", item)
		if role != "" {
			p.FewShot = append(p.FewShot, Turn{Role(r.Choice(turn["role"], roles)), content})
		}
	}
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	return p, r.Diagnostics
}

// Load reads one file. The persona is nil if there is an error.
func Load(fsys fs.FS, file string) (*Persona, document.Diagnostics) {
	f, err := fsys.Open(file)
	if err != nil {
		return nil, unreadable(file, err)
	}
	defer f.Close() //nolint:errcheck // it was only read
	data, err := io.ReadAll(io.LimitReader(f, document.MaxSize+1))
	if err != nil {
		return nil, unreadable(file, err)
	}
	p, problems := Parse(file, data)
	return p, problems.In(file)
}

func unreadable(file string, err error) document.Diagnostics {
	return document.Diagnostics{document.Top.Error("unreadable", i18n.Textf("cannot read it: %s", err),
		"check the path and its permissions")}.In(file)
}

// Discover reads the persona files of a folder. An invalid one is reported and left out. A missing folder has none.
func Discover(fsys fs.FS, dir string) (found Set, problems document.Diagnostics) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(dir, err)
	}
	for _, e := range entries {
		if e.Type().IsRegular() && e.Name()[0] != '.' && slices.Contains(Extensions, strings.ToLower(path.Ext(e.Name()))) {
			p, more := Load(fsys, path.Join(dir, e.Name()))
			problems = append(problems, more...)
			if p != nil {
				found = append(found, p)
			}
		}
	}
	return found, problems
}

// A Set is the personas of one folder.
type Set []*Persona

// Find returns the persona with an id, in any case, or nil.
func (s Set) Find(id string) *Persona {
	id = document.Squash(id)
	if id != "" {
		if i := slices.IndexFunc(s, func(p *Persona) bool { return document.Squash(p.ID) == id }); i >= 0 {
			return s[i]
		}
	}
	return nil
}

// IDs lists the ids.
func (s Set) IDs() (ids []string) {
	for _, p := range s {
		ids = append(ids, p.ID)
	}
	return ids
}

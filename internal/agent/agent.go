// Package agent reads agents' profiles, and chooses an agent by name or for a piece of work.
package agent

import (
	"slices"

	"control-mision/internal/document"
	"control-mision/internal/skill"
)

// Kind is an agent's place in the team.
type Kind string

// The kinds.
const (
	Boss   Kind = "boss-agent"
	Plain  Kind = "agent"
	Expert Kind = "expert"
)

// Work is a type of subtask, such as "codigo". Agents may handle types of their own.
type Work string

// An Agent is the profile in agents/<name>/SKILL.md.
type Agent struct {
	skill.Skill
	Kind         Kind     `json:"type"`
	DisplayName  string   `json:"display_name"`
	Character    string   `json:"character,omitempty"`
	Handles      []Work   `json:"handles,omitempty"`
	Keywords     []string `json:"keywords,omitempty"`
	Capabilities []string `json:"capabilities,omitempty"`
	Limitations  []string `json:"limitations,omitempty"`
	Protocols    []string `json:"protocols,omitempty"`
}

type term = document.Term

var (
	// Keys are the keys of an agent's frontmatter.
	Keys = document.NewVocabulary(slices.Concat(skill.Terms, []term{
		{Name: "persona"},
		{Name: "handles", Aliases: []string{"atiende"}},
		{Name: "keywords", Aliases: []string{"palabras_clave"}},
		{Name: "capabilities", Aliases: []string{"capacidades"}, Prose: true},
		{Name: "limitations", Aliases: []string{"limitaciones", "limits", "limites"}, Prose: true},
		{Name: "protocols", Aliases: []string{"protocolos"}, Prose: true},
	})...)
	personaKeys = document.NewVocabulary(
		term{Name: "display_name", Aliases: []string{"nombre_visible"}, Prose: true},
		term{Name: "character", Aliases: []string{"caracter"}, Prose: true})
	// Vocabularies are the words of every level of the frontmatter.
	Vocabularies = []*document.Vocabulary{Keys, personaKeys}

	kinds = document.NewVocabulary(
		term{Name: string(Boss), Aliases: []string{"boss", "jefe"}},
		term{Name: string(Plain), Aliases: []string{"agente"}},
		term{Name: string(Expert), Aliases: []string{"experto", "experta"}})

	// Works are the types of work that every workspace starts with. The first alias is the English one.
	Works = []term{
		{Name: "arquitectura", Aliases: []string{"architecture"}},
		{Name: "codigo", Aliases: []string{"code"}},
		{Name: "ui", Aliases: []string{"ui", "ux", "ui/ux", "interfaz"}},
		{Name: "revision", Aliases: []string{"review"}},
		{Name: "documentacion", Aliases: []string{"documentation", "docs"}},
		{Name: "coordinacion", Aliases: []string{"coordination"}},
	}
	works = document.NewVocabulary(Works...)
)

// Coordination is the type of work that no specialist matches.
const Coordination Work = "coordinacion"

// ParseWork gives the canonical form of a type of work.
func ParseWork(text string) Work {
	if name := works.Lookup(text); name != "" {
		return Work(name)
	}
	return Work(document.Fold(text))
}

// Parse reads the SKILL.md of an agent's folder. The agent is nil if there is an error.
func Parse(folder string, data []byte) (*Agent, document.Diagnostics) {
	doc, problems := document.Parse(data, Vocabularies...)
	if doc == nil {
		return nil, problems
	}
	r := document.Reader{Diagnostics: problems}
	fields, _ := r.Fields(doc.Root, Keys)
	a := &Agent{
		Skill:        skill.Read(&r, folder, doc, fields),
		Keywords:     r.Names(fields["keywords"]),
		Capabilities: r.Texts(fields["capabilities"]),
		Limitations:  r.Texts(fields["limitations"]),
		Protocols:    r.Texts(fields["protocols"]),
	}
	r.Required(fields, "version", doc.Root)
	if r.Required(fields, "type", doc.Root) != "" {
		a.Kind = Kind(r.Choice(fields["type"], kinds))
	}
	for _, work := range r.Names(fields["handles"]) {
		a.Handles = append(a.Handles, ParseWork(work))
	}
	if f := fields["persona"]; !f.Value.Empty() && f.Value.Kind != document.Scalar {
		persona := r.Section(f, personaKeys)
		a.DisplayName, a.Character = r.Text(persona["display_name"]), r.Text(persona["character"])
	}
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	return a, r.Diagnostics
}

// Package agent reads agents' profiles, and chooses an agent by name or for a piece of work.
package agent

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/skill"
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
	// Persona is the id of a file in agents/personas.
	Persona      string       `json:"persona,omitempty"`
	Skills       []string     `json:"skills,omitempty"`
	Orchestrates Orchestrates `json:"orchestrates,omitzero"`
	// Synergies are the agents with whom this one works well. It is enough that one of two says so.
	Synergies []Synergy `json:"synergies,omitempty"`
	Runtime   Runtime   `json:"runtime,omitzero"`

	// At is exported so that the cache can store it.
	At Places `json:"-"`
	// borrowed is set when the display name is that of a persona file.
	borrowed bool
}

// Places has the position of each key that names something in another file.
type Places struct{ Persona, Skills, Orchestrates, Synergies document.Position }

// Orchestrates names those to whom a boss delegates.
type Orchestrates struct {
	Experts []string `json:"experts,omitempty"`
}

// A Synergy is another agent, and what the two do together.
type Synergy struct {
	With string `json:"with"`
	Why  string `json:"why,omitempty"`
}

// Runtime is how an agent's work is run. An empty value leaves the choice to the dispatcher.
type Runtime struct {
	Partner  string   `json:"partner,omitempty"`
	Model    string   `json:"model,omitempty"`
	MaxTurns int      `json:"max_turns,omitempty"`
	Tools    []string `json:"tools,omitempty"`
}

// Label is the system name with the display name in brackets.
func (a *Agent) Label() string {
	if a.DisplayName == "" {
		return a.Name
	}
	return a.Name + " [" + a.DisplayName + "]"
}

// InheritDisplayName gives an agent with no display name of its own that of its persona file.
func (a *Agent) InheritDisplayName(name string) {
	if a.DisplayName == "" {
		a.DisplayName, a.borrowed = name, true
	}
}

// The folders that hold agents.
const (
	Dir        = "agents"
	ExpertsDir = "agents/_experts"
)

// Dir is the folder that holds the agents of a kind.
func (k Kind) Dir() string {
	if k == Expert {
		return ExpertsDir
	}
	return Dir
}

// ParseKind reads a kind as people type it. It returns "" for any other word.
func ParseKind(text string) Kind { return Kind(kinds.Lookup(text)) }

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
		{Name: "skills", Aliases: []string{"habilidades"}},
		{Name: "orchestrates", Aliases: []string{"orquesta"}},
		{Name: "synergies", Aliases: []string{"sinergias"}},
		{Name: "runtime"},
	})...)
	personaKeys = document.NewVocabulary(
		term{Name: "id"},
		term{Name: "display_name", Aliases: []string{"nombre_visible", "name", "nombre"}, Prose: true},
		term{Name: "character", Aliases: []string{"caracter"}, Prose: true})
	orchestratesKeys = document.NewVocabulary(term{Name: "experts", Aliases: []string{"expertos"}})
	runtimeKeys      = document.NewVocabulary(
		term{Name: "partner"},
		term{Name: "model", Aliases: []string{"modelo"}},
		term{Name: "max_turns", Aliases: []string{"max_turnos"}},
		term{Name: "tools", Aliases: []string{"herramientas"}})
	// Vocabularies are the words of every level of the frontmatter.
	Vocabularies = []*document.Vocabulary{Keys, personaKeys, orchestratesKeys, runtimeKeys}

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

// Terms implements i18n.Termer.
func (w Work) Terms() i18n.Terms { return i18n.Terms(w) }

// The built-in types of work. Coordination is also that of work which no specialist matches.
const (
	Architecture  Work = "arquitectura"
	Code          Work = "codigo"
	Interface     Work = "ui"
	Review        Work = "revision"
	Documentation Work = "documentacion"
	Coordination  Work = "coordinacion"
)

// ChangesCode reports whether work of this type has failed if it changes no file.
func (w Work) ChangesCode() bool { return w == Code || w == Interface }

// IsBuiltIn is false for the types that agents bring, such as an office assistant's.
func (w Work) IsBuiltIn() bool { return works.Rank(string(w)) >= 0 }

// HandlesBuiltInWork reports whether the agent handles any built-in type of work.
func (a *Agent) HandlesBuiltInWork() bool { return slices.ContainsFunc(a.Handles, Work.IsBuiltIn) }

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
		Skills:       r.Names(fields["skills"]),
		Synergies:    readSynergies(&r, fields["synergies"]),
		Runtime:      readRuntime(&r, fields["runtime"]),
		At: Places{
			fields["persona"].Position, fields["skills"].Position, fields["orchestrates"].Position,
			fields["synergies"].Position,
		},
	}
	experts := fields["orchestrates"]
	if !experts.Value.Empty() && experts.Value.Kind == document.Map {
		experts = r.Section(experts, orchestratesKeys)["experts"]
	}
	a.Orchestrates.Experts = r.Names(experts)
	if a.Version == "" {
		r.Required(fields, "version", doc.Root)
	}
	if r.Required(fields, "type", doc.Root) != "" {
		a.Kind = Kind(r.Choice(fields["type"], kinds))
	}
	for _, work := range r.Names(fields["handles"]) {
		a.Handles = append(a.Handles, ParseWork(work))
	}
	if f := fields["persona"]; !f.Value.Empty() && f.Value.Kind != document.Scalar {
		persona := r.Section(f, personaKeys)
		a.Persona = r.Text(persona["id"])
		a.DisplayName = document.OneLine(r.Text(persona["display_name"]))
		a.Character = r.Text(persona["character"])
	} else {
		a.Persona = r.Text(f)
	}
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	return a, r.Diagnostics
}

// readSynergies takes names, or "name: why" pairs, in a list or a map.
func readSynergies(r *document.Reader, f document.Field) (synergies []Synergy) {
	for _, item := range document.Items(f.Value) {
		if item.Kind != document.Map {
			for _, name := range r.Names(document.Field{Key: f.Key, Value: item, Position: item.Position}) {
				synergies = append(synergies, Synergy{With: name})
			}
		}
		for _, entry := range item.Fields {
			synergies = append(synergies, Synergy{entry.Key, r.Text(entry)})
		}
	}
	return synergies
}

func readRuntime(r *document.Reader, f document.Field) Runtime {
	fields := r.Section(f, runtimeKeys)
	runtime := Runtime{r.Text(fields["partner"]), r.Text(fields["model"]), r.Count(fields["max_turns"]),
		r.Names(fields["tools"])}
	if runtime.Model == "inherit" { // how a subagent file says that it has no preference
		runtime.Model = ""
	}
	return runtime
}

package agent

import (
	"cmp"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/skill"
)

// File writes the SKILL.md of a new agent.
func (a *Agent) File(language i18n.Language) []byte {
	root, persona := &document.Node{Kind: document.Map}, &document.Node{Kind: document.Map}
	text := func(n *document.Node, key, value string) {
		if value != "" {
			n.Set(key, document.Text(value))
		}
	}
	list := func(key string, values []string) {
		if len(values) > 0 {
			root.Set(key, document.Texts(values))
		}
	}
	text(root, "name", a.Name)
	text(root, "version", cmp.Or(a.Version, skill.FirstVersion))
	text(root, "type", string(a.Kind))
	text(root, "description", a.Description)
	text(root, "persona", a.Persona)
	if a.DisplayName != "" || a.Character != "" {
		text(persona, "id", a.Persona)
		text(persona, "display_name", a.DisplayName)
		text(persona, "character", a.Character)
		root.Set("persona", persona)
	}
	list("handles", Roster{a}.WorksIn(language))
	list("keywords", a.Keywords)
	list("skills", a.Skills)
	if experts := a.Orchestrates.Experts; len(experts) > 0 {
		root.Set("orchestrates",
			&document.Node{Kind: document.Map, Fields: []document.Field{{Key: "experts", Value: document.Texts(experts)}}})
	}
	return document.New(root, a.Body)
}

func open(data []byte) (*document.Document, error) {
	doc, problems := document.Parse(data, Vocabularies...)
	if doc == nil {
		return nil, i18n.Errorf("%s", problems.Errors()[0].Message)
	}
	return doc, nil
}

// Rename returns an agent's file with another display name. One line changes, or one is added.
func Rename(data []byte, display string) ([]byte, error) {
	doc, err := open(data)
	if err != nil {
		return nil, err
	}
	root := doc.Root.Clone()
	name := document.Field{Key: "display_name", Value: document.Text(display)}
	persona := value(root, "persona")
	switch {
	case persona.Empty():
		Keys.Set(root, "persona", document.Flow(name))
	case persona.Kind == document.Map:
		personaKeys.Set(persona, name.Key, name.Value)
	case persona.Kind == document.Scalar:
		Keys.Set(root, "persona", document.Flow(document.Field{Key: "id", Value: document.Text(persona.Text)}, name))
	default:
		return nil, document.ErrUneditable
	}
	data, _, err = doc.Rewrite(root)
	return data, err
}

func value(root *document.Node, key string) *document.Node {
	if i := Keys.Find(root, key); i >= 0 {
		return root.Fields[i].Value
	}
	return nil
}

// KeepPersona gives a file with no persona that of the file it replaces, since an export carries none.
func KeepPersona(old, data []byte) ([]byte, error) {
	was, _ := document.Parse(old, Vocabularies...)
	doc, err := open(data)
	if err != nil || was == nil || value(was.Root, "persona").Empty() || !value(doc.Root, "persona").Empty() {
		return data, err
	}
	root := doc.Root.Clone()
	Keys.Set(root, "persona", skill.Detach(value(was.Root, "persona")))
	data, _, err = doc.Rewrite(root)
	return data, err
}

// IsRoleFile reports whether a name is that of the plain text that profiles once were.
func IsRoleFile(name string) bool {
	return strings.EqualFold(name, "role.txt") || strings.EqualFold(name, "rolle.txt")
}

// Migrate returns a SKILL.md that has a role's text: the present one with the text added or, if there is none, a new one.
func Migrate(name string, kind Kind, present []byte, role string) ([]byte, error) {
	role = strings.TrimRight(strings.ReplaceAll(role, "\r\n", "\n"), "\n") + "\n"
	if present == nil {
		a := &Agent{Skill: skill.Skill{Name: name, Description: describe(name, role), Body: role}, Kind: kind}
		return a.File(i18n.Spanish), nil // it handles no type of work, so either language gives the same
	}
	doc, err := open(present)
	if err != nil || strings.Contains(strings.ReplaceAll(doc.Body, "\r\n", "\n"), strings.TrimSpace(role)) {
		return present, err
	}
	return doc.WithBody(strings.TrimRight(doc.Body, "\r\n") + "\n\n" + role)
}

// describe takes the first line that is a sentence rather than a title.
func describe(name, role string) string {
	first := ""
	for line := range strings.Lines(role) {
		line = strings.Trim(line, " \t\n#=-*")
		first = cmp.Or(first, line)
		if len(strings.Fields(line)) > 3 && line != strings.ToUpper(line) {
			return document.Shorten(line, 200)
		}
	}
	return document.Shorten(cmp.Or(first, name), 200)
}

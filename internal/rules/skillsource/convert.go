package skillsource

import (
	"cmp"
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/persona"
	"control-mision/internal/rules/skill"
)

// fromMarkdown converts a SKILL.md or a single file, which is a subagent unless its type says otherwise.
func fromMarkdown(data []byte, single bool) (*Item, document.Diagnostics) {
	doc, problems := document.Parse(data, agent.Vocabularies...)
	if doc == nil {
		for i, problem := range problems {
			if problem.Code == "no-frontmatter" || problem.Code == "empty" {
				problems[i].Message = i18n.Textf(`%s, so "name" and "description" are missing`, problems[i].Message)
			}
		}
		return nil, problems.Errors()
	}
	var r document.Reader
	fields, _ := r.Fields(doc.Root, skill.Keys)
	typed := r.Required(fields, "name", doc.Root)
	r.Required(fields, "description", doc.Root)
	name := folderName(&r, fields["name"], typed)
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics.Errors()
	}
	root := cmp.Or(skill.Restore(doc.Root), skill.Detach(doc.Root))
	if document.Squash(text(root, skill.Keys, "name")) != document.Squash(name) {
		skill.Keys.Set(root, "name", document.Text(name))
	}
	declared := text(root, skill.Keys, "type")
	if document.Squash(declared) == "persona" {
		return fromPersonaPage(root, doc.Body)
	}
	b := &Item{Kind: Skill, Name: name, Path: path.Join(skill.Dir, name, skill.File)}
	kind := agent.ParseKind(declared)
	if kind == "" && single && document.Squash(declared) != "skill" {
		kind = agent.Expert
		subagent(root, declared)
	}
	if kind != "" {
		b.Kind, b.Path = Agent, path.Join(kind.Dir(), name, skill.File)
		if text(root, skill.Keys, "version") == "" {
			skill.Keys.Set(root, "version", document.Text(skill.FirstVersion))
		}
	}
	var err error
	b.Data, err = doc.Strict()
	if err != nil || !document.Equal(root, doc.Root) {
		b.Data = skill.Compose(root, doc)
	}
	if b.Kind == Agent {
		_, problems = agent.Parse(name, b.Data)
	} else {
		_, problems = skill.Parse(name, b.Data)
	}
	if problems.Failed() {
		return nil, problems.Errors()
	}
	return b, nil
}

func folderName(r *document.Reader, f document.Field, typed string) string {
	name := skill.Slug(typed)
	if typed != "" && (name == "" || name == "personas") {
		r.Invalid(f, i18n.Textf("%s cannot name a folder here", document.Quote(typed)),
			"give it another name, of letters, digits and hyphens")
	}
	return name
}

func text(n *document.Node, keys *document.Vocabulary, key string) string {
	if i := keys.Find(n, key); i >= 0 {
		return (&document.Reader{}).Text(n.Fields[i])
	}
	return ""
}

// subagent gives the frontmatter of a one-file subagent the keys of an expert.
func subagent(root *document.Node, declared string) {
	if declared != "" {
		root.Set("category", cmp.Or(root.Get("category"), document.Text(declared)))
	}
	skill.Keys.Set(root, "type", document.Text(string(agent.Expert)))
	if root.Get("runtime") != nil {
		return
	}
	runtime := &document.Node{Kind: document.Map}
	for _, key := range [][2]string{{"model", "model"}, {"maxTurns", "max_turns"}, {"tools", "tools"}} {
		value := root.Get(key[0])
		if value != nil && value.Kind == document.Scalar && key[0] == "tools" {
			value = document.Texts((&document.Reader{}).Names(document.Field{Value: value}))
		}
		if value != nil && value.Kind != document.Map {
			runtime.Set(key[1], value)
			root.Set(key[0], nil)
		}
	}
	if runtime.Fields != nil {
		root.Set("runtime", runtime)
	}
}

// fromPersonaPage converts a markdown file of "type: persona", whose name is that of its agent.
func fromPersonaPage(page *document.Node, body string) (*Item, document.Diagnostics) {
	who := cmp.Or(page.Get("persona"), &document.Node{})
	system := text(page, skill.Keys, "name")
	name := cmp.Or(text(who, persona.Keys, "name"), system)
	id := cmp.Or(skill.Slug(name), skill.Slug(system))
	root := &document.Node{Kind: document.Map}
	root.Set("id", document.Text(id))
	root.Set("name", document.Text(name))
	root.Set("agent", document.Text(system))
	if role := who.Get("role"); role != nil && persona.Keys.Find(who, "character") < 0 {
		root.Set("character", role)
		who.Set("role", nil)
	}
	page.Set("persona", nil)
	skill.Keys.Set(page, "type", nil)
	for _, f := range append(who.Fields, page.Fields...) {
		if root.Get(f.Key) == nil && (persona.Keys.Rank(f.Key) < 0 || persona.Keys.Find(root, f.Key) < 0) {
			root.Set(f.Key, f.Value)
		}
	}
	var notes []string
	for line := range strings.Lines(strings.TrimSpace(text(root, persona.Keys, "notes") + "\n\n" + body)) {
		// With these, the text could not be written as a block that people can read.
		line = strings.TrimRight(line, " \t\r\n")
		if line == "---" {
			line = "***"
		}
		notes = append(notes, line)
	}
	if notes != nil {
		root.Set("notes", document.Text(strings.Join(notes, "\n")))
	}
	return personaBundle(id, document.NewYAML(root))
}

func fromYAML(file string, data []byte) (*Item, document.Diagnostics) {
	doc, problems := document.ParseYAML(data, persona.Vocabularies...)
	if doc == nil {
		return nil, problems.Errors()
	}
	if strict, err := doc.Strict(); err == nil {
		data = strict
	}
	return personaBundle(cmp.Or(skill.Slug(text(doc.Root, persona.Keys, "id")), skill.Slug(persona.ID(file)), "persona"),
		data)
}

func personaBundle(id string, data []byte) (*Item, document.Diagnostics) {
	b := &Item{Kind: Persona, Name: id, Path: path.Join(persona.Dir, id+".yaml"), Data: data}
	if _, problems := persona.Parse(b.Path, data); problems.Failed() {
		return nil, problems.Errors()
	}
	return b, nil
}

package agent

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Known is what a workspace has beside its agents.
type Known struct{ Skills, Personas, People []string }

// Check reports what an agent says of other files that is not so. All are
// warnings: a skill that was deleted must not take its agents out of the team.
func (t Team) Check(a *Agent, known Known) (problems document.Diagnostics) {
	if a.Persona != "" && !among(a.Persona, known.Personas) {
		problems = append(problems, UnknownPersona(a.At.Persona, a.Persona, known.Personas))
	}
	for _, name := range a.Skills {
		if !among(name, known.Skills) {
			problems = append(problems, unknown(a.At.Skills, "the|skill", name, known.Skills,
				`"mision skill list" shows them all`))
		}
	}
	for _, name := range a.Orchestrates.Experts {
		if expert := t.Named(name); expert == nil {
			problems = append(problems, unknown(a.At.Orchestrates, "the|expert", name, t.Names(),
				`"mision agent experts" shows them all`))
		} else if expert == a || expert.Kind == Boss {
			problems = append(problems, a.At.Orchestrates.Warning("not-an-expert",
				i18n.Textf("%s is not an expert to delegate to", document.Quote(name)), `name it under "synergies" instead`))
		}
	}
	if a.Kind == Expert && len(a.Orchestrates.Experts) > 0 {
		problems = append(problems, a.At.Orchestrates.Warning("not-a-boss", "an expert executes, and does not delegate",
			`write "type: boss-agent", or remove the key`))
	}
	for _, s := range a.Synergies {
		if t.Named(s.With) == nil {
			problems = append(problems, unknown(a.At.Synergies, "the|agent", s.With, t.Names(),
				`"mision agent list" shows them all`))
		}
	}
	// Agents may share a persona file, and with it a name.
	if other := t.NameOwner(a.DisplayName, a); other != nil && !a.borrowed {
		problems = append(problems, a.At.Persona.Warning("duplicate-name",
			i18n.Textf("%s is also a name of %s, so it does not find this agent", document.Quote(a.DisplayName), other.Name),
			i18n.Textf("give it another: mision agent rename %s NAME", a.Name)))
	}
	if a.DisplayName != "" && among(a.DisplayName, known.People) {
		problems = append(problems, a.At.Persona.Warning("duplicate-name",
			i18n.Textf("%s is also one of the people, whose work would go to this agent", document.Quote(a.DisplayName)),
			i18n.Textf("give it another name: mision agent rename %s NAME", a.Name)))
	}
	return problems
}

// UnknownPersona is the warning for an id that no persona file has.
func UnknownPersona(at document.Position, id string, ids []string) document.Diagnostic {
	return unknown(at, "the|persona", id, ids, i18n.Textf("add agents/personas/%s.yaml", document.Slug(id, 64)))
}

func unknown(at document.Position, what i18n.Text, name string, names []string, hint i18n.Text) document.Diagnostic {
	if near := document.Nearest(name, names); near != "" {
		hint = i18n.Textf("did you mean %q?", near)
	}
	return at.Warning(
		document.Code("unknown-"+what.String()),
		i18n.Textf("there is no %s %s", what, document.Quote(name)),
		hint,
	)
}

func among(name string, names []string) bool {
	return slices.Contains(names, name) || slices.ContainsFunc(names, func(other string) bool {
		return document.Squash(other) == document.Squash(name)
	})
}

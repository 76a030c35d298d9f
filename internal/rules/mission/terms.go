package mission

import (
	"cmp"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Terms implements i18n.Termer.
func (s State) Terms() i18n.Terms { return i18n.Terms(s) }

// Terms implements i18n.Termer.
func (p Priority) Terms() i18n.Terms { return i18n.Terms(p) }

// Terms implements i18n.Termer.
func (k BlockKind) Terms() i18n.Terms { return i18n.Terms(k) }

// Spell writes a canonical key or value as the workspace's language spells it.
func (r *Rules) Spell(term i18n.Terms) string { return term.In(r.Config.Language) }

// idStem is what a subtask's id is made from: its name or, if that has no letter or digit, the word for a task.
func (r *Rules) idStem(name string) string {
	return cmp.Or(document.Slug(name, maxNewID), r.Spell("tarea"))
}

package mission

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/config"
)

// A FieldChange is one thing that differs between two versions of a mission. Its values are as the workspace writes them.
type FieldChange struct {
	Subtask SubtaskID `json:"subtarea,omitempty"`
	// Key is canonical. It is TextKey for the markdown, and empty for a subtask that is added or removed.
	Key    string `json:"key,omitempty"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// TextKey stands for a mission's markdown.
const TextKey = "body"

// IsText reports whether the change is to the markdown.
func (c FieldChange) IsText() bool { return c.Key == TextKey }

// Name says what has changed.
func (c FieldChange) Name(language i18n.Language) string {
	return strings.Trim(string(c.Subtask)+": "+i18n.Terms(c.Key).In(language), ": ")
}

// FieldChanges lists what people would want to know of a change: not the states, which Transitions has, nor what the program
// records. prev is nil for a new mission, of which only the keys are listed.
func FieldChanges(prev, cur *Mission, c *config.Config) []FieldChange {
	how := spelling{c.Language == i18n.English, c.Calendar}
	if prev == nil {
		return KeyTable.compare("", &Mission{Name: cur.Name, Priority: Medium}, cur, how)
	}
	changes := KeyTable.compare("", prev, cur, how)
	describe := func(s *Subtask) string { return strings.TrimSuffix(s.Name+" → "+s.Assignee, " → ") }
	before := MatchSubtasks(prev, cur)
	var kept []*Subtask
	for i := range cur.Subtasks {
		s := &cur.Subtasks[i]
		if old := before[s.ID]; old != nil {
			kept = append(kept, old)
			changes = append(changes, SubtaskKeyTable.compare(s.ID, old, s, how)...)
		} else {
			changes = append(changes, FieldChange{Subtask: s.ID, After: describe(s)})
		}
	}
	for i := range prev.Subtasks {
		if old := &prev.Subtasks[i]; !slices.Contains(kept, old) {
			changes = append(changes, FieldChange{Subtask: old.ID, Before: describe(old)})
		}
	}
	if strings.TrimSpace(prev.Body) != strings.TrimSpace(cur.Body) {
		changes = append(changes, FieldChange{Key: TextKey, Before: prev.Body, After: cur.Body})
	}
	return changes
}

func (tb *Table[T]) compare(sub SubtaskID, before, after *T, how spelling) (changes []FieldChange) {
	for i := range tb.Keys {
		k := &tb.Keys[i]
		isOwn := k.Recorded || k.instant != nil || k.Name == "estado"
		if !isOwn && !k.Same(before, after) && !k.FollowsBody(after) {
			changes = append(changes, FieldChange{sub, k.Name, textOf(k.node(before, how)), textOf(k.node(after, how))})
		}
	}
	return changes
}

func textOf(n *document.Node) string {
	if n == nil {
		return ""
	}
	texts := []string{n.Text}
	for _, item := range n.Items {
		texts = append(texts, item.Text)
	}
	return strings.TrimPrefix(strings.Join(texts, ", "), ", ")
}

package mission

import (
	"slices"
	"strings"
)

// SameStamps reports whether two versions have the same times on record, for the mission and for the subtasks that
// both have. An editor that has not reloaded still has the stamps of the version that it read.
func SameStamps(a, b *Mission) bool {
	return !LaterStamps(a, b) && !LaterStamps(b, a)
}

// LaterStamps reports whether a version has a time on record that another has not, in a subtask that both have
// or in the mission itself.
func LaterStamps(m, other *Mission) bool {
	if missionKeys.laterStamps(m, other) {
		return true
	}
	others := other.index()
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if others[s.ID] != nil && subtaskKeys.laterStamps(s, others[s.ID]) {
			return true
		}
	}
	return false
}

func (tb *table[T]) laterStamps(t, other *T) bool {
	for i := range tb.keys {
		k := &tb.keys[i]
		if k.instant != nil && !k.instant(t).IsZero() && !k.same(t, other) {
			return true
		}
	}
	return false
}

// HasSeen reports whether a save shows that its editor had a newer version, and not an older one: it holds
// something that only the newer one has, as it is or reworded.
func (c Content) HasSeen(newer, older Content) bool {
	news := slices.DeleteFunc(newer.without(older), Piece.isCommonplace)
	if slices.ContainsFunc(news, func(p Piece) bool { return c.has[p] }) {
		return true
	}
	wording := compareWording(c, newer, older)
	return slices.ContainsFunc(news, func(p Piece) bool {
		found, total := wording.kept(p)
		return total > 0 && found == total || found >= manyWords && 2*found >= total
	})
}

// manyWords is how many of a text's words must be in another for it to be a rewording, if not all are.
// Two people who each add a line often use a few of the same.
const manyWords = 10

// isCommonplace is true of a line that two people could each add, such as a heading or a rule.
func (p Piece) isCommonplace() bool {
	return p.Key == bodyKey && (strings.HasPrefix(p.Text, "#") || len(words(p.Text)) == 0)
}

// Removes lists what a save takes out of a newer version, of all that an older one had not.
// A text whose new words are all still there is not removed, and neither is a plain value that is given another.
func (c Content) Removes(newer, older Content) (removed []Piece) {
	missing := newer.without(older, c)
	if len(missing) == 0 {
		return nil
	}
	wording := compareWording(c, newer, older)
	replaced := map[Piece]bool{}
	for _, p := range c.without(older) {
		replaced[p.slot()] = true
	}
	for _, p := range missing {
		found, total := wording.kept(p)
		reworded := total > 0 && found == total
		if p.kind == aRecord || p.kind == aValue && replaced[p.slot()] || reworded {
			continue
		}
		removed = append(removed, p)
	}
	return removed
}

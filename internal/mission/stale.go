package mission

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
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
	r := compareWording(c, newer, older)
	for _, p := range newer.without(older) {
		if c.has[p] && !p.isCommonplace() {
			return true
		}
		found, total := r.kept(p)
		if total > 0 && found == total || found >= manyWords && 2*found >= total {
			return true
		}
	}
	return false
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
	r := compareWording(c, newer, older)
	replaced := map[Piece]bool{}
	for _, p := range c.without(older) {
		replaced[p.slot()] = true
	}
	for _, p := range newer.without(older, c) {
		found, total := r.kept(p)
		if p.kind == aRecord || p.kind == aValue && replaced[p.slot()] || total > 0 && found == total {
			continue
		}
		removed = append(removed, p)
	}
	return removed
}

// A wording has, for each key, the words of the texts that a newer version replaced, and of those that a save adds.
type wording struct {
	replaced, added map[Clash]wordSet
}

type wordSet map[string]bool

func compareWording(save, newer, older Content) wording {
	return wording{wordsByKey(older.without(newer)), wordsByKey(save.without(newer, older))}
}

func wordsByKey(pieces []Piece) map[Clash]wordSet {
	byKey := map[Clash]wordSet{}
	for _, p := range pieces {
		key := Clash{p.Subtask, p.Key}
		if byKey[key] == nil {
			byKey[key] = wordSet{}
		}
		for _, word := range words(p.Text) {
			byKey[key][word] = true
		}
	}
	return byKey
}

// kept counts the words that a text of the newer version brought, and those of them that the save's new texts have.
func (w wording) kept(p Piece) (found, total int) {
	if p.kind != aProse && p.kind != aLine || p.isCommonplace() {
		return 0, 0
	}
	key, counted := Clash{p.Subtask, p.Key}, wordSet{}
	var missing []string
	for _, word := range words(p.Text) {
		if w.replaced[key][word] || counted[word] {
			continue
		}
		counted[word] = true
		if !w.added[key][word] {
			missing = append(missing, word)
		}
	}
	if len(missing) == 1 && len(counted) > 1 && w.added[key].mends(missing[0]) {
		missing = nil
	}
	return len(counted) - len(missing), len(counted)
}

// mends reports whether some word looks like a typo put right.
func (set wordSet) mends(typo string) bool {
	if len(typo) < 4 || slices.ContainsFunc([]rune(typo), unicode.IsDigit) {
		return false
	}
	for word := range set {
		if levenshtein.ComputeDistance(word, typo) <= 1+len(typo)/6 {
			return true
		}
	}
	return false
}

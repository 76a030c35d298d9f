package mission

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"control-mision/internal/base/document"
)

// A wording tells a text that a save rewords from one that it lacks. It has, for each key, the texts that a newer
// version replaced, and those that are new in the save.
type wording struct {
	replaced, added map[keyName]texts
}

type keyName struct {
	subtask SubtaskID
	key     string
}

// texts are some pieces as lists of words, and all their words as a set.
type texts struct {
	each [][]string
	all  map[string]bool
}

func compareWording(save, newer, older Content) wording {
	return wording{textsByKey(older.without(newer)), textsByKey(save.without(newer, older))}
}

func textsByKey(pieces []Piece) map[keyName]texts {
	byKey := map[keyName]texts{}
	for _, p := range pieces {
		key, list := keyName{p.Subtask, p.Key}, words(p.Text)
		t := byKey[key]
		if t.all == nil {
			t.all = map[string]bool{}
		}
		t.each = append(t.each, list)
		for _, word := range list {
			t.all[word] = true
		}
		byKey[key] = t
	}
	return byKey
}

func words(text string) []string {
	return strings.FieldsFunc(document.Fold(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// kept counts the words that a text of the newer version brought, and those of them that the save's new texts have.
// Both are zero unless one of those texts resembles it.
func (w wording) kept(p Piece) (found, total int) {
	if p.kind != aProse && p.kind != aLine || p.isCommonplace() {
		return 0, 0
	}
	key, own := keyName{p.Subtask, p.Key}, words(p.Text)
	added := w.added[key]
	brought := slices.DeleteFunc(slices.Clone(own), func(word string) bool { return w.replaced[key].all[word] })
	missing := slices.DeleteFunc(slices.Clone(brought), func(word string) bool { return added.all[word] })
	if len(missing) == 1 && added.mends(missing[0]) {
		missing = nil
	}
	found = len(brought) - len(missing)
	if found == 0 || !slices.ContainsFunc(added.each, func(other []string) bool { return resembles(own, other) }) {
		return 0, 0
	}
	return found, len(brought)
}

// resembles reports whether another text has half of a text's words.
// A word or two may be anywhere by chance, so a text that short must be how the other begins.
func resembles(text, other []string) bool {
	if len(text) < 3 {
		return len(other) >= len(text) && slices.Equal(text, other[:len(text)])
	}
	shared := 0
	for _, word := range text {
		if slices.Contains(other, word) {
			shared++
		}
	}
	return 2*shared >= len(text)
}

// mends reports whether some word looks like a typo put right. Two numbers that differ are two facts.
func (t texts) mends(typo string) bool {
	if len(typo) < 4 || strings.ContainsFunc(typo, unicode.IsDigit) {
		return false
	}
	for word := range t.all {
		if levenshtein.ComputeDistance(word, typo) <= 1+len(typo)/6 {
			return true
		}
	}
	return false
}

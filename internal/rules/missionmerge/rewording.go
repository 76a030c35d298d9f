package missionmerge

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// rewordings tells a text that a save reworded from one that it lacks.
type rewordings struct {
	// replaced has the texts of the older version that the newer one replaced, and added those that are new in the save.
	replaced, added map[keyName]texts
}

type keyName struct {
	subtask mission.SubtaskID
	key     string
}

// texts holds the words of some pieces: a list for each piece, and a set of them all.
type texts struct {
	each [][]string
	all  map[string]bool
}

func findRewordings(save, newer, older Content) rewordings {
	return rewordings{textsByKey(older.without(newer)), textsByKey(save.without(newer, older))}
}

func textsByKey(pieces []Piece) map[keyName]texts {
	byKey := map[keyName]texts{}
	for _, p := range pieces {
		key := keyName{p.Subtask, p.Key}
		list := words(p.Text)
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

// keptWords counts the words that a piece of the newer version introduced (total), and how many of them the save's new
// texts have (found). Both are zero unless one of those texts resembles the piece.
func (w rewordings) keptWords(p Piece) (found, total int) {
	if p.kind != prosePiece && p.kind != linePiece || p.isBoilerplate() {
		return 0, 0
	}
	key := keyName{p.Subtask, p.Key}
	own := words(p.Text)
	added := w.added[key]
	newWords := slices.DeleteFunc(slices.Clone(own), func(word string) bool { return w.replaced[key].all[word] })
	missing := slices.DeleteFunc(slices.Clone(newWords), func(word string) bool { return added.all[word] })
	if len(missing) == 1 && added.correctsTypo(missing[0]) {
		missing = nil
	}
	found = len(newWords) - len(missing)
	if found == 0 || !slices.ContainsFunc(added.each, func(other []string) bool { return resembles(own, other) }) {
		return 0, 0
	}
	return found, len(newWords)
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

// correctsTypo reports whether one of the words looks like the correction of a typo. A number is never a typo, since
// two numbers that differ are two facts.
func (t texts) correctsTypo(typo string) bool {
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

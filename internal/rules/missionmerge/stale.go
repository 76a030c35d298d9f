package missionmerge

import (
	"slices"
	"strings"
)

// HasSeen reports whether the editor that saved c had loaded the newer of two versions. It had if c holds something
// that only the newer one has, as it is or reworded.
func (c Content) HasSeen(newer, older Content) bool {
	added := slices.DeleteFunc(newer.without(older), Piece.isBoilerplate)
	if slices.ContainsFunc(added, func(p Piece) bool { return c.has[p] }) {
		return true
	}
	rewordings := findRewordings(c, newer, older)
	return slices.ContainsFunc(added, func(p Piece) bool {
		found, total := rewordings.keptWords(p)
		return total > 0 && found == total || found >= minSharedWords && 2*found >= total
	})
}

// minSharedWords is how many of a text's words another must have to be a rewording of it, if it does not have them all.
// Two people who each add a line often use a few of the same words.
const minSharedWords = 10

// isBoilerplate reports whether the piece is a line that two people could each add, such as a heading or "---".
func (p Piece) isBoilerplate() bool {
	return p.Key == bodyKey && (strings.HasPrefix(p.Text, "#") || len(words(p.Text)) == 0)
}

// Removes lists the pieces that the newer version added to the older one, and that the save c lacks. A text whose new
// words are all still there does not count, and neither does a plain value that was replaced.
func (c Content) Removes(newer, older Content) (removed []Piece) {
	missing := newer.without(older, c)
	if len(missing) == 0 {
		return nil
	}
	rewordings := findRewordings(c, newer, older)
	replaced := map[Piece]bool{}
	for _, p := range c.without(older) {
		replaced[p.slot()] = true
	}
	for _, p := range missing {
		found, total := rewordings.keptWords(p)
		reworded := total > 0 && found == total
		if p.kind == recordedPiece || p.kind == valuePiece && replaced[p.slot()] || reworded {
			continue
		}
		removed = append(removed, p)
	}
	return removed
}

package document

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxSlugBytes leaves room for a prefix or a suffix within the limit on a file's name.
const maxSlugBytes = 160

// Slug turns text into whole lower-case words joined by hyphens, at most limit characters long. Latin letters lose
// their accents, which people leave out when they type. Every other script keeps its marks, which are part of its
// letters.
func Slug(s string, limit int) string {
	fits := func(slug string) bool { return utf8.RuneCountInString(slug) <= limit && len(slug) <= maxSlugBytes }
	slug := ""
	for _, word := range slugWords(s) {
		longer := strings.TrimPrefix(slug+"-"+word, "-")
		if fits(longer) {
			slug = longer
			continue
		}
		if slug != "" {
			break
		}
		// A first word that is too long is cut, though never between a letter and its marks.
		for i, r := range word {
			if !fits(word[:i]) {
				break
			}
			if !unicode.IsMark(r) {
				slug = word[:i]
			}
		}
		break
	}
	return slug
}

func slugWords(s string) []string {
	keepsMarks := false
	spaced := strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector), unicode.IsMark(r) && !keepsMarks:
			return -1
		case unicode.IsMark(r):
			return r
		}
		keepsMarks = unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r)
		if !isAlphanumeric(r) {
			return ' '
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(s))
	return strings.Fields(norm.NFC.String(spaced))
}

// Package spanish translates refusals, diagnostics and alerts for the doors that speak to people.
//
// They are written once, in English, which is what the command line, JSON and the caches hold. So they are
// translated by their finished text, and one that the phrase book lacks is still shown.
package spanish

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed phrases.txt
var book string

// A phrase is an English text with gaps, and its translation.
type phrase struct {
	english, spanish string
	pattern          *regexp.Regexp
	// gaps are the marks of the English, in order.
	gaps []string
}

const nested = "{>}"

var (
	gap      = regexp.MustCompile(`\{[wq>]?\}`)
	filler   = regexp.MustCompile(`\{[1-9]\}`)
	patterns = map[string]string{"{w}": `(\S+)`, "{q}": `(".*?")`, "{}": `(.*?)`, nested: `(.+?)`}
)

var phrases = sync.OnceValue(func() (all []phrase) {
	for line := range strings.Lines(book) {
		english, spanish, ok := strings.Cut(strings.TrimSpace(line), " => ")
		if !ok {
			continue
		}
		p, pattern := phrase{english: english, spanish: spanish, gaps: gap.FindAllString(english, -1)}, "(?s)^"
		for i, text := range gap.Split(english, -1) {
			pattern += regexp.QuoteMeta(text)
			if i < len(p.gaps) {
				pattern += patterns[p.gaps[i]]
			}
		}
		p.pattern = regexp.MustCompile(pattern + "$")
		all = append(all, p)
	}
	return all
})

// maxDepth bounds the phrases within phrases, which a user's text could otherwise chain.
const maxDepth = 5

// Translate returns a message in Spanish, or as it is if it is not known. What users typed in it never changes.
func Translate(message string) string { return translate(message, maxDepth) }

func translate(message string, depth int) string {
	for i := 0; depth > 0 && message != "" && i < len(phrases()); i++ {
		p := &phrases()[i]
		if parts := p.pattern.FindStringSubmatch(message); parts != nil {
			return filler.ReplaceAllStringFunc(p.spanish, func(mark string) string {
				n := mark[1] - '0'
				if p.gaps[n-1] == nested {
					return translate(parts[n], depth-1)
				}
				return parts[n]
			})
		}
	}
	return message
}

package config

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Patterns name files of a repository, much as a .gitignore does. A pattern with no slash matches at any depth, and
// one that matches a folder covers all in it. One that starts with "!" takes back what those before it matched.
type Patterns []string

// Match reports whether the patterns name a file.
func (patterns Patterns) Match(file string) (matched bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		glob := globOf(pattern)
		if doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file) {
			matched = !negated
		}
	}
	return matched
}

// NamesPathUnder reports whether a pattern spells out a path through a folder.
func (patterns Patterns) NamesPathUnder(folder string) bool {
	for _, pattern := range patterns {
		if strings.HasPrefix(globOf(pattern), folder+"/") {
			return true
		}
	}
	return false
}

// globOf writes a pattern as a glob from the top of the repository.
func globOf(pattern string) string {
	pattern = strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/")
	if !strings.Contains(pattern, "/") {
		return "**/" + pattern
	}
	return strings.TrimPrefix(pattern, "/")
}

func (r *reader) patterns(f document.Field) Patterns {
	patterns := r.Texts(f)
	for _, pattern := range patterns {
		if !doublestar.ValidatePattern(pattern) {
			r.Invalid(f, i18n.Textf("%s is not a pattern", document.Quote(pattern)), `write it as in "**/*.gen.go"`)
		}
	}
	return patterns
}

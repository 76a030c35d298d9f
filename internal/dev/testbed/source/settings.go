package source

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
)

// A Setting is a key that the config's reader takes.
type Setting struct {
	// Path leads to it from the top of the file.
	Path    []string
	Aliases []string
}

// AnyName stands in a path for a key that the user names, such as a person.
const AnyName = "NAME"

// Settings finds the config's keys, parents first. It gives the config parser every word that the package knows, at
// every level, and so lists only keys that the parser really reads.
func Settings(configPackage *Package) []Setting {
	return settingsUnder(nil, configPackage.terms())
}

func settingsUnder(parent []string, terms map[string][]string) (found []Setting) {
	at := func(word string) []string { return append(slices.Clone(parent), word) }
	if errorFor(at(AnyName), invalidValue) != "" {
		return settingsUnder(at(AnyName), terms)
	}
	names := slices.Sorted(maps.Keys(terms))
	for _, name := range names {
		path := at(name)
		// One key's name may be another's alias, as "branch" is for a repository's "base".
		hasAlias := func(other string) bool { return slices.Contains(terms[other], name) && isAlias(at(other), name) }
		if errorFor(path, invalidValue) == "" || slices.ContainsFunc(names, hasAlias) {
			continue
		}
		under := settingsUnder(path, terms)
		// Leave out a key that is always refused, such as a secret: it gives the same error for any value.
		if len(under) > 0 || errorFor(path, invalidValue) != errorFor(path, "x") {
			aliases := slices.DeleteFunc(slices.Clone(terms[name]), func(alias string) bool { return !isAlias(path, alias) })
			found = append(append(found, Setting{path, aliases}), under...)
		}
	}
	return found
}

// invalidValue is a value that no key takes.
const invalidValue = "[[a, b], [c, d]]"

// probe parses a config in which the key at a path, and any sibling keys, have a value. It returns the diagnostics.
func probe(path []string, value string, beside ...string) document.Diagnostics {
	var text strings.Builder
	last := len(path) - 1
	for depth, key := range path[:last] {
		text.WriteString(strings.Repeat("  ", depth) + key + ":\n")
	}
	for _, key := range append(beside, path[last]) {
		text.WriteString(strings.Repeat("  ", last) + key + ": " + value + "\n")
	}
	if config.Keys.Lookup(path[0]) != "format" {
		text.WriteString("format: 1\n")
	}
	_, problems := config.Parse([]byte(text.String()))
	return problems
}

// errorFor returns the parser's error for a key with a value. It returns "" for a key that the parser does not read.
func errorFor(path []string, value string) string {
	key := path[len(path)-1]
	if key != AnyName && slices.Contains(path[:len(path)-1], key) {
		return "" // the error would be to the outer key of that name
	}
	if key == AnyName {
		// Make the name unique, as a path may have two: repos.NAME.checks.NAME.
		key = fmt.Sprint(AnyName, len(path))
		path = append(slices.Clone(path[:len(path)-1]), key)
	}
	for _, d := range probe(path, value).Errors() {
		if d.Line == len(path) && strings.HasPrefix(d.Message.String(), key+": ") {
			return d.Message.String()
		}
	}
	return ""
}

// isAlias reports whether the parser takes a word as another spelling of a path's last key.
func isAlias(path []string, word string) bool {
	return slices.ContainsFunc(probe(path, invalidValue, word), func(d document.Diagnostic) bool {
		return d.Code == "duplicate-key"
	})
}

// terms gives the aliases of every document.Term that the package writes out, by name.
func (p *Package) terms() map[string][]string {
	terms := map[string][]string{}
	for e, typed := range p.Types {
		literal, ok := e.(*ast.CompositeLit)
		if !ok || types.Unalias(typed.Type).String() != "control-mision/internal/base/document.Term" {
			continue
		}
		var words []string // the name comes first
		for node := range ast.Preorder(literal) {
			if word, ok := node.(*ast.BasicLit); ok {
				words = append(words, p.Text(word))
			}
		}
		if len(words) > 0 {
			terms[words[0]] = slices.Compact(slices.Sorted(slices.Values(append(terms[words[0]], words[1:]...))))
		}
	}
	return terms
}

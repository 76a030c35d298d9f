package config

import (
	"cmp"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A MergeMethod is how a mission's branch is put on its base.
type MergeMethod string

// The methods.
const (
	MergeCommit MergeMethod = "merge"
	Squash      MergeMethod = "squash"
)

// Merge is how finished work gets to the base.
type Merge struct {
	Method MergeMethod
	// Auto merges verified work whose review has passed, with nobody asking.
	Auto bool
}

var (
	mergeKeys = document.NewVocabulary(term{Name: "method", Aliases: []string{"metodo"}}, term{Name: "auto"})
	// MergeMethods are the values of a merge's "method".
	MergeMethods = document.NewVocabulary(term{Name: string(MergeCommit)}, term{Name: string(Squash)})
)

func (r *reader) merge(f document.Field) Merge {
	keys := r.Section(f, mergeKeys)
	return Merge{
		Method: cmp.Or(MergeMethod(r.Choice(keys["method"], MergeMethods)), MergeCommit),
		Auto:   r.Bool(keys["auto"]),
	}
}

// IsBranchName reports whether git would take a text for the name of a branch, and for nothing else.
func IsBranchName(name string) bool {
	return name != "" && !strings.HasPrefix(name, "-") && !strings.Contains(name, "..") &&
		!strings.Contains(name, "@{") && !strings.ContainsAny(name, ":*?[\\^~ \t\n\x00")
}

func (r *reader) branch(f document.Field) string {
	name := strings.TrimPrefix(r.Text(f), "refs/heads/")
	if name != "" && !IsBranchName(name) {
		r.Invalid(f, i18n.Textf("%s cannot be the name of a branch", document.Quote(name)), `write it as in "main"`)
	}
	return name
}

package document

import (
	"strings"

	"control-mision/internal/base/i18n"
)

// A KeyPath names a place in a file by the canonical keys that lead to it, as in "budget.window". The top is the empty
// path. A list adds nothing to a path, and "*" stands for a name that people choose, such as a check's.
type KeyPath string

// Child is the path of a key under this one.
func (p KeyPath) Child(key string) KeyPath {
	return KeyPath(strings.TrimPrefix(string(p)+"."+key, "."))
}

// Keys lists the keys that lead to the place.
func (p KeyPath) Keys() []string {
	return strings.FieldsFunc(string(p), func(r rune) bool { return r == '.' })
}

// A Layout says which words a kind of file takes at each place, for an editor to offer.
type Layout struct {
	// Keys has the keys of each map, and Values the values of each key that takes one of a few.
	Keys, Values map[KeyPath]*Vocabulary
	// About describes keys.
	About map[KeyPath]i18n.Text
	// Recorded marks the keys that only the program writes.
	Recorded map[KeyPath]bool
}

// Resolve gives the path of some keys as they were typed. A key that the layout lacks becomes "*".
func (l Layout) Resolve(typed []string) (path KeyPath) {
	for _, key := range typed {
		name := "*"
		if words := l.Keys[path]; words != nil && words.Lookup(key) != "" {
			name = words.Lookup(key)
		}
		path = path.Child(name)
	}
	return path
}

// Booleans are the values of a key that takes a yes or a no.
func Booleans() *Vocabulary { return booleans }

// Package surface records the names that scripts rely on, so that a test can tell when one is gone.
package surface

import (
	"maps"
	"slices"
	"strings"
)

// A Surface has the names in each place, such as the flags of one command.
type Surface map[string][]string

// separator parts a place from its names, which have no spaces.
const separator = " = "

// Parse reads what String wrote.
func Parse(text string) Surface {
	s := Surface{}
	for line := range strings.Lines(text) {
		if place, names, ok := strings.Cut(line, separator); ok {
			s.Add(place, strings.Fields(names)...)
		}
	}
	return s
}

// Add puts names in a place.
func (s Surface) Add(place string, names ...string) {
	if len(names) > 0 {
		s[place] = slices.Compact(slices.Sorted(slices.Values(append(s[place], names...))))
	}
}

// Without is what this surface has, and the other lacks.
func (s Surface) Without(other Surface) Surface {
	rest := Surface{}
	for place, names := range s {
		rest.Add(place, slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return slices.Contains(other[place], name)
		})...)
	}
	return rest
}

// String has a line for each place, in order.
func (s Surface) String() string {
	var out strings.Builder
	for _, place := range slices.Sorted(maps.Keys(s)) {
		out.WriteString(place + separator + strings.Join(s[place], " ") + "\n")
	}
	return out.String()
}

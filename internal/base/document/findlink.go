package document

import (
	"net/url"
	"path"
	"strings"
	"unicode/utf8"
)

// FindLink is where a text first has the name of a linked file, as it is or escaped. It is Top if it has neither.
func FindLink(data []byte, file string) Position {
	text, _ := Decode(data)
	name := path.Base(file)
	for _, spelling := range []string{name, strings.ReplaceAll(name, " ", "%20"), url.PathEscape(name)} {
		if before, _, found := strings.Cut(text, spelling); found {
			onLine := before[strings.LastIndex(before, "\n")+1:]
			return Position{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(onLine) + 1}
		}
	}
	return Top
}

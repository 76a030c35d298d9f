package i18n

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// Terms is an argument of a message that is made of the files' own words: keys, states, priorities and the like. Their
// canonical spelling is Spanish, and an English workspace reads their English one.
type Terms string

// A Termer is a value that is one of those words, such as a state.
type Termer interface{ Terms() Terms }

// Terms implements Termer.
func (t Terms) Terms() Terms { return t }

// In spells the terms for a workspace's language. Any other word stays as it is.
func (t Terms) In(language Language) string {
	if language != English {
		return string(t)
	}
	if english, ok := glossary()[string(t)]; ok {
		return english
	}
	return replaceWords(string(t), func(word string) string { return glossary()[word] })
}

// String spells the terms for the language given to UseTermsOf.
func (t Terms) String() string { return t.In(termsLanguage()) }

// englishTerms is the one setting of the process, as the locale is in gettext. A process serves one workspace, and an
// error's text must fit it wherever the error ends up.
var englishTerms atomic.Bool

// UseTermsOf makes String and Error spell terms as a workspace in that language does. Only the command line calls it.
// What is stored in a workspace is rendered with In, and does not depend on it.
func UseTermsOf(language Language) { englishTerms.Store(language == English) }

func termsLanguage() Language {
	if englishTerms.Load() {
		return English
	}
	return Spanish
}

// Respell is Terms.String for our own English prose, such as a command's help. It is not for users' words.
func Respell(prose string) string { return termsLanguage().Respell(prose) }

// Respell is Terms.In for our own English prose.
func (l Language) Respell(prose string) string {
	if l != English {
		return prose
	}
	return replaceWords(prose, func(word string) string {
		if word == "revision" || word == "de" { // one is also an English word, and the other is in the product's name
			return ""
		}
		return glossary()[word]
	})
}

// replaceWords replaces each word for which replacement has one. A file's name, with its hyphens and dots, is one word.
func replaceWords(text string, replacement func(word string) string) string {
	separates := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.%", r)
	}
	var out strings.Builder
	for word := range strings.FieldsFuncSeq(text, separates) {
		word = strings.TrimRight(word, ".")
		before, after, _ := strings.Cut(text, word)
		if other := replacement(word); other != "" {
			word = other
		}
		out.WriteString(before + word)
		text = after
	}
	return out.String() + text
}

// glossary maps canonical terms to English ones.
var glossary = sync.OnceValue(func() map[string]string {
	const name = "locales/en/terms.json"
	var file struct{ Terms map[string]string }
	data, err := locales.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		panic(fmt.Errorf("%s: %w", name, err)) // the file is embedded, and a test loads it
	}
	return file.Terms
})

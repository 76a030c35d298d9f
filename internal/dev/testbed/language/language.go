// Package language finds Spanish in a text that should be English, and the converse. Its word lists are the program's
// own translations, so they grow with them.
package language

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	templates "control-mision"
	"control-mision/internal/base/i18n"
)

var (
	word = regexp.MustCompile(`[\pL\d_]{2,}`)
	// notProse matches a format's verbs, and a message's context.
	notProse = regexp.MustCompile(`%[-+# 0-9.\[\]]*[a-zA-Z]|^\S+\|`)
	// fixedNames are the same in every language: the product, folders and files, and trailers' values. The last
	// are random.
	fixedNames = regexp.MustCompile(`Control de Misión|Español|informe\.md|proyecto-001|(?m:^(From|To): \w+$)|` +
		`(control-)?mision\b|MISION\w*|(proyectos|mensajes|entregas|ejemplos|comunicacion|archivo)/|` +
		`[/(](proyectos|mensajes|comunicacion|agentes)\b|/tmp/\S+|-[0-9a-z]{4}\b|code=\S+`)
)

func words(text string) []string {
	return slices.DeleteFunc(word.FindAllString(strings.ToLower(text), -1), func(w string) bool {
		return strings.ContainsAny(w, "0123456789")
	})
}

// only maps each language to the words that the other does not have.
var only = sync.OnceValue(func() map[i18n.Language]map[string]bool {
	english, spanish := map[string]bool{}, map[string]bool{}
	add := func(to map[string]bool, text string) {
		for _, w := range words(notProse.ReplaceAllString(text, " ")) {
			to[w] = true
		}
	}
	names, _ := fs.Glob(i18n.Locales, "locales/*/*.json") // the pattern is valid
	for _, name := range names {
		var file struct{ Messages, Terms map[string]string }
		data, _ := fs.ReadFile(i18n.Locales, name) // it is embedded, and i18n's tests load it
		_ = json.Unmarshal(data, &file)
		for id, translation := range file.Messages {
			add(english, i18n.English.Respell(id))
			add(spanish, translation)
		}
		for canonical := range file.Terms {
			add(spanish, canonical)
		}
	}
	add(spanish, "analisis diseno implementacion correccion ana")
	add(english, alsoEnglish)
	both := map[string]bool{}
	for w := range english {
		both[w] = spanish[w]
	}
	// The Spanish templates have English too, such as the agents' keys.
	_ = fs.WalkDir(templates.Files, "agents", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(templates.Files, name) // a folder has no text
		for line := range strings.Lines(string(data)) {
			if !strings.HasPrefix(line, "keywords:") && !strings.HasPrefix(line, "# An agent") {
				add(both, line)
			}
		}
		return err
	})
	for w := range english {
		delete(spanish, w)
		english[w] = !both[w]
	}
	return map[i18n.Language]map[string]bool{i18n.English: english, i18n.Spanish: spanish}
})

// alsoEnglish are the words of the Spanish messages that English has too, though no message uses them.
const alsoEnglish = "ana he simple real uses en es resume"

// Expect fails a test for each line of a text that has a word of the other language.
func Expect(t testing.TB, language i18n.Language, what, text string) {
	t.Helper()
	foreign := only()[i18n.Spanish]
	if language == i18n.Spanish {
		foreign = only()[i18n.English]
	}
	for line := range strings.Lines(text) {
		found := slices.DeleteFunc(words(fixedNames.ReplaceAllString(line, " ")), func(w string) bool {
			return !foreign[w] && (language == i18n.Spanish || !strings.ContainsAny(w, "áéíóúñ"))
		})
		if len(found) > 0 {
			t.Errorf("%s has %q: %.300s", what, found, strings.TrimSpace(line))
		}
	}
}

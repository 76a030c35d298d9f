// Package language finds Spanish in a text that should be English, and the converse.
package language

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/base/i18n"
)

var (
	word = regexp.MustCompile(`[\pL\d_]+`)
	// fixedNames are the same in every language: the product, folders and files, and trailers' values. The last are
	// random.
	fixedNames = regexp.MustCompile(`Control de Misión|Español|informe\.md|proyecto-00\d|(?m:^(From|To): \w+$)|` +
		`(proyectos|mensajes|entregas|ejemplos|comunicacion|archivo)/|[/(](proyectos|mensajes|comunicacion|agentes)\b|` +
		`/tmp/\S+|-[0-9a-z]{4}\b|code=\S+`)

	// Few sentences lack one of these. The rest are what stands alone, as a state or an id.
	spanishWords = strings.Fields(`el la los las un una del al que por con su sus se lo ya hay sin pero como este esta
		cada otra otro tiene puede hecho nada ninguna archivo archivos mensaje mensajes proyecto prueba analisis diseno
		implementacion correccion actualizar ajustar`)
	englishWords = strings.Fields(`the is are was were and of to it its with not that for this be by from in on or an at
		what who when pending blocked done completed cancelled failed mission subtask block unblock assign escalate
		retry create`)
)

func isSpanish(w string) bool {
	isTerm := w != "revision" && i18n.Terms(w).In(i18n.English) != w
	return isTerm || strings.ContainsAny(w, "áéíóúñ") || slices.Contains(spanishWords, w)
}

func isEnglish(w string) bool { return slices.Contains(englishWords, w) }

// Expect fails a test for each line of a text that has a word of the other language.
func Expect(t testing.TB, language i18n.Language, what, text string) {
	t.Helper()
	isForeign := isSpanish
	if language == i18n.Spanish {
		isForeign = isEnglish
	}
	for line := range strings.Lines(text) {
		words := word.FindAllString(strings.ToLower(fixedNames.ReplaceAllString(line, " ")), -1)
		if i := slices.IndexFunc(words, isForeign); i >= 0 {
			t.Errorf("%s has [%s]: %.300s", what, words[i], strings.TrimSpace(line))
		}
	}
}

// Package intent reads requests in plain Spanish or English, by word lists and with no model: whether one asks for a
// change, whether it would destroy data, and what kind of work it is.
package intent

import (
	"regexp"
	"strings"

	"control-mision/internal/base/document"
)

// A Pattern is compiled when it is first used, which most commands never do.
type Pattern = func() *regexp.Regexp

// AnyOf matches whole folded words.
func AnyOf(patterns ...string) Pattern {
	return document.Pattern(`\b(?:` + strings.Join(patterns, "|") + `)\b`)
}

// StartsWith matches whole folded words at the start of a clause.
func StartsWith(patterns ...string) Pattern {
	return document.Pattern(`^(?:` + strings.Join(patterns, "|") + `)\b ?`)
}

// Clitic matches the pronoun that a Spanish verb may end in.
const Clitic = `(?:me|le|les|lo|la|los|las|nos)?`

// Clauses splits a request, and folds its case and accents. A clause ends at "and", or at punctuation that a space
// follows, which spares file names and versions.
func Clauses(request string) []string {
	var lines []string
	for line := range strings.Lines(request) {
		lines = append(lines, document.Fold(line))
	}
	return clauseEnd().Split(strings.Join(lines, "\n"), 200)
}

// Strip reduces a clause to its words, without opening courtesies. It reports whether one of those, such as "also",
// says that the clause follows something.
func Strip(clause string) (rest string, follows bool) {
	for rest = strings.Join(document.Words(clause), " "); ; {
		if word := sequel().FindString(rest); word != "" {
			rest, follows = rest[len(word):], true
		} else if word := courtesy().FindString(rest); word != "" {
			rest = rest[len(word):]
		} else {
			return rest, follows
		}
	}
}

// Changes reports whether a stripped clause opens with a verb that changes something.
func Changes(clause string) bool { return changing().MatchString(clause) }

var (
	clauseEnd = document.Pattern(`[,;:.!?](?:\s|$)|\n|\s(?:and|then|y|e|luego|despues)\s`)
	courtesy  = StartsWith(
		`please|por favor|hey|hi|hola|oye|ok|vale|can you|could you|would you|puedes|podrias|i want(?: you)? to|i need(?: you)? to|i d like to|we need to|we should`,
		`let s|quiero(?: que)?|necesito(?: que)?|hay que|just|solo|first|primero|finally|por ultimo|to|que me`,
		`would you mind|will you|can i|could i|may i|can we|could we|i would like to|let me|quisiera|querria|me gustaria|puedo|podemos|me puedes|me podrias|dejame|vamos a`,
	)
	sequel = StartsWith(
		`and|also|now|then|plus|one more thing|oh|ah|actually|y|tambien|ademas|ahora|luego|despues|otra cosa|de paso|ya que estas`,
	)
	changing = StartsWith(
		`add|fix|change|update|rename|create|write|make|remove|delete|drop|set|move|replace|bump|implement|build|edit|correct|adjust|increase|decrease|raise|lower|reduce|enable|disable`,
		`translate|document|test|deploy|install|configure|upgrade|extract|convert|format|sort|hide|put|use|send|publish|review|design|draft|generate|run|turn|center|align|apply|merge|revert|clean|split|handle|validate|log|notify|do the same`,
		`swap|return|include|insert|append|round|wrap|mark|pin|trim|shorten|reword|resize|restore|undo|allow|require|limit|skip|switch|copy|link|cache|escape|simplify|tweak|patch`,
		`(?:arregl|cambi|actualiz|renombr|cre|agreg|quit|borr|elimin|reemplaz|implement|edit|ajust|aument|baj|activ|desactiv|document|instal|configur|formate|orden|ocult|us|envi|public|revis|disen|redact|gener|ejecut|centr|aline|aplic|limpi|valid|avis|modific|redonde|intercambi|marc|fij|acort|alarg|copi|insert|limit|simplific|restaur|guard)(?:a|ar|es)`+Clitic,
		`(?:anade|anadir|anadas|corrige|corregir|escribe|escribir|haz|hacer|pon|poner|mueve|mover|sube|subir|traduce|traducir|prueba|probar|despliega|desplegar|extrae|convierte|sustituye|reducir|incluye|incluir|devuelve|devolver|permite|permitir|deshaz|deja)`+Clitic,
	)
)

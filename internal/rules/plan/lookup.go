package plan

import (
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/intent"
)

// A lookup is told by its grammar as far as can be, since no list has every verb.

const (
	whWords = `what|whats|which|who|whose|whom|where|when|why|how|cual(?:es)?|quien(?:es)?|donde|cuando|cuant[oa]s?|como|por que|que`
	// news are things to be told, and tracked those that the workspace keeps.
	news    = `status|state|progress|summary|overview|rundown|recap|list|history|details|info|information|look|estado|progreso|avance|resumen|lista|listado|historial|detalles|informacion|vistazo`
	tracked = `missions|tasks|subtasks|agents|experts|messages|blockers|alerts|decisions|metrics|misiones|tareas|subtareas|agentes|expertos|mensajes|bloqueos|alertas|decisiones|metricas`
	article = `(?:(?:a|an|the|my|our|your|all|un|una|el|la|los|las|mis|tus|todas las|todos los) )?`
)

var (
	looking = intent.StartsWith(
		// A verb of seeing, telling or knowing.
		`show|list|open|display|view|see|read|find|search|look|print|explain|describe|count|know|summari[sz]e|compare|locate|inspect|(?:pull|bring) up|(?:tell|give|get|remind|walk) (?:me|us)`,
		`(?:muestra|mostrar|ensena|ensenar|lista|listar|abre|abrir|busca|buscar|lee|leer|explica|explicar|cuenta|consulta|consultar|resume|resumir|compara|localiza|encuentra|enumera|mira|averigua)`+intent.Clitic,
		`muestres|digas|(?:a )?ver|saber|conocer|decir(?:me)?|(?:di|da|indica|recuerda|pasa|saca|trae)(?:me|nos)|me (?:dices|das|muestras|ensenas|explicas|cuentas|recuerdas)`,
		// A question, also with no mark.
		`(?:(?:en|de|a|para|con|desde|hasta|por|in|for|by|since) )?(?:`+whWords+
			`)|is|are|was|were|has|does|did|(?:do|have) (?:we|i|you|they)|any|anything|anyone|hay|esta`,
		// A question within a sentence.
		`(?:check|verify|confirm|comprueba|comprobar|verifica|revisa|confirma) (?:whether|if|si)|(?:i|no|me)(?: \w+){1,3} (?:whether|si|what|which|who|where|why|how|quien|donde|cuando|cuant[oa]s?|como|cual)`,
		// The thing that is wanted, alone or after a verb that says little.
		`(?:(?:get|have|take|i need|i want|necesito|quiero|hazme|echa(?:le)?) )?`+article+
			`(?:(?:current|latest|last|quick|full|short|breve|ultimo) )?(?:`+news+`) (?:of|on|for|at|de|del|sobre|a|al)|(?:`+
			news+`)$|`+article+`(?:`+tracked+`)`,
	)
	// behaviour and proposal open as a lookup does, and ask for a change: "show a warning when…", "why not…".
	behaviour = intent.StartsWith(
		`(?:show|display|open|print|muestra|mostrar|abre) (?:a|an|un|una)(?: \w+){1,4} (?:when|while|whenever|if|after|cuando|mientras|si|al)`,
	)
	proposal = intent.StartsWith(
		`why not|why don t|how about|what if|que tal si|por que no (?:\w+mos)|que (?:el|la|los|las|no|todo)`,
		article+`(?:`+tracked+`|any \w+) (?:should|must|need|can|deben|deberian|necesitan)`)
	// A polite request ends with a question mark too.
	polite = intent.AnyOf(
		`(?:can|could|would|will|shall|should) (?:you|we)|(?:me )?(?:puedes|podrias|podemos|podriamos|te importa)`)
	sentence = document.Pattern(`[^.!?¿\n]*\?\s*$`)
)

// looks reports whether a clause, with no courtesies, asks to see or to know something.
func looks(clause string) bool {
	return looking().MatchString(clause) && !behaviour().MatchString(clause) && !proposal().MatchString(clause)
}

// isQuestion reports whether a request ends with a real question.
func isQuestion(request string) bool {
	last := strings.Join(document.Words(sentence().FindString(request)), " ")
	rest, _ := intent.Strip(last)
	return last != "" && !proposal().MatchString(rest) && !polite().MatchString(last)
}

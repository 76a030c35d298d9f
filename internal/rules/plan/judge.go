package plan

import (
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/intent"
	"control-mision/internal/rules/mission"
)

// Mode is how a request is met.
type Mode string

// The modes.
const (
	Lookup  Mode = "lookup"
	Direct  Mode = "direct"
	Planned Mode = "plan"
)

// A Classification is the judge's answer.
type Classification struct {
	Mode   Mode   `json:"mode"`
	Reason string `json:"reason"`
	// FollowUp is set for a direct request that goes on from the last one.
	FollowUp bool `json:"-"`
}

const (
	maxActions = 3
	maxWords   = 60
)

var (
	echo  = intent.AnyOf(`too$|as well$|tambien|same for|same (?:in|with|thing)|lo mismo`)
	broad = intent.AnyOf(
		`migrat\w+|migra\w*|refactor\w*|redesign|redisen\w+|rewrite|reescrib\w+|overhaul|restructure|reestructur\w+|reorgani[sz]\w+|moderni[sz]\w+|rearchitect|port|integrate|integra|integrar|from scratch|desde cero`,
		`end to end|everywhere|across|whole|entire|(?:all|every)(?: \w+){0,2} (?:services?|modules?|pages?|screens?|endpoints?|files?|packages?|repos?|components?)`,
		`tod[oa]s? (?:el|la|los|las) (?:proyecto|aplicacion|app|codigo|sistema|web|servicios|modulos|paginas|pantallas|endpoints|archivos|paquetes|componentes)`,
		`(?:build|create|implement|design|develop|add|set up|construye|crea|implementa|disena|desarrolla|monta|anade|crear|implementar)(?: \w+){0,4} (?:system|platform|app|application|service|module|pipeline|dashboard|support|sistema|plataforma|aplicacion|servicio|modulo|panel|soporte)`,
	)
	schema = intent.AnyOf(
		`(?:new|create|add|alter|nuev[oa]s?|crea|crear|anade|anadir|agrega|design|disena)(?: \w+){0,3} (?:tables?|tablas?|columns?|columnas?|schemas?|esquemas?|database|base de datos)`,
		`data model|modelo de datos`,
	)
	risky = intent.AnyOf(
		`(?:in|to|on|en|a) (?:production|produccion|prod)|rotate|rota|rotar|encrypt|cifra|cifrar|oauth|sso|2fa`)
	vague = intent.AnyOf(
		`improve|optimi[sz]e|better|faster|somehow|something|stuff|mejora|mejorar|optimiza|optimizar|mejor|mas rapid[oa]|algo|de alguna (?:forma|manera)`,
	)
	domains = []intent.Pattern{
		intent.AnyOf(`ui|frontend|css|buttons?|screens?|forms?|interfaz|boton(?:es)?|pantallas?|formularios?`),
		intent.AnyOf(`api|backend|endpoints?|server|servidor`),
		intent.AnyOf(`database|sql|query|base de datos`),
		intent.AnyOf(`docs|documentation|document|readme|guide|manual|documentacion|documenta\w*|guia`),
		intent.AnyOf(`deploy\w*|ci|docker|kubernetes|terraform|desplieg\w+|desplegar`),
	}
)

// StripAddressee takes off a request the opening that names who it is for, as in "Rocket, …" or "ask Rocket to …".
func StripAddressee(request, name string) string {
	before, after, found := strings.Cut(request, name)
	if !found || name == "" || !address().MatchString(strings.Join(document.Words(before), " ")) {
		return request
	}
	after = strings.TrimLeft(after, ",: ")
	if rest := strings.TrimPrefix(strings.TrimPrefix(after, "que "),
		"to "); rest != "" && !strings.HasPrefix(document.Fold(before), "preg") {
		return rest
	}
	return after
}

var address = document.Pattern(`^(?:|hey|hi|hola|oye|ask|tell|have|(?:dile|pide|pidele|pregunta|preguntale) a)$`)

// Classify says how a request in Spanish or English is to be met.
func Classify(request string) Classification {
	words := document.Words(request)
	text := strings.Join(words, " ")
	var actions int
	var first string
	var asks bool
	follows := echo().MatchString(text)
	var touched []int
	for _, part := range intent.Clauses(request) {
		clause, sequel := intent.Strip(part)
		if first == "" {
			first, follows = clause, follows || sequel
		}
		switch {
		case looks(clause):
			// A later clause may only open like a question, as in "…, which is slow".
			asks = asks || clause == first
		case intent.Changes(clause) || opens(broad, clause) || intent.IsDestructive(clause) ||
			behaviour().MatchString(clause):
			actions++
		}
		// One domain a clause: "document the API" is one piece of work.
		if i := slices.IndexFunc(domains, func(d intent.Pattern) bool {
			return d().MatchString(clause)
		}); i >= 0 && !slices.Contains(touched, i) {
			touched = append(touched, i)
		}
	}
	planned := func(format string, args ...any) Classification {
		return Classification{Mode: Planned, Reason: fmt.Sprintf(format, args...)}
	}
	switch {
	case actions == 0 && (asks || isQuestion(request)):
		return Classification{Mode: Lookup, Reason: "it only asks to see something"}
	case intent.IsDestructive(request):
		return planned("it is risky: it erases data, or several files")
	case schema().MatchString(text):
		return planned("it needs a new schema")
	case actions > maxActions:
		return planned("it is compound: it has %d modifying actions, and a direct request has at most %d",
			actions, maxActions)
	case len(touched) > 1:
		return planned("it is compound: it spans %d domains", len(touched))
	case broad().MatchString(text):
		return planned("it is broad: it says %q", broad().FindString(text))
	case len(words) > maxWords:
		return planned("it is broad: it has over %d words", maxWords)
	case risky().MatchString(text):
		return planned("it is risky: it says %q", risky().FindString(text))
	case vague().MatchString(text):
		return planned("it is unclear: it says %q, and not what to change", vague().FindString(text))
	case !follows && (actions == 0 || len(strings.Fields(first)) < 3 && len(words) < 4):
		return planned("it is unclear: it names no definite change")
	}
	return Classification{Direct, mission.Plural(max(actions, 1),
		"modifying action") + " in one domain, with no new schema and nothing destructive across files", follows}
}

func opens(p intent.Pattern, clause string) bool {
	at := p().FindStringIndex(clause)
	return at != nil && at[0] == 0
}

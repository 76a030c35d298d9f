package intent

import "control-mision/internal/base/document"

// The words by which a request's kind is told. All but codeSpelling are matched against folded words.

const (
	// spanishVerb ends a stem of the first conjugation, as an order or an infinitive.
	spanishVerb = `(?:a|ar|es)` + Clitic
	// fewWords is what may stand between a verb and its object, such as "a short".
	fewWords = `(?: \w+){0,3} `
	docsNoun = `readme|docs?|documentation|documentacion|changelog|guides?|guia|tutorial|manual|faq|release notes|notas de version|md`
)

// The verbs.
var (
	reviewing = StartsWith(
		`review|audit|inspect|verify|proofread|double check|look over|check (?:that|whether|if|the|all|for)`,
		`(?:revis|audit|verific|inspeccion)`+spanishVerb, `comprueba|comprobar|repasa|repasar`,
		`(?:run|ejecuta|ejecutar|pasa|pasar)`+fewWords+`(?:tests|checks|pruebas)`,
		`(?:do|make|give|haz|hacer)`+fewWords+`(?:review|audit|revision|auditoria)`,
		`(?:validate|valida|validar)`+fewWords+`(?:design|plan|results?|work|changes?|diseno|resultados?|trabajo|cambios?)`)
	// trying is a review, unless the request names code, for which it means writing a test.
	trying    = StartsWith(`test|try|qa|prueba|probar`)
	designing = StartsWith(
		`design|architect|sketch|(?:disen|esboz)`+spanishVerb,
		`(?:propose|define|choose|draft|write|draw|propon|proponer|definir|elige|elegir|escribe|escribir|dibuja)`+fewWords+
			`(?:architecture|design|adr|rfc|diagram|data model|arquitectura|diseno|diagrama|modelo de datos)`)
	researching = StartsWith(
		`research|investigate|study|survey|evaluate|assess|explore|brainstorm|compare|summari[sz]e|estimate|find out|look into`,
		`(?:investig|estudi|evalu|explor|compar|estim|averigu)`+spanishVerb,
		`resume|resumir`,
	)
	writingNote = StartsWith(
		`(?:write|write up|draft|prepare|take|make|leave|haz|deja|jot down|escribe|escribir|redacta|redactar|prepara|preparar|toma|tomar)` + Clitic + fewWords +
			`(?:` + paper +
			`)(?:$| (?:about|to|for|on|of|from|with|that|saying|explaining|summari[sz]ing|sobre|a|al|para|de|del|con|que))`,
	)
	// errand is for an office, unless the request names code.
	errand = StartsWith(
		`remind|schedule|reschedule|book|buy|order|pay|reply|answer|email|phone|invite|transcribe|draft|organi[sz]e|renew|hire|note|send`,
		`call (?:the|my|our)`,
		`(?:agend|reserv|compr|pag|contest|llam|invit|redact|organiz|contrat|anot|apunt|envi)`+spanishVerb,
		`recuerda(?:me|le|nos)|responde|responder|transcribir`,
		`(?:add|make|create|put|set|set up|update|prepare|anade|anadir|haz|hacer|crea|crear|pon|poner|prepara|preparar)`+
			fewWords+
			`(?:`+paper+`|`+office+`)(?:$| (?:about|to|for|on|of|from|with|in|sobre|a|al|para|de|del|con|en))`,
	)
	planning = StartsWith(
		`plan|decide|prioriti[sz]e|analy[sz]e|coordinate|scope|(?:planific|plane|prioriz|analiz|coordin)`+spanishVerb,
		`decidir`,
	)
	documenting = StartsWith(`document|translate|describe|explain|(?:document|explic)`+spanishVerb,
		`traduce|traducir|describir`)
	// programming has the verbs of change that Changes lacks.
	programming = StartsWith(
		`refactor|migrate|rewrite|port|optimi[sz]e|improve|speed up|support|expose|export|accept|reject|parse|debug|resolve|repair`,
		`prevent|avoid|stop|ensure|retry|throw|raise|catch|inline|deprecate|introduce|integrate|automate|extend|wire|cover|guard`,
		`sanitize|normali[sz]e|encode|decode|print|show|display|compute|calculate|check|modify|downgrade|get rid|clean up|let|emit`,
		`(?:refactoriz|migr|optimiz|mejor|aceler|soport|export|acept|rechaz|depur|repar|evit|asegur|integr|automatiz|program|calcul)`+spanishVerb,
		`reescribe|reescribir|resuelve|resolver|muestra|mostrar|expon|exponer`,
	)
)

// The things.
const (
	paper = `notes?|memo|letter|e ?mail|minutes|summary|report|agenda|reminder|announcement|speech|presentation|slides|post|article|` +
		`proposal|essay|poem|notas?|carta|correo|acta|resumen|informe|recordatorio|anuncio|discurso|presentacion|articulo|propuesta`
	office = `meetings?|calendar|appointment|trip|flight|hotel|party|offsite|holidays?|vacation|contract|lawyer|accountant|supplier|` +
		`tax return|shopping list|payroll|reunion|reuniones|calendario|cita|viaje|vuelo|fiesta|vacaciones|contrato|abogado|gestor|proveedor|` +
		`lista de la compra|nominas?`
)

var (
	officeMatter = AnyOf(paper, office, `research|investigacion`)
	docsWord     = AnyOf(docsNoun)
	endsInDocs   = AnyOf(`(?:in|to|from|of|en|a|al|de|del) (?:the |el |la )?(?:\w+ )?(?:` + docsNoun + `)$`)
	reviewWord   = AnyOf(`review|audit|qa|revision|auditoria`)
	designWord   = AnyOf(`design|architecture|adr|diagram|diseno|arquitectura|diagrama`)
	// interfaceWord leaves out "interface" and "style" alone, which are words of code too.
	interfaceWord = AnyOf(
		`ui|ux|css|scss|frontend|user interface|buttons?|screens?|forms?|layout|mockups?|icons?|fonts?|navbar|sidebar|modal|dark mode`,
		`accessibility|usability|interfaz|boton(?:es)?|pantallas?|formularios?|maquetas?|iconos?|accesibilidad|usabilidad|modo oscuro`,
	)
	testOrValidation = AnyOf(`tests?|validat\w+|pruebas?|valida\w*`)
	preposition      = AnyOf(`for|of|on|about|with|to|in|de|del|para|sobre|con|en`)
	conditional      = AnyOf(`when|whenever|automatically|cuando|cada vez|automaticamente`)
	expectation      = AnyOf(`should|must|crashes|panics|fails|returns|broken|debe|deberia|falla|devuelve|roto|rota`)
	codeWord         = AnyOf(
		`code|bugs?|fix|crash|panic|exception|implement\w*|refactor\w*|debug|tests|unit test|a test|validation|functions?|methods?|class`,
		`struct|variables?|parameters?|arguments?|fields?|flags?|commands?|cli|api|endpoints?|handlers?|parser|generator|scripts?|modules?`,
		`packages?|library|dependenc(?:y|ies)|imports?|quer(?:y|ies)|sql|database|json|yaml|regex|cache|compiler?|linter|cron|job|backend|output`,
		`codigo|fallo|arregla\w*|pruebas|una prueba|validacion|funcion(?:es)?|metodos?|parametros?|argumentos?|campos?|comandos?|generador`,
		`modulos?|paquetes?|libreria|dependencias?|base de datos`,
	)
	// codeSpelling matches the text as typed: a source file, a flag, a call, code in backticks, or an identifier.
	codeSpelling = document.Pattern(
		"\\w\\.(?:go|mod|[cm]?[jt]sx?|py|rs|java|kt|rb|php|c|h|cc|cpp|cs|swift|sh|sql|toml|ya?ml|json)\\b|" +
			"(?:^|\\s)--\\w|\\w\\(\\)|`|\\b[a-z]{2,}[A-Z]\\w+|\\b[A-Z][a-z]+[A-Z][a-z]+[A-Z]\\w*|\\bTest[A-Z]\\w+|[a-zA-Z]_[a-zA-Z]",
	)
)

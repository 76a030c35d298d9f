package web

import (
	"fmt"
	"hash/crc32"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/spanish"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
)

// wording speaks one language. Every text stands beside its translation, so none can lack one.
type wording struct{ Language config.Language }

func (w wording) say(spanish, english string) string {
	if w.Language == config.English {
		return english
	}
	return spanish
}

// tell gives a message of the core in the page's language.
func (w wording) tell(message string) string {
	if w.Language == config.English {
		return message
	}
	return spanish.Translate(message)
}

func (w wording) funcs() template.FuncMap {
	return template.FuncMap{
		"t": w.say, "tell": w.tell, "deed": w.deed, "ago": w.ago, "number": w.number, "markdown": markdown, "link": link,
		"short": document.Shorten,
		// These take any named string type.
		"word": func(key any) string { return w.word(fmt.Sprint(key)) },

		"path":    url.PathEscape,
		"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"initial": func(name string) string { return strings.ToUpper(string([]rune(name + "?")[:1])) },
		"hue":     func(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) % 9 },
		"span":    func(s metrics.Seconds) string { return s.String() },
	}
}

// link is the page of a mission or, with "ID/SUB", the subtask's place on it.
func link(target any) string {
	ref := mission.ParseRef(fmt.Sprint(target))
	if ref.Subtask != "" {
		return "/missions/" + url.PathEscape(string(ref.Mission)) + "#task-" + url.PathEscape(string(ref.Subtask))
	}
	return "/missions/" + url.PathEscape(string(ref.Mission))
}

// pick finds a key in a list of "key|Spanish|English". One that is not there stands for itself.
func (w wording) pick(list, key string) string {
	_, rest, found := strings.Cut(list, "\n"+key+"|")
	if !found || strings.ContainsAny(key, "|\n") {
		return key
	}
	spanish, rest, _ := strings.Cut(rest, "|")
	english, _, _ := strings.Cut(rest, "\n")
	return w.say(spanish, english)
}

// word names a state, a priority, a type of work, or a kind of message or alert.
func (w wording) word(key string) string {
	return w.pick(`
pendiente|Pendiente|Pending
en_progreso|En progreso|In progress
bloqueada|Bloqueada|Blocked
completada|Completada|Completed
cancelada|Cancelada|Cancelled
baja|Baja|Low
media|Media|Medium
alta|Alta|High
critica|Crítica|Critical
arquitectura|Arquitectura|Architecture
codigo|Código|Code
ui|Interfaz|Interface
revision|Revisión|Review
documentacion|Documentación|Documentation
coordinacion|Coordinación|Coordination
consulta|Consulta|Question
respuesta|Respuesta|Answer
informe|Informe|Report
orden|Orden|Order
decision|Decisión|Decision
estado|Estado|State
bloqueo|Bloqueo|Blocker
solicitud|Solicitud|Request
contexto|Contexto|Context
expectativa|Expectativa|Expectation
blocked|Bloqueo|Blocked
escalated|Hace falta una persona|A person is needed
overdue|Plazo vencido|Overdue
at-risk|Plazo en riesgo|Deadline at risk
stalled|Detenida|Stalled
invalid|Archivo no válido|Invalid file
unconfirmed|Espera confirmación|Waits for confirmation
untrusted|Cambio sin aceptar|Untrusted change
held|Sin commits|Not committing
conflict|Conflicto|Conflict
cycle|Dependencia circular|Dependency cycle
unknown-dependency|Dependencia desconocida|Unknown dependency
cancelled-dependency|Dependencia cancelada|Cancelled dependency
no-subtasks|Sin subtareas|No subtasks
out-of-sync|Sin sincronizar|Out of sync
gitea|Gitea|Gitea
awaiting-merge|Espera el merge|Awaiting merge
misconfigured|Mal configurada|Misconfigured
ready|Listo|Ready
disabled|Desactivado|Disabled
down|Caído|Down
over-budget|Sin presupuesto|Over budget
budget|Sin presupuesto|Out of budget
partner-down|Partner caído|A partner is down
premium|Premium|Premium
cheap|Barato|Cheap
local|Local|Local
human|Persona|A person
`, key)
}

// deed is what an actor did.
func (w wording) deed(event mission.Event) string {
	return w.pick(`
create|creó|created
edit|editó|edited
approve|aprobó|approved
decompose|descompuso|decomposed
assign|asignó|assigned
start|empezó|started
complete|completó|completed
block|bloqueó|blocked
unblock|desbloqueó|unblocked
cancel|canceló|cancelled
reopen|reabrió|reopened
retry|reintentó|retried
reject|rechazó|rejected
escalate|escaló|escalated
decide|decidió sobre|decided on
confirm|confirmó|confirmed
message|escribió sobre|wrote about
usage|gastó en|spent on
archive|archivó|archived
delete|borró|deleted
`, string(event))
}

func (w wording) ago(t time.Time) string {
	var amount string
	switch since := time.Since(t); {
	case t.IsZero() || since < time.Minute:
		return w.say("ahora", "just now")
	case since < time.Hour:
		amount = fmt.Sprintf("%d min", since/time.Minute)
	case since < 48*time.Hour:
		amount = fmt.Sprintf("%d h", since/time.Hour)
	default:
		amount = fmt.Sprintf(w.say("%d días", "%d days"), since/(24*time.Hour))
	}
	return w.say("hace "+amount, amount+" ago")
}

func (w wording) day(t time.Time) string {
	month := strings.Fields("ene feb mar abr may jun jul ago sep oct nov dic")[t.Month()-1]
	return fmt.Sprintf("%d %s %d", t.Day(), w.say(month, t.Format("Jan")), t.Year())
}

// number groups the thousands of an int or an int64.
func (w wording) number(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + w.say(".", ",") + digits[i:]
	}
	return digits
}

func (w wording) decimal(n float64, places int) string {
	return strings.Replace(strconv.FormatFloat(n, 'f', places, 64), ".", w.say(",", "."), 1)
}

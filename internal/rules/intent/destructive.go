package intent

import (
	"strings"

	"control-mision/internal/base/document"
)

// The verbs and the objects of a destructive request, as folded words. Negations are ignored, since asking for one
// confirmation too many is better than losing data.
const (
	eraseVerbs = `(?:delet(?:e|es|ing)|remov(?:e|es|ing)|drop(?:s|ping)?|eras(?:e|es|ing)|clear|empty|reset|overwrit(?:e|es|ing)|truncat(?:e|es|ing)|` +
		`(?:borr|elimin|vaci|trunc|resete)(?:a|ar|e|en|ad|ando|ado|acion)|suprim(?:e|ir|a)|sobre?escrib(?:e|ir|a))`
	dataNouns = `(?:tables?|tablas?|databases?|db|bases? de datos|data|datos|columns?|columnas?|schemas?|esquemas?|rows|filas|records|registros|` +
		`files|archivos|ficheros|folders?|carpetas?|director(?:y|ies|ios?)|branch(?:es)?|ramas?|buckets?|backups?|copias|volumes?|volumen(?:es)?|logs|` +
		`users|usuarios|accounts|cuentas|customers|clientes|history|historial|repos?|repositor(?:y|ies|ios?)|production|produccion|everything|todo)`
)

var destructivePattern = document.Pattern(`\b(?:` + eraseVerbs + `(?: \S+){0,4} ` + dataNouns +
	`|wipe|wiping|purg(?:e|ing|a|ar|ue)|destroy|destru(?:ye|ir|ya)|delete from|truncate|rm (?:rf|fr|r)|reset hard|force push|push (?:force|f)|` +
	`(?:rewrite|reescrib(?:e|ir))(?: \S+){0,2} (?:history|historial))\b`)

// IsDestructive reports whether some text asks to erase or overwrite data, or several files.
func IsDestructive(texts ...string) bool {
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if destructivePattern().MatchString(strings.Join(document.Words(line), " ")) {
				return true
			}
		}
	}
	return false
}

package mission

import (
	"strings"

	"control-mision/internal/base/document"
)

// The rule reads folded words. It prefers asking once too often to losing data, and so ignores negations.
const (
	erasing = `(?:delet(?:e|es|ing)|remov(?:e|es|ing)|drop(?:s|ping)?|eras(?:e|es|ing)|clear|empty|reset|overwrit(?:e|es|ing)|truncat(?:e|es|ing)|` +
		`(?:borr|elimin|vaci|trunc|resete)(?:a|ar|e|en|ad|ando|ado|acion)|suprim(?:e|ir|a)|sobre?escrib(?:e|ir|a))`
	erasable = `(?:tables?|tablas?|databases?|db|bases? de datos|data|datos|columns?|columnas?|schemas?|esquemas?|rows|filas|records|registros|` +
		`files|archivos|ficheros|folders?|carpetas?|director(?:y|ies|ios?)|branch(?:es)?|ramas?|buckets?|backups?|copias|volumes?|volumen(?:es)?|logs|` +
		`users|usuarios|accounts|cuentas|customers|clientes|history|historial|repos?|repositor(?:y|ies|ios?)|production|produccion|everything|todo)`
)

var destroys = document.Pattern(`\b(?:` + erasing + `(?: \S+){0,4} ` + erasable +
	`|wipe|wiping|purg(?:e|ing|a|ar|ue)|destroy|destru(?:ye|ir|ya)|delete from|truncate|rm (?:rf|fr|r)|reset hard|force push|push (?:force|f)|` +
	`(?:rewrite|reescrib(?:e|ir))(?: \S+){0,2} (?:history|historial))\b`)

// IsDestructive reports whether some text asks to erase or overwrite data, or several files.
func IsDestructive(texts ...string) bool {
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if destroys().MatchString(strings.Join(document.Words(line), " ")) {
				return true
			}
		}
	}
	return false
}

// markDestructive applies the rule to a new subtask.
func (s *Subtask) markDestructive() {
	s.Destructive = s.Destructive || s.State.Open() && IsDestructive(s.Name, s.Description, s.Action)
}

// keepConfirmation keeps an agent's edit from getting round a person's confirmation.
func (mc *Machine) keepConfirmation(was, s *Subtask) error {
	switch {
	case !mc.IsAgent(mc.Actor):
	case was.Destructive && !s.Destructive:
		return Refuse("ask "+mc.m.Responsible(),
			"only a person can say that a subtask is not destructive, and %s is an agent", mc.Actor)
	case was.Name != s.Name || was.Description != s.Description || was.Action != s.Action:
		s.ConfirmedBy = ""
		s.markDestructive()
	}
	return nil
}

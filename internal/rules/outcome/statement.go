package outcome

import (
	"strings"

	"control-mision/internal/base/document"
)

// The kinds of key under which partners state an outcome.
const (
	// verdictKey is only ever about the work. A statusKey may also be about what the work describes.
	verdictKey = "outcome"
	statusKey  = "status"
	// resultKey usually holds free text, and successKey and errorKey a yes or a no.
	resultKey  = "result"
	successKey = "success"
	errorKey   = "error"
)

var keys = document.NewVocabulary(
	spelled(verdictKey, "verdict veredicto"),
	spelled(statusKey, "estado state estatus final_status estado_final task_status"),
	spelled(resultKey, "resultado"),
	spelled(successKey, "ok done completed passed approved éxito"),
	spelled(errorKey, "is_error failed"),
)

// A Statement is a key and a value with which a partner states an outcome.
type Statement struct {
	Key, Value string
	Outcome    Outcome
	// Line counts from 1, in a statement that was found in a text.
	Line int
}

// Verdict reports whether the key can only be about the work itself, unlike "status".
func (s Statement) Verdict() bool { return keys.Lookup(s.Key) == verdictKey }

// Read reports what a key and its value say of the outcome, if anything.
func Read(key, value string) (Statement, bool) {
	s := Statement{Key: key, Value: value}
	switch keys.Lookup(key) {
	case verdictKey, statusKey:
		s.Outcome = Parse(value)
	case resultKey:
		if alone := Outcome(words.Lookup(value)); alone.Bad() {
			s.Outcome = alone
		}
	case successKey:
		if isOneOf(value, "false", "no") {
			s.Outcome = Failed
		}
	case errorKey:
		if isOneOf(value, "true", "yes", "si") {
			s.Outcome = Failed
		}
	}
	return s, s.Outcome != ""
}

func isOneOf(value string, choices ...string) bool {
	for _, choice := range choices {
		if document.Squash(value) == choice {
			return true
		}
	}
	return false
}

// markup is what Markdown, or JSON, puts around a key or a value.
const markup = " \t\r*_`\"'.,|#>-"

// ReadLine reads "Status: failed", also in bold, in a list, with "=" or as a row of a table.
func ReadLine(line string) (Statement, bool) {
	line = strings.TrimLeft(line, markup)
	at := strings.IndexAny(line, ":=|：")
	if at < 0 {
		return Statement{}, false
	}
	value := strings.Trim(strings.TrimLeft(line[at:], ":=|："), markup)
	if value == "" {
		return Statement{}, false
	}
	return Read(strings.Trim(line[:at], markup), value)
}

// A report states its outcome among its first lines or its last ones.
const openingLines, closingLines = 8, 3

// InReport lists the statements in a report's text. Between its opening and its end, "Status:" is
// often about something else, so there only a bad outcome counts, and not in a block of code.
func InReport(text string) (found []Statement) {
	lines := strings.Split(strings.TrimRight(text, " \t\r\n"), "\n")
	fenced, begun := false, false
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		s, stated := ReadLine(line)
		if !stated {
			s, stated = underHeading(line, lines[i+1:])
		}
		if opening := Parse(strings.Trim(line, markup)); !stated && !begun && opening.Bad() { // as in "FAILED: no access"
			s = Statement{Key: statusKey, Value: strings.Trim(line, markup), Outcome: opening}
			stated = true
		}
		begun = begun || strings.TrimSpace(line) != ""
		atEdge := i < openingLines || i >= len(lines)-closingLines
		if stated && (atEdge || s.Outcome.Bad() && !fenced) {
			s.Line = i + 1
			found = append(found, s)
		}
	}
	return found
}

// underHeading reads a bad outcome that stands below its key, as under "## Status".
func underHeading(heading string, rest []string) (Statement, bool) {
	key := strings.Trim(heading, markup+":")
	if keys.Lookup(key) == "" {
		return Statement{}, false
	}
	for _, line := range rest {
		if value := strings.Trim(line, markup); value != "" {
			s, _ := Read(key, value)
			return s, s.Outcome.Bad()
		}
	}
	return Statement{}, false
}

// Decisive picks, of several statements, the first bad one, or else the first unknown one. With neither, the work is done.
func Decisive(statements []Statement) Statement {
	decisive := Statement{Outcome: Done}
	for _, s := range statements {
		if s.Outcome.Bad() {
			return s
		}
		if s.Outcome == Unknown && decisive.Outcome == Done {
			decisive = s
		}
	}
	return decisive
}

package document

import (
	"cmp"
	"fmt"
	"slices"

	"control-mision/internal/base/i18n"
)

// Severity says whether a diagnostic keeps a file from being used.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Code names a kind of diagnostic for programs. Codes never change meaning.
type Code string

// A Diagnostic is a remark on one place in a file, with its remedy.
type Diagnostic struct {
	Path     string    `json:"path"`
	Line     int       `json:"line"`
	Column   int       `json:"column"`
	Severity Severity  `json:"severity"`
	Code     Code      `json:"code"`
	Message  i18n.Text `json:"message"`
	Hint     i18n.Text `json:"hint"`
}

// Text is the form that editors and compilers share. It is safe to print.
func (d Diagnostic) Text() i18n.Text {
	place := fmt.Sprintf("%s:%d:%d", d.Path, d.Line, d.Column)
	if d.Severity == Warning {
		return i18n.Textf("%s: warning: %s", place, d.Message).Rewrite(OneLine)
	}
	return i18n.Textf("%s: error: %s", place, d.Message).Rewrite(OneLine)
}

// String is Text in English.
func (d Diagnostic) String() string { return d.Text().String() }

// A Position is a place in a file. Both numbers start at 1, and columns count characters.
type Position struct{ Line, Column int }

// Top is the position of remarks on a file as a whole.
var Top = Position{1, 1}

// Error makes an error at p.
func (p Position) Error(code Code, message, hint i18n.Text) Diagnostic {
	return Diagnostic{Line: p.Line, Column: p.Column, Severity: Error, Code: code, Message: message, Hint: hint}
}

// Warning makes a warning at p.
func (p Position) Warning(code Code, message, hint i18n.Text) Diagnostic {
	d := p.Error(code, message, hint)
	d.Severity = Warning
	return d
}

// Diagnostics is a list of remarks.
type Diagnostics []Diagnostic

// Failed reports whether any is an error.
func (ds Diagnostics) Failed() bool {
	return slices.ContainsFunc(ds, func(d Diagnostic) bool { return d.Severity == Error })
}

// Errors leaves out the warnings.
func (ds Diagnostics) Errors() Diagnostics {
	return slices.DeleteFunc(slices.Clone(ds), func(d Diagnostic) bool { return d.Severity != Error })
}

// In returns a copy that names the file.
func (ds Diagnostics) In(path string) Diagnostics {
	out := slices.Clone(ds)
	for i := range out {
		out[i].Path = path
	}
	return out
}

// Sort orders the list by file and position.
func (ds Diagnostics) Sort() {
	slices.SortStableFunc(ds, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line, a.Column-b.Column)
	})
}

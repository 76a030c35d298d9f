package mission

import (
	"fmt"
	"strings"

	"control-mision/internal/base/document"
)

// A Refusal says why a command was not carried out, and what to do instead.
type Refusal struct {
	Message, Hint string
	// Lost is set when someone else got there first.
	Lost bool
}

func (r *Refusal) Error() string { return r.Message }

// Refuse makes a refusal.
func Refuse(hint, format string, args ...any) *Refusal {
	return &Refusal{Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (r *Refusal) lost() *Refusal { r.Lost = true; return r }

func refuseWith(d document.Diagnostic) *Refusal { return &Refusal{Message: d.Message, Hint: d.Hint} }

// Clean makes text from a command fit for a file.
func Clean(text string) string { return strings.TrimSpace(document.Printable(text)) }

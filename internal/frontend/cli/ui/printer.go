// Package ui writes to a terminal: styled text, tables, progress and the log. It makes all text safe to print.
package ui

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"control-mision/internal/base/document"
)

// A Style is an ANSI graphic code.
type Style string

// The styles. Alarm is bold red.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
	Alarm   Style = "1;31"
)

// A Span is text in one style. All output for people is spans, and the printer
// cleans each, so users' text has no other way to a terminal.
type Span struct {
	Text  string
	Style Style
}

// Of returns text in this style.
func (s Style) Of(text string) Span { return Span{text, s} }

// A Printer writes in colour to a terminal, and plainly to anything else.
type Printer struct {
	// Raw takes bytes that are safe already, such as JSON. Nothing that is written to it is cleaned.
	Raw              *bufio.Writer
	Terminal, Colour bool
	// Width is the terminal's, or zero.
	Width int
	// Workspace is the way to the workspace from a folder outside it, such as the code's checkout. It is otherwise empty.
	Workspace string
}

// NewPrinter returns a buffered printer, which the caller must flush.
func NewPrinter(w io.Writer) *Printer {
	p := &Printer{Raw: bufio.NewWriterSize(w, 64<<10)}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.Terminal = true
		p.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		p.Width, _, _ = term.GetSize(int(f.Fd())) // with no size, nothing is cut
	}
	return p
}

// Flush writes out the buffer, and returns the first error of any write.
func (p *Printer) Flush() error { return p.Raw.Flush() }

// Print prints a span with no newline. Flush reports any error.
func (p *Printer) Print(s Span) {
	_, _ = p.Raw.WriteString(p.paint(s.Style.Of(document.Printable(s.Text))))
}

func (p *Printer) paint(clean Span) string {
	if p.Colour && clean.Style != Plain && clean.Text != "" {
		return "\x1b[" + string(clean.Style) + "m" + clean.Text + "\x1b[0m"
	}
	return clean.Text
}

// Spans prints spans as one line.
func (p *Printer) Spans(spans ...Span) {
	for _, s := range spans {
		p.Print(s)
	}
	_ = p.Raw.WriteByte('\n')
}

// Line prints a line of plain text.
func (p *Printer) Line(text string) { p.Spans(Plain.Of(text)) }

// Notice prints a line at once. It is for progress, where a failure to write loses nothing.
func (p *Printer) Notice(spans ...Span) {
	p.Spans(spans...)
	_ = p.Flush()
}

// ClearScreen erases a terminal. Flush reports any error.
func (p *Printer) ClearScreen() { _, _ = p.Raw.WriteString("\x1b[H\x1b[2J") }

// Hint prints what to do next, unless the text is empty.
func (p *Printer) Hint(text string) {
	if text != "" {
		p.Spans(Dim.Of("  hint: "), Plain.Of(document.OneLine(text)))
	}
}

// Problem prints an error message and its hint.
func (p *Printer) Problem(message, hint string) {
	p.Spans(Alarm.Of("mision: "), Plain.Of(message))
	p.Hint(hint)
}

// Path writes the path of a workspace's file so that the reader can open it.
func (p *Printer) Path(file string) string {
	if p.Workspace == "" || !filepath.IsLocal(file) {
		return file
	}
	return filepath.Join(p.Workspace, file)
}

// Diagnostics prints each problem as path:line:column, with its hint.
func (p *Printer) Diagnostics(problems document.Diagnostics) {
	for _, d := range problems {
		severity := Yellow
		if d.Severity == document.Error {
			severity = Alarm
		}
		p.Spans(Bold.Of(document.OneLine(fmt.Sprintf("%s:%d:%d:", p.Path(d.Path), d.Line, d.Column))),
			severity.Of(" "+string(d.Severity)+": "), Plain.Of(document.OneLine(d.Message.String())))
		p.Hint(d.Hint.String())
	}
}

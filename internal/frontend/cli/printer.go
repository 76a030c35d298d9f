package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"control-mision/internal/base/document"
	"control-mision/internal/base/parallel"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

// A style is an ANSI graphic code.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
	alarm   style = "1;31"
)

// A span is text in one style. All output for people is spans, and the printer
// cleans each, so users' text has no other way to a terminal.
type span struct {
	text  string
	style style
}

func (s style) of(text string) span { return span{text, s} }

// A printer writes in colour to a terminal, and plainly to anything else.
type printer struct {
	w      *bufio.Writer
	colour bool
	// width is the terminal's, or zero.
	width int
}

func newPrinter(w io.Writer) *printer {
	p := &printer{w: bufio.NewWriterSize(w, 64<<10)}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		p.width, _, _ = term.GetSize(int(f.Fd())) // with no size, nothing is cut
	}
	return p
}

func (p *printer) flush() error { return p.w.Flush() }

// write leaves errors to flush, as the buffer keeps the first.
func (p *printer) write(s span) {
	_, _ = p.w.WriteString(p.paint(s.style.of(document.Printable(s.text))))
}

func (p *printer) paint(clean span) string {
	if p.colour && clean.style != plain && clean.text != "" {
		return "\x1b[" + string(clean.style) + "m" + clean.text + "\x1b[0m"
	}
	return clean.text
}

func (p *printer) spans(spans ...span) {
	for _, s := range spans {
		p.write(s)
	}
	_ = p.w.WriteByte('\n')
}

func (p *printer) line(text string) { p.spans(plain.of(text)) }

func (p *printer) hint(text string) {
	if text != "" {
		p.spans(dim.of("  hint: "), plain.of(document.OneLine(text)))
	}
}

func (p *printer) problem(message, hint string) {
	p.spans(alarm.of("mision: "), plain.of(message))
	p.hint(hint)
}

func (p *printer) diagnostics(problems document.Diagnostics) {
	for _, d := range problems {
		severity := yellow
		if d.Severity == document.Error {
			severity = alarm
		}
		p.spans(bold.of(document.OneLine(fmt.Sprintf("%s:%d:%d:", d.Path, d.Line, d.Column))),
			severity.of(" "+string(d.Severity)+": "), plain.of(document.OneLine(d.Message)))
		p.hint(d.Hint)
	}
}

// A table's last column gives way when the terminal is narrow. A column with nothing in it is left out.
type table struct {
	indent string
	header []string
	rows   [][]span
}

func (t *table) add(cells ...span) { t.rows = append(t.rows, cells) }

// tableOf fills a row for each item, on every core.
func tableOf[T any](header []string, items control.Series[T], fill func(row []span, item T)) *table {
	t, cells := &table{header: header, rows: make([][]span, items.Len)}, make([]span, items.Len*len(header))
	parallel.For(items.Len, func(i int) {
		row := cells[i*len(header):][:len(header)]
		t.rows[i] = row
		items.Peek(i, func(item T) { fill(row, item) })
	})
	return t
}

func (p *printer) table(t *table) {
	if len(t.rows) == 0 {
		return
	}
	columns := len(t.rows[0])
	widths, used := make([]int, columns), make([]int32, columns*len(t.rows))
	parallel.For(len(t.rows), func(n int) {
		for i := range t.rows[n] {
			cell := &t.rows[n][i]
			cell.text = document.OneLine(cell.text)
			used[n*columns+i] = int32(width(cell.text))
		}
	})
	for i, w := range used {
		widths[i%columns] = max(widths[i%columns], int(w))
	}
	if t.header != nil {
		header, used := make([]span, columns), make([]int32, columns)
		for i, title := range t.header {
			if widths[i] > 0 {
				header[i], used[i], widths[i] = dim.of(title), int32(width(title)), max(widths[i], width(title))
			}
		}
		p.row(t.indent, header, used, widths)
	}
	for n, row := range t.rows {
		p.row(t.indent, row, used[n*columns:], widths)
	}
}

// row takes cells that are clean, with the width of each and of its column.
func (p *printer) row(indent string, cells []span, used []int32, widths []int) {
	// The margin is the spaces that are owed before the next text, so that no line ends with any.
	line, at, margin := p.w.AvailableBuffer(), 0, len(indent)
	for i, cell := range cells {
		if i == len(cells)-1 && p.width > 0 {
			cell.text = cut(cell.text, max(p.width-at-margin-1, 20))
		}
		if cell.text != "" {
			for at += margin + int(used[i]); margin > 0; margin-- {
				line = append(line, ' ')
			}
			line = append(line, p.paint(cell)...)
		}
		if widths[i] > 0 {
			margin += max(widths[i]-int(used[i]), 0) + 2
		}
	}
	_, _ = p.w.Write(append(line, '\n'))
}

func width(text string) int {
	n := 0
	for _, r := range text {
		n++
		if r >= 0x300 {
			return uniseg.StringWidth(text)
		}
	}
	return n
}

func cut(text string, limit int) string {
	if width(text) <= limit {
		return text
	}
	used, end := 0, 0
	for g := uniseg.NewGraphemes(text); g.Next() && used+g.Width() < limit; {
		used += g.Width()
		_, end = g.Positions()
	}
	return text[:end] + "…"
}

var (
	stateStyles = map[mission.State]style{
		mission.InProgress: cyan, mission.Blocked: red, mission.Completed: green, mission.Cancelled: dim,
	}
	priorityStyles = map[mission.Priority]style{mission.Critical: alarm, mission.High: yellow, mission.Low: dim}
)

func state(s mission.State) span { return stateStyles[s].of(string(s)) }

func priority(p mission.Priority) span { return priorityStyles[p].of(string(p)) }

// progress is a bar on a terminal, and the numbers alone anywhere else.
func (p *printer) progress(m *mission.Mission) span {
	done, total := m.Progress()
	if total == 0 {
		return span{}
	}
	text := strconv.Itoa(done) + "/" + strconv.Itoa(total)
	if p.colour {
		const cells = 8
		text = strings.Repeat("█", cells*done/total) + strings.Repeat("░", cells-cells*done/total) + " " + text
	}
	return state(m.State).style.of(text)
}

package ui

import (
	"github.com/rivo/uniseg"

	"control-mision/internal/base/document"
	"control-mision/internal/base/parallel"
)

// A Table is rows in aligned columns. Empty columns are left out, and the last is cut to fit the terminal.
type Table struct {
	Indent string
	Header []string
	rows   [][]Span
}

// Add appends a row.
func (t *Table) Add(cells ...Span) { t.rows = append(t.rows, cells) }

// TableOf fills a row for each item, on every core.
func TableOf[T any](header []string, items []T, fill func(row []Span, item T)) *Table {
	t := &Table{Header: header, rows: make([][]Span, len(items))}
	cells := make([]Span, len(items)*len(header))
	parallel.For(len(items), func(i int) {
		row := cells[i*len(header):][:len(header)]
		t.rows[i] = row
		fill(row, items[i])
	})
	return t
}

// Table prints a table, or nothing if it has no rows.
func (p *Printer) Table(t *Table) {
	if len(t.rows) == 0 {
		return
	}
	columns := len(t.rows[0])
	widths, used := make([]int, columns), make([]int32, columns*len(t.rows))
	parallel.For(len(t.rows), func(n int) {
		for i := range t.rows[n] {
			cell := &t.rows[n][i]
			cell.Text = document.OneLine(cell.Text)
			used[n*columns+i] = int32(width(cell.Text))
		}
	})
	for i, w := range used {
		widths[i%columns] = max(widths[i%columns], int(w))
	}
	if t.Header != nil {
		header, used := make([]Span, columns), make([]int32, columns)
		for i, title := range t.Header {
			if widths[i] > 0 {
				header[i] = Dim.Of(title)
				used[i] = int32(width(title))
				widths[i] = max(widths[i], width(title))
			}
		}
		p.row(t.Indent, header, used, widths)
	}
	for n, row := range t.rows {
		p.row(t.Indent, row, used[n*columns:], widths)
	}
}

// row takes cells that are clean, with the width of each and of its column.
func (p *Printer) row(indent string, cells []Span, used []int32, widths []int) {
	// The margin is the spaces that are owed before the next text, so that no line ends with any.
	line, at, margin := p.Raw.AvailableBuffer(), 0, len(indent)
	for i, cell := range cells {
		if i == len(cells)-1 && p.Width > 0 {
			cell.Text = Cut(cell.Text, max(p.Width-at-margin-1, 20))
		}
		if cell.Text != "" {
			for at += margin + int(used[i]); margin > 0; margin-- {
				line = append(line, ' ')
			}
			line = append(line, p.paint(cell)...)
		}
		if widths[i] > 0 {
			margin += max(widths[i]-int(used[i]), 0) + 2
		}
	}
	_, _ = p.Raw.Write(append(line, '\n'))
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

// Cut shortens text to a number of columns, with an ellipsis.
func Cut(text string, limit int) string {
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

// FactTable has a row for each label that has a value.
func FactTable(rows ...[2]string) *Table {
	t := &Table{Indent: "  "}
	for _, row := range rows {
		if row[1] != "" {
			t.Add(Dim.Of(row[0]), Plain.Of(row[1]))
		}
	}
	return t
}

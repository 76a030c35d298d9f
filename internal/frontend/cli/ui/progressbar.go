package ui

import (
	"fmt"
	"strings"
)

// A ProgressBar redraws one line of a terminal, and writes nothing anywhere else.
type ProgressBar struct {
	*Printer
	drawn, percent int
}

// Show redraws the bar if the percentage has changed.
func (b *ProgressBar) Show(done, total int) {
	const cells = 20
	if percent := 100 * done / total; b.Width > 0 && (percent != b.percent || b.drawn == 0) {
		full := cells * done / total
		text := Cut(fmt.Sprintf("%s%s %d/%d missions", strings.Repeat("█", full), strings.Repeat("░", cells-full), done,
			total), b.Width-1)
		b.percent, b.drawn = percent, max(b.drawn, width(text))
		b.draw(text)
	}
}

// Clear erases the bar.
func (b *ProgressBar) Clear() {
	if b.drawn > 0 {
		b.draw(strings.Repeat(" ", b.drawn))
	}
}

func (b *ProgressBar) draw(text string) {
	b.Print(Plain.Of(text))
	_ = b.Raw.WriteByte('\r') // the printer would replace it
	_ = b.Flush()             // a bar that is not shown loses nothing
}

package ui

import (
	"strings"
	"testing"
)

func TestTablesAlignByWidthAndFitTheTerminal(t *testing.T) {
	var out strings.Builder
	p := NewPrinter(&out)
	p.Width = 36
	rows := &Table{Header: []string{"ID", "EMPTY", "NAME"}}
	rows.Add(Plain.Of("日本語"), Span{}, Plain.Of("two\nlines"))
	rows.Add(Plain.Of("ñ"), Span{}, Plain.Of(strings.Repeat("long ", 20)))
	p.Table(rows)
	if want := "ID      NAME\n日本語  two lines\nñ       long long long long long l…\n"; p.Flush() != nil ||
		out.String() != want {
		t.Fatalf("got:\n%s", out.String())
	}
}

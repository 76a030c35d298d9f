package document_test

import (
	"reflect"
	"testing"

	"control-mision/internal/base/document"
)

func TestSections(t *testing.T) {
	const deep, second, last = "### Deep\n> # quoted\n", "Second\n------\n```sh\n# comment\n```\n", "# Last #\nend"
	first := "# First\r\ntext\n\n" + second + deep
	got := document.Sections(document.StripFrontmatter("---\n# comment\nkey: value\n---\nintro\n" + first + last))
	want := []document.Section{
		{Title: "First", Level: 1, Text: first}, {Title: "Second", Level: 2, Text: second + deep},
		{Title: "Deep", Level: 3, Text: deep}, {Title: "Last", Level: 1, Text: last},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}
}

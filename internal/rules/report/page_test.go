package report

import (
	"bytes"
	"html"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"control-mision/internal/dev/testbed"
)

func TestUsersTextStaysText(t *testing.T) {
	for _, text := range []string{
		"<script>alert(1)</script>", "[a](javascript:x) ![b](c)", "a | b \\| c", "# title", "1. one", "- item", "> quote",
		"*a* _b_ `c` ~~d~~ en_progreso", "&lt;", "---", "-->",
	} {
		page := Page{
			Title: "T", Notice: "N",
			Sections: []Section{{
				Title: "S", Paragraphs: []string{text}, List: []string{text}, Header: []string{"H"}, Rows: [][]string{{text}},
			}},
		}
		var rendered bytes.Buffer
		testbed.Must(t,
			goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Convert(page.Markdown(), &rendered))
		direct, err := page.HTML()
		testbed.Must(t, err)
		for _, out := range []string{rendered.String(), string(direct)} {
			for _, tag := range []string{"p", "li", "td"} {
				if want := "<" + tag + ">" + html.EscapeString(text) + "</" + tag + ">"; !strings.Contains(out, want) {
					t.Errorf("no %s in:\n%s", want, out)
				}
			}
		}
	}
}

// Package report writes the pages that mision generates: a mission's final report, an
// agent's profile, and the report for a manager. The same facts always give the same bytes.
package report

import (
	"bytes"
	"fmt"
	"html/template"
	"strings"
	"unicode"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A Page is plain text in sections. Each format escapes it, so users' words are never read as markup.
type Page struct {
	Language i18n.Language
	Title    string
	// Notice says that the page is generated, and by what.
	Notice   string
	Sections []Section
}

// A Section has any of its parts, in this order. With none, it shows Empty.
type Section struct {
	Title, Empty string
	Paragraphs   []string
	List         []string
	Header       []string
	Rows         [][]string
}

// Blank reports whether the section has nothing to show.
func (s Section) Blank() bool { return len(s.Paragraphs)+len(s.List)+len(s.Rows) == 0 }

const generatedMark = "<!-- mision:generated"

// Generated reports whether mision wrote a file, and so may overwrite it. A person keeps a file by deleting its first
// line.
func Generated(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimPrefix(data, []byte("\ufeff")), []byte(generatedMark))
}

// Markdown writes the page for a repository.
func (p Page) Markdown() []byte {
	var out bytes.Buffer
	keep := p.Language.Sprintf("To keep changes made by hand, delete this line.")
	fmt.Fprintf(&out, "%s. %s -->\n# %s\n\n*%s*\n", generatedMark, keep, escape(p.Title), escape(p.Notice))
	line := func(cells []string) {
		for _, cell := range cells {
			out.WriteString("| " + escape(cell) + " ")
		}
		out.WriteString("|\n")
	}
	for _, s := range p.Sections {
		fmt.Fprintf(&out, "\n## %s\n", escape(s.Title))
		if s.Blank() {
			s.Paragraphs = []string{s.Empty}
		}
		for _, text := range s.Paragraphs {
			out.WriteString("\n" + escape(text) + "\n")
		}
		for i, item := range s.List {
			if i == 0 {
				out.WriteString("\n")
			}
			out.WriteString("- " + escape(item) + "\n")
		}
		if len(s.Rows) > 0 {
			out.WriteString("\n")
			line(s.Header)
			out.WriteString(strings.Repeat("|---", len(s.Header)) + "|\n")
		}
		for _, row := range s.Rows {
			line(row)
		}
	}
	return out.Bytes()
}

// escape puts text on one line, and escapes what markdown would read as a tag, link, cell or block. An underscore
// within a word, as in "en_progreso", stays.
func escape(text string) string {
	var out strings.Builder
	runes := []rune(strings.TrimSpace(document.OneLine(text)))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	allDigits := true
	for i, r := range runes {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '&':
			out.WriteString("&amp;")
		case strings.ContainsRune("\\`*[]|~", r), r == '_' && (!inWord(i-1) || !inWord(i+1)),
			i == 0 && strings.ContainsRune("#>-+=", r),
			allDigits && i > 0 && (r == '.' || r == ')') && !inWord(i+1):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
		allDigits = allDigits && unicode.IsDigit(r)
	}
	return out.String()
}

var layout = template.Must(template.New("page").Parse(`<!doctype html>
<html lang="{{.Language}}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="mision">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{{.Title}}</title>
<style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2rem; font-size: 1.15rem }
section { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .4rem 1rem .4rem 0; border-bottom: 1px solid #8884; text-align: left; vertical-align: top }
th, .quiet { opacity: .7; font-weight: 500 }
</style>
<h1>{{.Title}}</h1>
<p class="quiet">{{.Notice}}</p>
{{range .Sections}}<section>
<h2>{{.Title}}</h2>
{{if .Blank}}<p class="quiet">{{.Empty}}</p>
{{end}}{{range .Paragraphs}}<p>{{.}}</p>
{{end}}{{with .List}}<ul>{{range .}}<li>{{.}}</li>{{end}}</ul>
{{end}}{{if .Rows}}<table>
<tr>{{range .Header}}<th>{{.}}</th>{{end}}</tr>
{{range .Rows}}<tr>{{range .}}<td>{{.}}</td>{{end}}</tr>
{{end}}</table>
{{end}}</section>
{{end}}</html>
`))

// HTML writes the page as one file that needs no other.
func (p Page) HTML() ([]byte, error) {
	var out bytes.Buffer
	err := layout.Execute(&out, p)
	return out.Bytes(), err
}

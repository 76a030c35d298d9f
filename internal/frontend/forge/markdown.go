package forge

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// Users' text goes into what the poller writes only through code, block or title. There it cannot become a link, a
// mention, a keyword that closes an issue, or HTML.

// code wraps a text in a code span, on one line.
func code(text string) string {
	text = document.Shorten(text, 400)
	fence := fenceFor(text, "`")
	if strings.Contains(text, "`") || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// maxBlock is how many characters of a text a block shows.
const maxBlock = 3000

// block wraps a text in a fenced block, which keeps its lines.
func block(kind, text string) string {
	runes := []rune(strings.Trim(document.Printable(text), "\n"))
	if len(runes) > maxBlock {
		runes = append(runes[:maxBlock], '…')
	}
	fence := fenceFor(text, "```")
	return fence + kind + "\n" + string(runes) + "\n" + fence
}

func fenceFor(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// title makes a text a title, in which a forge also reads references to people and issues.
func title(text string) string {
	const wordJoiner = "\u2060"
	return reference().ReplaceAllString(document.Shorten(text, 200), "$1"+wordJoiner+"$2")
}

var reference = document.Pattern(`([@#!])([\pL\d])`)

// maxListed keeps a comment readable, and within the server's limit.
const maxListed = 50

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// A page is markdown that is being written, in the workspace's language.
type page struct {
	language i18n.Language
	strings.Builder
}

func (p *poll) newPage() *page { return &page{language: p.view.Config.Language} }

func (p *page) line(id string, args ...any) { p.WriteString(p.language.Sprintf(id, args...) + "\n") }

func (p *page) paragraph(id string, args ...any) {
	p.WriteString(p.language.Sprintf(id, args...) + "\n\n")
}

// quote renders a message as code, since it may hold users' words.
func (p *page) quote(message i18n.Text) string { return code(message.In(p.language)) }

// table starts one, with a heading for each column.
func (p *page) table(headings ...i18n.Text) {
	var cells []string
	for _, heading := range headings {
		cells = append(cells, heading.In(p.language))
	}
	p.row(cells...)
	p.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	p.WriteString("|\n")
}

// endList ends a list or a table, and says how many items it left out.
func (p *page) endList(total int) {
	p.WriteString("\n")
	if total > maxListed {
		p.paragraph("There are %d more.", total-maxListed)
	}
}

// problems lists errors or warnings, each with its place and its remedy.
func (p *page) problems(problems document.Diagnostics) {
	for _, d := range first(problems, maxListed) {
		place := code(fmt.Sprintf("%s:%d:%d", d.Path, d.Line, d.Column))
		p.line("- %s: %s\n  Hint: %s", place, p.quote(d.Message), p.quote(d.Hint))
	}
	p.endList(len(problems))
}

// codeOrBlank is for a table's cell.
func codeOrBlank(text string) string {
	if text == "" {
		return ""
	}
	return code(text)
}

// fileURL is where a file of the workspace is seen, or edited, in the forge.
func (p *poll) fileURL(action, file string) string {
	path := (&url.URL{Path: p.view.Head.Branch + "/" + file}).EscapedPath()
	path = strings.NewReplacer("(", "%28", ")", "%29", "@", "%40").Replace(path)
	return fmt.Sprintf("%s/%s/%s/%s", p.config.Gitea.URL, p.config.Gitea.Repo, action, path)
}

// missionLink is a mission's id, as a link to its file.
func (p *poll) missionLink(id mission.ID) string {
	it := p.view.ByID[id]
	if it == nil {
		return code(string(id))
	}
	return fmt.Sprintf("[%s](%s)", code(string(id)), p.fileURL("src/branch", it.Path))
}

// holderOf is who has a subtask.
func (p *poll) holderOf(sub *mission.Subtask) string {
	name, _ := p.view.Member(cmp.Or(sub.StartedBy, sub.Assignee))
	return name
}

package web

import (
	"bytes"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Past these limits a text is shown as it was typed: some markdown takes quadratic time in its punctuation.
const (
	maxMarkdown = 128 << 10
	maxMarks    = 4000
)

// renderer has no parser of HTML, so a tag stays text.
var renderer = sync.OnceValue(func() goldmark.Markdown {
	isHTML := func(v util.PrioritizedValue) bool {
		return v.Value == parser.NewHTMLBlockParser() || v.Value == parser.NewRawHTMLParser()
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)...),
			parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
			parser.WithASTTransformers(util.Prioritized(sanitizer{}, 1000)),
		)),
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Strikethrough, extension.TaskList, extension.Linkify,
		),
	)
})

func markdown(source string) template.HTML {
	marks := 0
	for _, mark := range "[>*_|" {
		marks += strings.Count(source, string(mark))
	}
	if len(source) <= maxMarkdown && marks <= maxMarks {
		var page bytes.Buffer
		if err := renderer().Convert([]byte(source), &page); err == nil {
			return template.HTML(page.String())
		}
	}
	return template.HTML("<pre>" + template.HTMLEscapeString(source) + "</pre>")
}

// A sanitizer turns images into links, so that a page makes no outside request, and turns into text the links that are
// not to the web or to an email address.
type sanitizer struct{}

func (sanitizer) Transform(doc *ast.Document, reader text.Reader, _ parser.Context) {
	var links []ast.Node
	_ = ast.Walk(doc, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the function returns no error
		if heading, ok := n.(*ast.Heading); ok && entering {
			heading.Level = min(heading.Level+2, 6) // the page uses h1 and h2
		} else if entering && slices.Contains([]ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink}, n.Kind()) {
			links = append(links, n)
		}
		return ast.WalkContinue, nil
	})
	for _, n := range links {
		var to []byte
		switch n := n.(type) {
		case *ast.Link:
			to = n.Destination
		case *ast.Image:
			to = n.Destination
		case *ast.AutoLink:
			if n.AutoLinkType != ast.AutoLinkEmail && !isExternalURL(n.URL(reader.Source())) {
				n.Parent().ReplaceChild(n.Parent(), n, ast.NewString(n.Label(reader.Source())))
			}
			continue
		}
		parent := n.Parent()
		link := ast.NewLink()
		link.Destination = to
		if !n.HasChildren() {
			n.AppendChild(n, ast.NewString(to))
		}
		for n.HasChildren() {
			if isExternalURL(to) {
				link.AppendChild(link, n.FirstChild())
			} else {
				parent.InsertBefore(parent, n, n.FirstChild())
			}
		}
		if isExternalURL(to) {
			parent.InsertBefore(parent, n, link)
		}
		parent.RemoveChild(parent, n)
	}
}

func isExternalURL(to []byte) bool {
	u, err := url.Parse(string(to))
	return err == nil && slices.Contains([]string{"http", "https", "mailto"}, u.Scheme)
}

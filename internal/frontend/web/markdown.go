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
	goldrenderer "github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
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
		goldmark.WithRendererOptions(
			html.WithHardWraps(),
			goldrenderer.WithNodeRenderers(util.Prioritized(sanitizer{}, 1000)),
		),
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Strikethrough, extension.TaskList, extension.Linkify,
		),
	)
})

func markdown(source string) template.HTML { return markdownIn(folder{}, source) }

var folderKey = parser.NewContextKey()

// markdownIn renders a text whose relative links start from a folder.
func markdownIn(in folder, source string) template.HTML {
	marks := 0
	for _, mark := range "[>*_|" {
		marks += strings.Count(source, string(mark))
	}
	if len(source) <= maxMarkdown && marks <= maxMarks {
		var page bytes.Buffer
		context := parser.NewContext()
		context.Set(folderKey, in)
		if err := renderer().Convert([]byte(source), &page, parser.WithContext(context)); err == nil {
			return template.HTML(page.String())
		}
	}
	return template.HTML("<pre>" + template.HTMLEscapeString(source) + "</pre>")
}

// A sanitizer turns images into links, so that a page makes no outside request. A link that is not to the web, to an
// email address or to something that the dashboard shows becomes text, with its address.
type sanitizer struct{}

// An address is the destination of a link that cannot be followed.
type address struct {
	ast.BaseInline
	to []byte
}

var kindAddress = ast.NewNodeKind("Address")

func (*address) Kind() ast.NodeKind { return kindAddress }

func (a *address) Dump(source []byte, level int) { ast.DumpHelper(a, source, level, nil, nil) }

func (sanitizer) RegisterFuncs(r goldrenderer.NodeRendererFuncRegisterer) {
	r.Register(kindAddress, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if a, ok := n.(*address); ok && entering {
			_, err = w.WriteString(" (<code>" + template.HTMLEscapeString(string(a.to)) + "</code>)")
		}
		return ast.WalkContinue, err
	})
}

func (sanitizer) Transform(doc *ast.Document, reader text.Reader, context parser.Context) {
	in, _ := context.Get(folderKey).(folder)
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
		replaceLink(n, to, in)
	}
}

func replaceLink(n ast.Node, to []byte, in folder) {
	parent, labelled := n.Parent(), n.HasChildren()
	if !labelled {
		n.AppendChild(n, ast.NewString(to))
	}
	link := ast.NewLink()
	link.Destination = []byte(in.pageOf(string(util.UnescapePunctuations(to))))
	if isExternalURL(to) {
		link.Destination = to
	}
	followed := len(link.Destination) > 0
	for n.HasChildren() {
		if followed {
			link.AppendChild(link, n.FirstChild())
		} else {
			parent.InsertBefore(parent, n, n.FirstChild())
		}
	}
	if followed {
		parent.InsertBefore(parent, n, link)
	} else if labelled && len(to) > 0 {
		parent.InsertBefore(parent, n, &address{to: to})
	}
	parent.RemoveChild(parent, n)
}

func isExternalURL(to []byte) bool {
	u, err := url.Parse(string(to))
	return err == nil && slices.Contains([]string{"http", "https", "mailto"}, u.Scheme)
}

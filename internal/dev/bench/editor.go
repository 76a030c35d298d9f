package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// A session is a client of "mision lsp", with one file open.
type session struct {
	protocol.UnimplementedClient
	ctx       context.Context
	server    protocol.Server
	file      protocol.TextDocumentIdentifier
	published chan []protocol.Diagnostic
}

func (s *session) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	s.published <- params.Diagnostics
	return nil
}

// open returns once the file's first diagnostics have come.
func (s *session) open(file, text string) {
	s.file.URI = uri.File(file)
	must(s.server.DidOpen(s.ctx, &protocol.DidOpenTextDocumentParams{
		TextDocument: protocol.TextDocumentItem{URI: s.file.URI, LanguageID: "markdown", Text: text},
	}))
	<-s.published
}

// change replaces the text, and returns how many diagnostics it has.
func (s *session) change(text string) int {
	must(s.server.DidChange(s.ctx, &protocol.DidChangeTextDocumentParams{
		TextDocument: protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: s.file},
		ContentChanges: []protocol.TextDocumentContentChangeEvent{
			&protocol.TextDocumentContentChangeWholeDocument{Text: text},
		},
	}))
	return len(<-s.published)
}

// editor times each kind of answer of the language server, from the request to the reply.
func (w *workspace) editor() {
	w.time(w.mision, "list") // it fills the cache
	lsp := w.command(w.mision, "lsp")
	pipe := struct {
		io.Reader
		io.WriteCloser
	}{mustValue(lsp.StdoutPipe()), mustValue(lsp.StdinPipe())}
	started := time.Now()
	must(lsp.Start())
	s := &session{ctx: w.ctx, published: make(chan []protocol.Diagnostic, 1)}
	_, _, s.server = protocol.NewClient(w.ctx, s, jsonrpc2.NewStream(pipe))
	mustValue(s.server.Initialize(w.ctx, &protocol.InitializeParams{}))
	file := w.path(w.shape.file(w.nextUnused()))
	saved := string(mustValue(os.ReadFile(file)))
	s.open(file, saved)
	printRow("`lsp`: from its start to the first diagnostics", ms(time.Since(started)))

	last := id(w.shape.missions - 1)
	valid := strings.Replace(saved, "---\n", "---\ndepende_de: ["+last+"]\n", 1)
	misspelled := strings.Replace(valid, last, last+"x", 1)
	at := protocol.TextDocumentPositionParams{
		TextDocument: s.file, Position: protocol.Position{Line: 1, Character: uint32(len("depende_de: [" + last))},
	}
	s.measure(5*w.runs, "diagnostics after a keystroke", func() bool { return s.change(misspelled) == 1 })
	s.measure(5*w.runs, "a quick fix for a mission's id", func() bool {
		params := &protocol.CodeActionParams{
			TextDocument: s.file,
			Range:        protocol.Range{Start: at.Position, End: at.Position},
		}
		return len(mustValue(s.server.CodeAction(s.ctx, params))) > 0
	})
	s.change(valid)
	s.measure(5*w.runs, "completion of a mission's id", func() bool {
		found := mustValue(s.server.Completion(s.ctx, &protocol.CompletionParams{TextDocumentPositionParams: at}))
		return len(found.(*protocol.CompletionList).Items) == 1
	})
	s.measure(5*w.runs, "hover", func() bool {
		return mustValue(s.server.Hover(s.ctx, &protocol.HoverParams{TextDocumentPositionParams: at})) != nil
	})
	s.measure(5*w.runs, "go to a dependency", func() bool {
		return mustValue(s.server.Definition(s.ctx, &protocol.DefinitionParams{TextDocumentPositionParams: at})) != nil
	})
	config := w.path("control-mision/config.yaml")
	settings := string(mustValue(os.ReadFile(config)))
	s.open(config, settings)
	s.measure(5*w.runs, "diagnostics of the config", func() bool { return s.change(settings+"\ntimezon: UTC\n") == 1 })
	must(pipe.Close())
	must(lsp.Wait())
}

// measure times a request at the pace of a quick typist, so that the server's own reads fall among the requests.
func (s *session) measure(runs int, what string, answers func() bool) {
	times := make([]time.Duration, runs)
	for i := range times {
		time.Sleep(50 * time.Millisecond)
		started := time.Now()
		if !answers() {
			panic("the language server gave a wrong answer: " + what)
		}
		times[i] = time.Since(started)
	}
	median, p95 := quantile(times, 0.5), quantile(times, 0.95)
	printRow("`lsp`: "+what, fmt.Sprintf("median %s, p95 %s", ms(median), ms(p95)), "", "",
		verdict("under 20 ms", p95 < 20*time.Millisecond))
}

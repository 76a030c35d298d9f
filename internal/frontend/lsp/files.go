package lsp

import (
	"context"
	"reflect"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/assist"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
)

// An openFile is a workspace's file that the editor has open. The server keeps nothing of any other.
type openFile struct {
	uri       uri.URI
	workspace *follower
	// path is from the top of the workspace.
	path    string
	text    text
	version int32
	// published are the diagnostics that the editor was last sent.
	published []protocol.Diagnostic
}

// buffer judges the file's text in its workspace.
func (f *openFile) buffer(ctx context.Context) (*assist.Buffer, error) {
	view, err := f.workspace.view(ctx)
	if err != nil {
		return nil, err
	}
	return assist.Open(ctx, view, f.path, string(f.text))
}

func (s *server) DidOpen(ctx context.Context, params *protocol.DidOpenTextDocumentParams) error {
	opened := params.TextDocument
	if !opened.URI.IsFile() {
		return nil
	}
	workspace, path := s.locate(opened.URI.FsPath())
	if workspace == nil {
		return nil
	}
	f := &openFile{uri: opened.URI, workspace: workspace, path: path, version: opened.Version}
	f.text = newText(opened.Text)
	s.files[f.uri] = f
	return s.publish(ctx, f, f.diagnose(ctx))
}

func (s *server) DidChange(ctx context.Context, params *protocol.DidChangeTextDocumentParams) error {
	f := s.files[params.TextDocument.URI]
	if f == nil {
		return nil
	}
	f.version = params.TextDocument.Version
	for _, change := range params.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangeWholeDocument:
			f.text = newText(change.Text)
		case *protocol.TextDocumentContentChangePartial:
			span := f.text.span(change.Range)
			f.text = f.text[:span.Start] + newText(change.Text) + f.text[span.End:]
		}
	}
	return s.publish(ctx, f, f.diagnose(ctx))
}

func (s *server) DidSave(_ context.Context, params *protocol.DidSaveTextDocumentParams) error {
	if f := s.files[params.TextDocument.URI]; f != nil {
		f.workspace.saved.Send()
	}
	return nil
}

func (s *server) DidClose(ctx context.Context, params *protocol.DidCloseTextDocumentParams) error {
	f := s.files[params.TextDocument.URI]
	if f == nil {
		return nil
	}
	delete(s.files, f.uri)
	return s.publish(ctx, f, []protocol.Diagnostic{})
}

// republish sends the diagnostics that have changed because other files of a workspace have.
func (s *server) republish(workspace *follower) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		if f.workspace != workspace || s.session.Err() != nil {
			continue
		}
		last := workspace.last.Load()
		if found := f.diagnoseIn(s.session, last.view, last.err); !reflect.DeepEqual(found, f.published) {
			_ = s.publish(s.session, f, found) // a connection that has failed ends the session
		}
	}
}

func (s *server) publish(ctx context.Context, f *openFile, diagnostics []protocol.Diagnostic) error {
	f.published = diagnostics
	return s.client.PublishDiagnostics(ctx,
		&protocol.PublishDiagnosticsParams{URI: f.uri, Version: protocol.NewOptional(f.version), Diagnostics: diagnostics})
}

func (f *openFile) diagnose(ctx context.Context) []protocol.Diagnostic {
	view, err := f.workspace.view(ctx)
	return f.diagnoseIn(ctx, view, err)
}

// diagnoseIn takes the result of reading the workspace. If the file cannot be judged, its one diagnostic says why.
func (f *openFile) diagnoseIn(ctx context.Context, view *state.View, err error) []protocol.Diagnostic {
	language := i18n.English
	var buffer *assist.Buffer
	if err == nil {
		language = view.Config.Language
		buffer, err = assist.Open(ctx, view, f.path, string(f.text))
	}
	if err != nil {
		_, hint := fault.Explain(err)
		why := language.Sprintf("this file is not being checked: %s\n%s", err, hint)
		unchecked := assist.Problem{Diagnostic: document.Top.Warning("unchecked", "", ""), Text: strings.TrimSpace(why)}
		return []protocol.Diagnostic{f.diagnostic(unchecked)}
	}
	diagnostics := []protocol.Diagnostic{}
	for _, problem := range buffer.Problems() {
		diagnostics = append(diagnostics, f.diagnostic(problem))
	}
	return diagnostics
}

func (f *openFile) diagnostic(problem assist.Problem) protocol.Diagnostic {
	severity := protocol.DiagnosticSeverityWarning
	if problem.Severity == document.Error {
		severity = protocol.DiagnosticSeverityError
	}
	return protocol.Diagnostic{
		Range: f.text.rangeOf(problem.Span), Severity: severity, Code: protocol.String(problem.Code),
		Source: protocol.NewOptional("mision"), Message: protocol.String(problem.Text),
	}
}

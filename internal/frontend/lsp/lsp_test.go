package lsp

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// An editor is a client of a server of its own.
type editor struct {
	protocol.UnimplementedClient
	t      *testing.T
	server protocol.Server
	conn   jsonrpc2.Conn
	// ended has the result of Serve.
	ended chan error

	mu sync.Mutex
	// published has the last diagnostics of each file.
	published map[uri.URI]*protocol.PublishDiagnosticsParams
}

func newEditor(t *testing.T) *editor {
	t.Parallel()
	ours, theirs := net.Pipe()
	e := &editor{t: t, ended: make(chan error, 1), published: map[uri.URI]*protocol.PublishDiagnosticsParams{}}
	var serving sync.WaitGroup
	serving.Go(func() { e.ended <- Serve(t.Context(), "test", theirs, theirs) })
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewStream(ours), jsonrpc2.WithCodec(codec{}))
	e.conn.Go(t.Context(), protocol.ClientHandler(e, jsonrpc2.MethodNotFoundHandler))
	e.server = protocol.ServerDispatcher(e.conn)
	t.Cleanup(func() {
		ours.Close()
		serving.Wait()
	})
	_, err := e.server.Initialize(t.Context(), &protocol.InitializeParams{})
	testbed.Must(t, err)
	return e
}

func (e *editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.published[params.URI] = params
	return nil
}

func (e *editor) open(file, text string) protocol.TextDocumentIdentifier {
	testbed.Must(e.t, e.server.DidOpen(e.t.Context(), &protocol.DidOpenTextDocumentParams{
		TextDocument: protocol.TextDocumentItem{URI: uri.File(file), LanguageID: "markdown", Text: text},
	}))
	return protocol.TextDocumentIdentifier{URI: uri.File(file)}
}

// awaitCodes waits until a file's diagnostics have some codes, with spaces between them.
func (e *editor) awaitCodes(file protocol.TextDocumentIdentifier, want string) {
	e.t.Helper()
	testbed.Eventually(e.t, "the diagnostics: "+want, func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		last := e.published[file.URI]
		var codes []string
		for i := 0; last != nil && i < len(last.Diagnostics); i++ {
			codes = append(codes, string(last.Diagnostics[i].Code.(protocol.String)))
		}
		return last != nil && strings.Join(codes, " ") == want
	})
}

func (e *editor) hover(file protocol.TextDocumentIdentifier, line uint32) *protocol.Hover {
	hover, err := e.server.Hover(e.t.Context(), &protocol.HoverParams{
		TextDocumentPositionParams: protocol.TextDocumentPositionParams{
			TextDocument: file, Position: protocol.Position{Line: line},
		},
	})
	testbed.Must(e.t, err)
	return hover
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	ws, elsewhere := coretest.New(t), testbed.NewDir(t)
	e := newEditor(t)
	for _, file := range []string{
		ws.Path("README.md"), ws.Path("control-mision/proyectos/m/notas.md"), ws.Path("agents/erwin/CONCEPT.md"),
		ws.Path(coretest.File + ".errors.md"), elsewhere.Path("agents/erwin/SKILL.md"), elsewhere.Path("mision.md"),
	} {
		if hover := e.hover(e.open(file, "---\nestado: x\n---\n"), 1); hover != nil {
			t.Errorf("%s has the hover %v", file, hover)
		}
	}
	e.awaitCodes(e.open(ws.Path(coretest.File), "---\nnombre: M\nestado: x\n---\n"), "invalid-value")
	if len(e.published) != 1 {
		t.Errorf("diagnostics were sent for %v", e.published)
	}
}

func TestDiagnosticsFollowOtherFilesAndGoWhenClosed(t *testing.T) {
	ws := coretest.New(t)
	e := newEditor(t)
	file := e.open(ws.Path(coretest.File), "---\nnombre: M\ndepende_de: otra\nflujo: nada\n---\n")
	e.awaitCodes(file, "unknown-dependency unknown-workflow")
	ws.Write("control-mision/proyectos/otra/mision.md", "---\nnombre: Otra\n---\n")
	e.awaitCodes(file, "unknown-workflow")
	testbed.Must(t, e.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: file}))
	e.awaitCodes(file, "")
}

func TestAConfigThatCannotBeUsedIsStillChecked(t *testing.T) {
	ws := coretest.New(t)
	e := newEditor(t)
	ws.Write("control-mision/config.yaml", "format: 99\n")
	e.awaitCodes(e.open(ws.Path(coretest.File), "---\nnombre: M\n---\n"), "unchecked")
	e.awaitCodes(e.open(ws.Path("control-mision/config.yaml"), "format: 1\nretries: x\n"), "invalid-value")
}

func TestARequestSeesEveryEditBeforeIt(t *testing.T) {
	ws := coretest.New(t)
	e := newEditor(t)
	file := e.open(ws.Path(coretest.File), "---\nnombre: 🚀\n---\n")
	for _, letter := range "edcba" {
		after := protocol.Position{Line: 1, Character: 10}
		testbed.Must(t, e.server.DidChange(t.Context(), &protocol.DidChangeTextDocumentParams{
			TextDocument: protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: file},
			ContentChanges: []protocol.TextDocumentContentChangeEvent{
				&protocol.TextDocumentContentChangePartial{Range: protocol.Range{Start: after, End: after}, Text: string(letter)},
			},
		}))
		testbed.Must(t, e.conn.Notify(t.Context(), "$/somethingNew", struct{}{}))
	}
	if got := e.hover(file, 1).Contents.(*protocol.MarkupContent).Value; !strings.Contains(got, "m: 🚀abcde (") {
		t.Errorf("got %q", got)
	}
}

func TestExitFailsWithoutAShutdown(t *testing.T) {
	for name, want := range map[string]error{"with": nil, "without": ErrNoShutdown} {
		t.Run(name, func(t *testing.T) {
			e := newEditor(t)
			if want == nil {
				testbed.Must(t, e.server.Shutdown(t.Context()))
			}
			testbed.Must(t, e.server.Exit(t.Context()))
			if err := <-e.ended; !errors.Is(err, want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestPositionsCountUTF16(t *testing.T) {
	sample := newText("a\r\né🚀x\r")
	for offset, position := range map[int]protocol.Position{
		0: {}, 1: {Character: 1}, 5: {Line: 1, Character: 1}, 9: {Line: 1, Character: 3}, 11: {Line: 2},
	} {
		if sample.position(offset) != position || sample.offset(position) != offset {
			t.Errorf("%d gives %v, and %v gives %d", offset, sample.position(offset), position, sample.offset(position))
		}
	}
	if sample.offset(protocol.Position{Character: 9}) != 1 || sample.offset(protocol.Position{Line: 9}) != len(sample) {
		t.Error("a position past an end is not taken for that end")
	}
}

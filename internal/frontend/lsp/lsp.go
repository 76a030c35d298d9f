// Package lsp is the language server. It translates between the Language Server Protocol and package assist.
package lsp

import (
	"context"
	"errors"
	"io"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// ErrNoShutdown means that the editor said "exit" without "shutdown", for which the protocol asks for a failure.
var ErrNoShutdown = errors.New("the editor ended the session without a shutdown request")

// A server is one editor's session.
type server struct {
	protocol.UnimplementedServer
	version string
	client  protocol.Client
	// session lasts until end is called. Followers run in it.
	session   context.Context
	end       context.CancelCauseFunc
	followers sync.WaitGroup

	// mu is held while a message is handled, and guards the rest.
	mu         sync.Mutex
	files      map[uri.URI]*openFile
	workspaces map[string]*follower
	isShutDown bool
}

// Serve speaks to an editor until it leaves or the context ends. It finds each file's workspace by the file's path, so
// it may be started in any folder.
func Serve(ctx context.Context, version string, in io.Reader, out io.Writer) error {
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(stream{io.NopCloser(in), out}), jsonrpc2.WithCodec(codec{}))
	s := &server{
		version: version, client: protocol.ClientDispatcher(conn),
		files: map[uri.URI]*openFile{}, workspaces: map[string]*follower{},
	}
	s.session, s.end = context.WithCancelCause(ctx)
	defer s.close()
	// protocol.NewServer would handle messages at the same time, so a request might overtake the edit before it.
	conn.Go(s.session, s.handle)
	select {
	case <-conn.Done():
		return conn.Err()
	case <-s.session.Done():
		if err := context.Cause(s.session); errors.Is(err, ErrNoShutdown) {
			return err
		}
		return nil
	}
}

// handle takes one message. The protocol has a server ignore a notification that it does not know, and the
// library would end the session on its error.
func (s *server) handle(ctx context.Context, request *jsonrpc2.Request) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session.Err() != nil || s.isShutDown && request.IsCall() {
		return nil, jsonrpc2.ErrInvalidRequest
	}
	result, err := protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler)(ctx, request)
	if err != nil && !request.IsCall() {
		return nil, nil
	}
	return result, err
}

func (s *server) close() {
	s.mu.Lock()
	s.end(nil)
	s.mu.Unlock()
	s.followers.Wait()
}

func (s *server) Initialize(context.Context, *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "mision", Version: protocol.NewOptional(s.version)},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: protocol.Boolean(true),
			},
			CompletionProvider: &protocol.CompletionOptions{TriggerCharacters: []string{":", "[", ",", "/", "#", "@"}},
			HoverProvider:      protocol.Boolean(true),
			DefinitionProvider: protocol.Boolean(true),
			CodeActionProvider: protocol.Boolean(true),
		},
	}, nil
}

func (s *server) Shutdown(context.Context) error {
	s.isShutDown = true
	return nil
}

func (s *server) Exit(context.Context) error {
	if !s.isShutDown {
		s.end(ErrNoShutdown)
	}
	s.end(nil)
	return nil
}

type stream struct {
	io.ReadCloser
	io.Writer
}

// codec is the library's encoding, which knows the protocol's unions.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

package lsp

import (
	"context"
	"fmt"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"control-mision/internal/core/assist"
)

// bufferOf returns a nil buffer for a file that is not a workspace's, and for one that cannot be judged. The latter's
// diagnostic says why, so a request about it is not an error.
func (s *server) bufferOf(ctx context.Context, id protocol.TextDocumentIdentifier) (*openFile, *assist.Buffer) {
	f := s.files[id.URI]
	if f == nil {
		return nil, nil
	}
	buffer, _ := f.buffer(ctx)
	return f, buffer
}

func (s *server) Completion(ctx context.Context, params *protocol.CompletionParams) (protocol.CompletionResult, error) {
	f, buffer := s.bufferOf(ctx, params.TextDocument)
	if buffer == nil {
		return nil, nil
	}
	found := buffer.Complete(f.text.offset(params.Position))
	kind := protocol.CompletionItemKindValue
	if found.AreKeys {
		kind = protocol.CompletionItemKindProperty
	}
	// The items depend on what has been typed, so the editor must ask again and not filter them itself.
	list := &protocol.CompletionList{IsIncomplete: true, Items: []protocol.CompletionItem{}}
	word := f.text.rangeOf(found.Word)
	for i, item := range found.Items {
		list.Items = append(list.Items, protocol.CompletionItem{
			Label: item.Label, Kind: kind, Detail: protocol.NewOptional(item.Detail),
			SortText: protocol.NewOptional(fmt.Sprintf("%03d", i)),
			TextEdit: &protocol.TextEdit{Range: word, NewText: item.Text},
		})
	}
	return list, nil
}

func (s *server) Hover(ctx context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	f, buffer := s.bufferOf(ctx, params.TextDocument)
	if buffer == nil {
		return nil, nil
	}
	explanation := buffer.Explain(f.text.offset(params.Position))
	if explanation == "" {
		return nil, nil
	}
	// It has people's words, which must not be read as markdown.
	return &protocol.Hover{Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: explanation}}, nil
}

func (s *server) Definition(ctx context.Context, params *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	f, buffer := s.bufferOf(ctx, params.TextDocument)
	if buffer == nil {
		return nil, nil
	}
	definition, found := buffer.Definition(f.text.offset(params.Position))
	if !found {
		return nil, nil
	}
	start := protocol.Position{Line: uint32(definition.Line - 1)}
	location := &protocol.Location{URI: f.uri, Range: protocol.Range{Start: start, End: start}}
	if definition.Path != f.path {
		location.URI = uri.File(buffer.View.Workspace.Abs(definition.Path))
	}
	return location, nil
}

func (s *server) CodeAction(
	ctx context.Context, params *protocol.CodeActionParams,
) ([]protocol.CommandOrCodeAction, error) {
	offered := []protocol.CommandOrCodeAction{}
	f, buffer := s.bufferOf(ctx, params.TextDocument)
	if buffer == nil {
		return offered, nil
	}
	for _, action := range buffer.Actions(f.text.span(params.Range)) {
		edit := protocol.TextEdit{Range: f.text.rangeOf(action.Span), NewText: action.Text}
		offer := &protocol.CodeAction{
			Title: action.Title, Kind: new(protocol.CodeActionKindRefactor),
			Edit: &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{f.uri: {edit}}},
		}
		if action.Fixes != nil {
			offer.Kind = new(protocol.CodeActionKindQuickFix)
			offer.Diagnostics = []protocol.Diagnostic{f.diagnostic(*action.Fixes)}
		}
		if only := params.Context.Only; len(only) == 0 || slices.Contains(only, *offer.Kind) {
			offered = append(offered, offer)
		}
	}
	return offered, nil
}

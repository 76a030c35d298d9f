package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// notForRuns are the tools that take, end or rearrange work. The core refuses that to a running agent.
var notForRuns = []string{"next_task", "complete_task", "plan_mission", "change_state"}

// offers reports whether a tool is listed. One that is not still answers a call, as the core decides who may do what.
func (s *Server) offers(name string) bool {
	if s.Store.InRun() && slices.Contains(notForRuns, name) {
		return false
	}
	return len(s.Tools) == 0 || slices.Contains(s.Tools, name)
}

// listOnlyOffered is the middleware that shortens the list of tools, which a model pays for on every turn.
func (s *Server) listOnlyOffered(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && list != nil {
			list.Tools = slices.DeleteFunc(list.Tools, func(t *sdk.Tool) bool { return !s.offers(t.Name) })
			language := s.Store.Language(ctx)
			for i, tool := range list.Tools {
				list.Tools[i] = respelled(withPlainArrays(tool), language)
			}
		}
		return result, err
	}
}

// withPlainArrays returns a tool whose lists have the type "array", and not ["null", "array"], which Gemini's API
// refuses. A call may still give null.
func withPlainArrays(tool *sdk.Tool) *sdk.Tool {
	schema, _ := json.Marshal(tool.InputSchema) // the SDK made it from a struct
	plain := *tool
	plain.InputSchema = json.RawMessage(bytes.ReplaceAll(schema, []byte(`["null","array"]`), []byte(`"array"`)))
	return &plain
}

// respelled returns a tool whose descriptions name values as a workspace in a language does.
func respelled(tool *sdk.Tool, language i18n.Language) *sdk.Tool {
	schema, _ := json.Marshal(tool.InputSchema) // as above
	spelled := *tool
	spelled.Description = i18n.Terms(tool.Description).In(language)
	spelled.InputSchema = json.RawMessage(i18n.Terms(schema).In(language))
	return &spelled
}

// checkTools refuses a name in Tools that no tool has.
func (s *Server) checkTools() error {
	for _, name := range s.Tools {
		if !slices.Contains(s.known, name) {
			return mission.Refuse(
				i18n.Textf("use some of: %s", strings.Join(s.known, ", ")),
				"there is no tool %s",
				document.Quote(name),
			)
		}
	}
	return nil
}

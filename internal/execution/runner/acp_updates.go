package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/coder/acp-go-sdk"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/runlog"
)

// An acpCall is what the agent has told so far of one call of a tool.
type acpCall struct {
	kind        acp.ToolKind
	name, title string
	input       json.RawMessage
	paths       []string
	running     bool
}

// update follows the agent's progress, and reports whether the update counts as output.
func (c *acpClient) update(u acp.SessionUpdate) (keep bool) {
	switch {
	case u.AgentMessageChunk != nil:
		c.hear(u.AgentMessageChunk)
		return true
	case u.ToolCall != nil:
		call := u.ToolCall
		c.track(acp.ToolCallUpdate{
			ToolCallId: call.ToolCallId, Kind: acp.PatchSet(call.Kind), Name: acp.PatchFromPtr(call.Name),
			Title: acp.PatchSet(call.Title), RawInput: acp.PatchSet(call.RawInput), Status: acp.PatchSet(call.Status),
			Locations: acp.PatchSet(call.Locations), Content: acp.PatchSet(call.Content),
		})
		return true
	case u.ToolCallUpdate != nil:
		call := u.ToolCallUpdate
		c.track(acp.ToolCallUpdate{
			ToolCallId: call.ToolCallId, Kind: call.Kind, Name: call.Name, Title: call.Title, RawInput: call.RawInput,
			Status: call.Status, Locations: call.Locations, Content: call.Content,
		})
	case u.UsageUpdate != nil:
		c.marksRequests, c.sameRequest = true, false
		if cost := u.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" {
			c.Usage.CostUSD = cost.Amount // of the whole session
		}
	case u.AgentThoughtChunk != nil:
		if thought := u.AgentThoughtChunk.Content.Text; thought != nil && geminiRetry().MatchString(thought.Text) {
			c.retry(0, thought.Text)
		}
	case u.SessionInfoUpdate != nil:
		meta, _ := u.SessionInfoUpdate.Meta.Value()
		if failure := typedFailureIn(meta); failure.Title != "" {
			c.retry(0, failure.String())
		}
	case u.Notice != nil:
		c.job.note(runlog.WarningMark, u.Notice.Title)
	}
	return false
}

// hear adds a piece to the agent's answer, which is all that it says after its last call of a tool.
func (c *acpClient) hear(chunk *acp.SessionUpdateAgentMessageChunk) {
	if chunk.Content.Text == nil {
		return
	}
	c.heard()
	if chunk.Meta["reset"] != nil { // gemini starts a broken reply again
		c.Text, c.logged = "", 0
	}
	c.Text += chunk.Content.Text.Text
}

// track merges an update into its call, and notes when the call starts and ends.
func (c *acpClient) track(u acp.ToolCallUpdate) *acpCall {
	call, known := c.calls[u.ToolCallId]
	if !known {
		call = &acpCall{running: true}
		c.calls[u.ToolCallId] = call
		c.startCall()
	}
	title := call.title
	call.merge(u)
	if call.title != title {
		c.job.noteTool(string(call.kind), call.title)
	}
	status, _ := u.Status.Value()
	if call.running && (status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed) {
		call.running = false
		c.used()
	}
	changes := call.kind == acp.ToolKindEdit || call.kind == acp.ToolKindDelete || call.kind == acp.ToolKindMove
	if changes && status == acp.ToolCallStatusCompleted && !c.job.grant().edits() {
		c.stop = &Failure{
			Cause: Failed, Message: i18n.Textf("%s changed a file without asking, in a run that may not", c.job.Partner.Name),
			Hint: "set the agent to ask before it edits, in its own settings or with \"args\" in " + fileOf(c.job.Partner),
		}
	}
	return call
}

func (c *acpClient) startCall() {
	c.heard()
	c.flush()
	c.Text, c.logged = "", 0
	if c.busy == 0 && !c.sameRequest {
		c.turn()
	}
	c.busy++
	c.sameRequest = c.marksRequests
}

func (call *acpCall) merge(u acp.ToolCallUpdate) {
	kind, _ := u.Kind.Value()
	name, _ := u.Name.Value()
	title, _ := u.Title.Value()
	if meta, _ := u.Meta.Value(); meta["gemini-cli"] != nil {
		var about struct {
			MCP struct {
				Server string `json:"server_name"`
				Tool   string `json:"tool_name"`
			}
		}
		if json.Unmarshal(meta["gemini-cli"], &about) == nil && about.MCP.Server != "" {
			name = mcpTool(about.MCP.Server, about.MCP.Tool)
		}
	}
	call.kind = cmp.Or(kind, call.kind)
	call.name = cmp.Or(name, call.name)
	call.title = cmp.Or(title, call.title)
	if input, _ := u.RawInput.Value(); len(input) > 0 {
		call.input = input
	}
	var paths []string
	locations, _ := u.Locations.Value()
	for _, location := range locations {
		paths = append(paths, location.Path)
	}
	contents, _ := u.Content.Value()
	for _, content := range contents {
		if content.Diff != nil {
			paths = append(paths, content.Diff.Path)
		}
	}
	if len(paths) > 0 {
		call.paths = paths
	}
}

// acpAbilities are those of which one allows a kind of tool.
var acpAbilities = map[acp.ToolKind][]ability{
	acp.ToolKindRead: {canRead}, acp.ToolKindSearch: {canSearch, canList}, acp.ToolKindEdit: {canEdit, canWrite},
	acp.ToolKindDelete: {canWrite}, acp.ToolKindMove: {canWrite}, acp.ToolKindExecute: {canShell},
	acp.ToolKindFetch: {canWeb},
}

func (call *acpCall) request() toolRequest {
	var input struct {
		Command      json.RawMessage
		Server, Tool string
	}
	_ = json.Unmarshal(call.input, &input) // a field of another shape is left empty
	r := toolRequest{needs: acpAbilities[call.kind], name: cmp.Or(call.name, call.title), paths: call.paths}
	if call.kind == acp.ToolKindExecute && input.Command == nil && input.Server != "" { // codex's form of an MCP tool
		return toolRequest{name: mcpTool(input.Server, input.Tool)}
	}
	r.command = call.title // an agent that gives no input names the call by its command
	if input.Command != nil {
		r.command, _ = jsonText(input.Command)
	}
	return r
}

// serve answers the agent's requests. Mision offers it no files and no terminal, so it has only permission to ask for.
func (c *acpClient) serve(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var request acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	response := c.answer(request)
	c.mu.Lock()
	conn, beforeAnswer := c.conn, c.agent.beforeAnswer
	c.mu.Unlock()
	if beforeAnswer != nil {
		beforeAnswer(ctx, conn, c.job)
	}
	return response, nil
}

// answer allows a call of a tool once, or refuses it.
func (c *acpClient) answer(request acp.RequestPermissionRequest) acp.RequestPermissionResponse {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.track(request.ToolCall)
	// "Always" is never chosen: the agent might save it in the user's settings.
	answer := acp.PermissionOptionKindAllowOnce
	if c.stop != nil || call.kind != acp.ToolKindThink && !c.job.permits(call.request()) {
		answer, c.refused = acp.PermissionOptionKindRejectOnce, true
		c.job.note(runlog.WarningMark, "refused: "+call.title)
	}
	outcome := acp.NewRequestPermissionOutcomeCancelled()
	at := slices.IndexFunc(request.Options, func(option acp.PermissionOption) bool { return option.Kind == answer })
	if at >= 0 {
		outcome = acp.NewRequestPermissionOutcomeSelected(request.Options[at].OptionId)
	}
	return acp.RequestPermissionResponse{Outcome: outcome}
}

package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/runlog"
)

// A claudeClient follows claude's stream of events, and answers its requests for permission.
type claudeClient struct {
	*session
	prompt string
	// replies are the lines to send, and over is signalled at its result.
	replies chan string
	over    chan struct{}
	// cut is the text of the replies that ended for their length, which the next one continues.
	cut string
	// before is the conversation's usage when the job began. A task in the background may give a second result.
	before Usage
}

// maxPendingReplies is far more requests than claude has open at once.
const maxPendingReplies = 1024

func newClaudeClient(s *session, l *launch) driver {
	c := &claudeClient{
		session: s, prompt: l.stdin, replies: make(chan string, maxPendingReplies), over: make(chan struct{}, 1),
	}
	if l.Conversation != nil {
		c.before = l.Conversation.Totals
	}
	return driver{event: c.event, converse: c.converse}
}

func (c *claudeClient) converse(ctx context.Context, stdin io.Writer) {
	line := `{"type":"user","message":{"role":"user","content":` + encode(c.prompt) + `}}`
	for {
		if _, err := io.WriteString(stdin, line+"\n"); err != nil {
			return // how the process ended says more
		}
		select {
		case line = <-c.replies:
		case <-c.over:
			return
		case <-ctx.Done():
			return
		}
	}
}

type claudeUsage struct {
	Input   int64 `json:"input_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
	Output  int64 `json:"output_tokens"`
}

func (u claudeUsage) input() int64 { return u.Input + u.Read + u.Written }

// claudeModelUsage has the tokens of a whole conversation, by model.
type claudeModelUsage map[string]struct {
	InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64
}

func (models claudeModelUsage) sum(cost float64) Usage {
	all := Usage{CostUSD: cost}
	for _, u := range models {
		all.Add(Usage{
			TokensIn:     u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens,
			TokensCached: u.CacheReadInputTokens, TokensOut: u.OutputTokens,
		})
	}
	return all
}

type claudeMessage struct {
	Model   string
	Usage   claudeUsage
	Content []struct {
		Type, Text, Name string
		Input            json.RawMessage
	}
}

// A claudeEvent has the fields of every type of event.
type claudeEvent struct {
	Type, Subtype, Result, Error string
	Errors                       []string
	IsError                      bool    `json:"is_error"`
	RetryStatus                  int     `json:"error_status"`
	Status                       int     `json:"api_error_status"`
	StopReason                   string  `json:"stop_reason"`
	Cost                         float64 `json:"total_cost_usd"`
	// Parent is set in the events of a subagent.
	Parent     string `json:"parent_tool_use_id"`
	Usage      claudeUsage
	ModelUsage claudeModelUsage
	Message    claudeMessage
	Event      struct {
		Type    string
		Message claudeMessage
		Usage   claudeUsage
		Delta   struct {
			StopReason string `json:"stop_reason"`
		}
	}
	RateLimit struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`
	SessionID string `json:"session_id"`
	RequestID string `json:"request_id"`
	Request   claudeRequest
}

type claudeRequest struct {
	Subtype string
	Tool    string `json:"tool_name"`
	Input   struct {
		Command, Path string
		File          string `json:"file_path"`
		Notebook      string `json:"notebook_path"`
	}
}

func (c *claudeClient) event(line []byte) (keep bool) {
	var e claudeEvent
	_ = json.Unmarshal(line, &e) // a field of another shape is left empty
	if e.Subtype == "init" {
		c.identify(e.SessionID)
	}
	switch {
	case e.Type == "stream_event":
		c.takePiece(&e)
		return false
	case e.Type == "assistant" && e.Message.Model != "<synthetic>":
		c.takeMessage(&e)
	case e.Type == "user":
		for _, part := range e.Message.Content {
			if part.Type == "tool_result" {
				c.used()
			}
		}
	case e.Type == "control_request":
		c.answer(e.RequestID, e.Request)
	case e.Type == "rate_limit_event" && e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0:
		c.resetsAt = time.Unix(e.RateLimit.ResetsAt, 0)
	case e.Subtype == "api_retry" && e.RetryStatus == 0:
		c.retry(0, "connection error")
	case e.Subtype == "api_retry":
		c.retry(e.RetryStatus, fmt.Sprintf("status %d, %s", e.RetryStatus, e.Error))
	case e.Type == "result":
		c.takeResult(&e)
	}
	return true
}

func (c *claudeClient) takePiece(e *claudeEvent) {
	c.heard()
	c.Model = cmp.Or(e.Event.Message.Model, c.Model)
	// These add up to all that is known of a run that is killed.
	start := e.Event.Message.Usage
	c.Usage.Add(Usage{TokensIn: start.input(), TokensCached: start.Read, TokensOut: e.Event.Usage.Output})
	switch {
	case e.Parent != "":
	case e.Event.Type == "message_start":
		c.Text = ""
	case e.Event.Delta.StopReason == "max_tokens":
		c.cut += c.Text
	case e.Event.Delta.StopReason == "tool_use":
		c.cut = ""
	}
}

func (c *claudeClient) takeMessage(e *claudeEvent) {
	c.heard()
	for _, part := range e.Message.Content {
		c.job.note("", part.Text)
		if e.Parent == "" {
			c.Text += part.Text
		}
		if part.Type == "tool_use" {
			c.job.noteTool(part.Name, string(part.Input))
			c.busy++
		}
	}
}

func (c *claudeClient) takeResult(e *claudeEvent) {
	// Only the figures by model count its subagents and its compaction.
	totals := e.ModelUsage.sum(e.Cost)
	all := totals.minus(c.before)
	all.Known = true
	c.job.Conversation.noteTotals(totals)
	all.TokensIn = max(all.TokensIn, e.Usage.input())
	all.TokensOut = max(all.TokensOut, e.Usage.Output)
	all.TokensCached = max(all.TokensCached, e.Usage.Read)
	c.Usage = all
	switch {
	case e.Subtype == "error_max_turns":
		c.failure = fmt.Errorf("%w, %d", ErrTurns, c.job.MaxTurns)
	case e.IsError || e.Subtype != "success":
		c.fail(e.Status, cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
	default:
		c.Text = c.cut + e.Result
		c.endReply(cmp.Or(e.StopReason, "end_turn"))
	}
	select {
	case c.over <- struct{}{}:
	default: // a task in the background gave a second result
	}
}

// answer replies to a request on its control channel.
func (c *claudeClient) answer(id string, request claudeRequest) {
	input := request.Input
	r := toolRequest{name: request.Tool, command: input.Command}
	r.paths = []string{cmp.Or(input.File, input.Notebook, input.Path, ".")}
	for a, tools := range claudeTools {
		if slices.Contains(tools, request.Tool) {
			r.needs = []ability{a}
		}
	}
	response := `"subtype":"success","response":{"behavior":"allow"}`
	switch {
	case request.Subtype != "can_use_tool":
		response = `"subtype":"error","error":"mision answers only requests for permission"`
	case !c.job.permits(r):
		c.job.note(runlog.WarningMark, "refused: "+request.Tool+" "+cmp.Or(input.Command, r.paths[0]))
		response = `"subtype":"success","response":{"behavior":"deny","message":` + encode(c.job.refusal()) + `}`
	}
	select {
	case c.replies <- `{"type":"control_response","response":{"request_id":` + encode(id) + `,` + response + `}}`:
	default:
		c.stop = i18n.Errorf("it does not read the answers to its requests")
	}
}

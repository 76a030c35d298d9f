package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"control-mision/internal/rules/partner"
)

// A message is a turn of the conversation.
type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Calls   []call `json:"tool_calls,omitempty"`
	// A tool's result names its call: by id for OpenAI, and by tool for Ollama.
	CallID string `json:"tool_call_id,omitempty"`
	Tool   string `json:"tool_name,omitempty"`
}

type call struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Function struct {
		Name string `json:"name"`
		// Arguments is an object for Ollama, and for OpenAI a string that holds one.
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	// Extra goes back as it came. Gemini's endpoint refuses a call without it.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// arguments returns the JSON object, or the piece of it that a chunk holds.
func (c call) arguments() string {
	var text string
	if json.Unmarshal(c.Function.Arguments, &text) != nil {
		return string(c.Function.Arguments)
	}
	return text
}

// A reply is put together from a stream's chunks.
type reply struct {
	text  strings.Builder
	calls []call
	// pieces are the calls' arguments, and at maps a stream's index to the call that it continues.
	pieces [][]byte
	at     map[int]int
	// ending is why the model stopped. It is empty if the stream broke off.
	ending, model string
	usage         Usage
}

type delta struct {
	Content string
	Calls   []struct {
		call
		Index *int
	} `json:"tool_calls"`
}

// A chunk is a line of either API's stream.
type chunk struct {
	Error complaint
	Model string

	Choices []struct {
		Delta, Message delta
		Ending         string `json:"finish_reason"`
	}
	Usage *struct {
		In      int64 `json:"prompt_tokens"`
		Out     int64 `json:"completion_tokens"`
		Cost    float64
		Details struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}

	Message delta
	Done    bool
	Ending  string `json:"done_reason"`
	In      int64  `json:"prompt_eval_count"`
	Out     int64  `json:"eval_count"`
}

func (r *reply) add(c chunk) {
	r.model = cmp.Or(c.Model, r.model)
	r.extend(c.Message)
	for _, choice := range c.Choices {
		r.extend(choice.Delta)
		r.extend(choice.Message)
		r.ending = cmp.Or(choice.Ending, r.ending)
	}
	if c.Done {
		r.ending, r.usage = cmp.Or(c.Ending, "stop"), Usage{TokensIn: c.In, TokensOut: c.Out}
	}
	if c.Usage != nil {
		r.usage = Usage{
			TokensIn:     c.Usage.In,
			TokensOut:    c.Usage.Out,
			TokensCached: c.Usage.Details.Cached,
			CostUSD:      c.Usage.Cost,
		}
	}
	r.usage = Usage{
		TokensIn: min(max(r.usage.TokensIn, 0), maxTokens), TokensOut: min(max(r.usage.TokensOut, 0), maxTokens),
		TokensCached: max(min(r.usage.TokensCached, r.usage.TokensIn, maxTokens), 0),
		CostUSD:      max(r.usage.CostUSD, 0), Known: r.usage.TokensIn > 0,
	}
}

func (r *reply) extend(d delta) {
	r.text.WriteString(d.Content)
	for _, piece := range d.Calls {
		i, continues := 0, false
		if piece.Index != nil {
			i, continues = r.at[*piece.Index]
		}
		// Some servers give every call the index 0, and tell them apart by id.
		if !continues || piece.Function.Name != "" && piece.ID != "" && piece.ID != r.calls[i].ID {
			i = len(r.calls)
			r.calls, r.pieces = append(r.calls, piece.call), append(r.pieces, nil)
		}
		if piece.Index != nil {
			r.at[*piece.Index] = i
		}
		r.calls[i].Function.Name = cmp.Or(r.calls[i].Function.Name, piece.Function.Name)
		r.pieces[i] = append(r.pieces[i], piece.arguments()...)
	}
}

type chatRequest struct {
	Model    string     `json:"model"`
	Messages []message  `json:"messages"`
	Tools    []toolSpec `json:"tools,omitempty"`
	Stream   bool       `json:"stream"`

	StreamOptions map[string]bool `json:"stream_options,omitempty"`

	Options  map[string]int `json:"options,omitempty"`
	Truncate *bool          `json:"truncate,omitempty"`
	Shift    *bool          `json:"shift,omitempty"`
}

// chat asks for one reply. It calls heard with the size of each line, and stops if that fails.
func (s server) chat(
	ctx context.Context, messages []message, tools []toolSpec, heard func(size int) error,
) (*reply, error) {
	path, request := "/chat/completions", chatRequest{Model: s.model, Messages: messages, Tools: tools, Stream: true}
	if s.Kind == partner.Ollama {
		// Left to itself, Ollama drops what does not fit a small context, and says nothing.
		path, request.Truncate, request.Shift = "/api/chat", new(false), new(false)
		request.Options = map[string]int{"num_ctx": cmp.Or(s.ContextTokens, partner.OllamaContext)}
	} else {
		request.StreamOptions = map[string]bool{"include_usage": true}
	}
	body, err := s.request(ctx, path, encode(request))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	r := &reply{at: map[int]int{}}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, DefaultMaxOutput)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("data:")))
		if string(line) == "[DONE]" {
			r.ending = cmp.Or(r.ending, "stop")
			break
		}
		var c chunk
		if json.Unmarshal(line, &c) != nil {
			continue // a comment that keeps the connection open says nothing of the model
		}
		if c.Error != "" {
			return r, s.fail(causeOf(0, string(line)), string(c.Error))
		}
		before := r.size()
		r.add(c)
		if err := heard(r.size() - before); err != nil {
			return r, err
		}
	}
	if r.ending == "" {
		return r, s.fail(Offline, fmt.Sprintf("its reply broke off: %v", cmp.Or(lines.Err(), io.ErrUnexpectedEOF)))
	}
	return r, nil
}

func (r *reply) size() int {
	size := r.text.Len() + len(r.calls)
	for _, piece := range r.pieces {
		size += len(piece)
	}
	return size
}

package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/partner"
)

// A message is a turn of the conversation.
type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	reasoning
	Calls []call `json:"tool_calls,omitempty"`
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

// A transcript is what a server is asked to continue.
type transcript struct {
	Messages []message  `json:"messages"`
	Tools    []toolSpec `json:"tools,omitempty"`
	// schema, if set, is a JSON schema that the reply must follow.
	schema json.RawMessage
}

type chatRequest struct {
	Model string `json:"model"`
	transcript
	Stream bool `json:"stream"`

	// These are OpenAI's.
	StreamOptions  map[string]bool `json:"stream_options,omitempty"`
	ResponseFormat *responseFormat `json:"response_format,omitempty"`

	// These are Ollama's.
	Options  map[string]int  `json:"options,omitempty"`
	Truncate *bool           `json:"truncate,omitempty"`
	Shift    *bool           `json:"shift,omitempty"`
	Format   json.RawMessage `json:"format,omitempty"`
}

type responseFormat struct {
	Type   string      `json:"type"`
	Schema namedSchema `json:"json_schema"`
}

type namedSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
}

// chatRequest returns the path and the body that ask this kind of server for a reply.
func (s server) chatRequest(c transcript) (path, body string) {
	request := chatRequest{Model: s.model, transcript: c, Stream: true}
	if s.Kind == partner.Ollama {
		// Left to itself, Ollama drops what does not fit a small context, and says nothing.
		request.Truncate, request.Shift = new(false), new(false)
		request.Options = map[string]int{"num_ctx": cmp.Or(s.ContextTokens, partner.OllamaContext)}
		request.Format = c.schema
		return "/api/chat", encode(request)
	}
	request.StreamOptions = map[string]bool{"include_usage": true}
	if c.schema != nil {
		request.ResponseFormat = &responseFormat{Type: "json_schema", Schema: namedSchema{Name: "answer", Schema: c.schema}}
	}
	return "/chat/completions", encode(request)
}

// chat asks for one reply. After each line of the stream, it calls heard with the size of the reply so far, and stops
// if that fails.
func (s server) chat(ctx context.Context, c transcript, heard func(size int) error) (*reply, error) {
	path, request := s.chatRequest(c)
	body, err := s.request(ctx, path, request)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	r := &reply{callAt: map[int]int{}}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, DefaultMaxOutput)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("data:")))
		if string(line) == "[DONE]" {
			return r, nil
		}
		// Other lines, such as the comments that keep a connection open, only show that the server is alive.
		if bytes.HasPrefix(line, []byte("{")) {
			var next chunk
			if err := json.Unmarshal(line, &next); err != nil {
				// To skip it could take the "not" out of a sentence.
				return r, s.unreadable(line, err)
			}
			if next.Error != "" {
				return r, s.fail(causeOf(0, string(line)), i18n.Raw(string(next.Error)))
			}
			r.add(next)
		}
		if err := heard(r.size); err != nil {
			return r, err
		}
	}
	if r.finishReason == "" {
		return r, s.fail(Offline, i18n.Textf("its reply broke off: %v", cmp.Or(lines.Err(), io.ErrUnexpectedEOF)))
	}
	return r, nil
}

// unreadable is the failure of a chunk that cannot be decoded.
func (s server) unreadable(line []byte, err error) *Failure {
	if !json.Valid(line) {
		return s.fail(Offline, i18n.Textf("its reply broke off in: %s", line))
	}
	return s.fail(Failed, i18n.Textf("a part of its reply cannot be read (%v): %s", err, line))
}

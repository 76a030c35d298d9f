package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// A Request is what a client asked, in the same form for every API.
type Request struct {
	Path, Model string
	// System is the text of all the system messages, and Messages are the rest.
	System   string
	Messages []Message
	// Tools are the names of those on offer.
	Tools []string
	// Context is Ollama's num_ctx.
	Context int
	Header  http.Header
	Body    string

	stream bool
	number int
}

// A Message has the role "user", "assistant" or "tool".
type Message struct{ Role, Text string }

// Turn counts the replies that the conversation already holds.
func (r Request) Turn() (n int) {
	for i, m := range r.Messages {
		if m.Role == "assistant" && (i == 0 || r.Messages[i-1].Role != m.Role) {
			n++
		}
	}
	return n
}

// Prompt is all that the user said.
func (r Request) Prompt() string { return strings.Join(r.texts("user"), "\n") }

// Results are what the tools gave, oldest first.
func (r Request) Results() []string { return r.texts("tool") }

// Offers reports whether a tool is on offer.
func (r Request) Offers(tool string) bool { return slices.Contains(r.Tools, tool) }

func (r Request) texts(role string) (texts []string) {
	for _, m := range r.Messages {
		if m.Role == role {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// A messagePart is a message or a part of one, in any of the APIs.
type messagePart struct {
	Role, Type, Text       string
	Content, Parts, Output messageParts
	FunctionResponse       *struct{ Response json.RawMessage }
}

// messageParts decodes from a list of parts, from one part, or from a string.
type messageParts []messagePart

func (ps *messageParts) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		*ps = messageParts{{}}
		return json.Unmarshal(data, &(*ps)[0].Text)
	case '{':
		*ps = messageParts{{}}
		return json.Unmarshal(data, &(*ps)[0])
	}
	return json.Unmarshal(data, (*[]messagePart)(ps))
}

func (ps messageParts) text() string {
	var texts []string
	for _, p := range ps {
		if p.FunctionResponse != nil {
			p.Text = string(p.FunctionResponse.Response)
		}
		texts = append(texts, p.Text+slices.Concat(p.Content, p.Parts, p.Output).text())
	}
	return strings.Join(texts, "\n")
}

func (p messagePart) role() string {
	switch {
	case strings.HasSuffix(p.Type, "_call_output"),
		slices.ContainsFunc(slices.Concat(p.Content, p.Parts), func(p messagePart) bool {
			return p.Type == "tool_result" || p.FunctionResponse != nil
		}):
		return "tool"
	case p.Role == "model", strings.HasSuffix(p.Type, "_call"):
		return "assistant"
	case p.Role == "developer":
		return "system"
	}
	return p.Role
}

type tool struct {
	Name                        string
	Function                    struct{ Name string }
	FunctionDeclarations, Tools []tool
}

func names(tools []tool) (found []string) {
	for _, t := range tools {
		if name := cmp.Or(t.Name, t.Function.Name); name != "" {
			found = append(found, name)
		}
		found = append(found, names(slices.Concat(t.FunctionDeclarations, t.Tools))...)
	}
	return found
}

func parseRequest(r *http.Request, body []byte) Request {
	var wire struct {
		Model                                   string
		Stream                                  bool
		System, Instructions, SystemInstruction messageParts
		Messages, Input, Contents               messageParts
		Tools                                   []tool
		Options                                 struct {
			Context int `json:"num_ctx"`
		}
	}
	_ = json.Unmarshal(body, &wire) // what it cannot read stays empty, and Body has it
	request := Request{
		Path: r.URL.Path, Model: wire.Model,
		System: slices.Concat(wire.System, wire.Instructions, wire.SystemInstruction).text(),
		Tools:  names(wire.Tools), Context: wire.Options.Context, Header: r.Header, Body: string(body), stream: wire.Stream,
	}
	if _, call, ok := strings.Cut(r.URL.Path, "/models/"); ok {
		request.Model, call, _ = strings.Cut(call, ":")
		request.stream = strings.HasPrefix(call, "stream")
	}
	for _, p := range slices.Concat(wire.Messages, wire.Input, wire.Contents) {
		if m := (Message{p.role(), messageParts{p}.text()}); m.Role == "system" {
			request.System = strings.TrimSpace(request.System + "\n" + m.Text)
		} else {
			request.Messages = append(request.Messages, m)
		}
	}
	return request
}

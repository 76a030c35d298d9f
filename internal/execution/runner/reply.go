package runner

import (
	"cmp"
	"encoding/json"
	"strings"
)

// A chunk is a line of either API's stream.
type chunk struct {
	Error complaint
	Model string

	// These are OpenAI's.
	Choices []struct {
		Delta, Message delta
		FinishReason   string `json:"finish_reason"`
	}
	Usage *struct {
		In      int64 `json:"prompt_tokens"`
		Out     int64 `json:"completion_tokens"`
		Cost    float64
		Details struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
		// CacheHit is DeepSeek's name for Details.Cached.
		CacheHit int64 `json:"prompt_cache_hit_tokens"`
	}

	// These are Ollama's.
	Message    delta
	Done       bool
	DoneReason string `json:"done_reason"`
	In         int64  `json:"prompt_eval_count"`
	Out        int64  `json:"eval_count"`
}

// A delta is the part of a reply that one chunk carries.
type delta struct {
	reasoning
	Content content
	Refusal string
	Calls   []struct {
		call
		Index *int
	} `json:"tool_calls"`
}

// content is a list of parts. Most servers send a string instead, which is read as one part.
type content []contentPart

// A contentPart has text, a refusal, or neither, as a part that holds reasoning does.
type contentPart struct{ Type, Text, Refusal string }

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]contentPart)(c))
}

// reasoning is what a model thought before it replied. Servers differ on its key. Some refuse a conversation that
// lacks it, even when it is empty, and others one that has a key which they do not know. So it goes back as it came.
type reasoning struct {
	ReasoningContent *string `json:"reasoning_content,omitempty"`
	Reasoning        *string `json:"reasoning,omitempty"`
	Thinking         *string `json:"thinking,omitempty"`
}

// extend appends a chunk's reasoning, and returns its size.
func (r *reasoning) extend(more reasoning) (size int) {
	join := func(text, piece *string) *string {
		if piece == nil {
			return text
		}
		size += len(*piece)
		if text == nil {
			return piece
		}
		return new(*text + *piece)
	}
	r.ReasoningContent = join(r.ReasoningContent, more.ReasoningContent)
	r.Reasoning = join(r.Reasoning, more.Reasoning)
	r.Thinking = join(r.Thinking, more.Thinking)
	return size
}

// A reply is put together from a stream's chunks.
type reply struct {
	text, refusal strings.Builder
	reasoning     reasoning
	calls         []call
	// arguments are those of each call, and callAt maps a stream's index to the call that it continues.
	arguments [][]byte
	callAt    map[int]int
	// finishReason is why the model stopped, if the server said.
	finishReason string
	model        string
	usage        Usage
	// size counts the bytes that the model wrote.
	size int
}

func (r *reply) add(c chunk) {
	r.model = cmp.Or(c.Model, r.model)
	r.extend(c.Message)
	for _, choice := range c.Choices {
		r.extend(choice.Delta)
		r.extend(choice.Message)
		r.finishReason = cmp.Or(choice.FinishReason, r.finishReason)
	}
	if c.Done {
		r.finishReason = c.DoneReason
		r.usage = reportedUsage(c.In, 0, c.Out, 0)
	}
	if u := c.Usage; u != nil {
		r.usage = reportedUsage(u.In, max(u.Details.Cached, u.CacheHit), u.Out, u.Cost)
	}
}

// reportedUsage keeps a server's figures within what is possible.
func reportedUsage(in, cached, out int64, cost float64) Usage {
	in = min(max(in, 0), maxTokens)
	return Usage{
		TokensIn: in, TokensCached: min(max(cached, 0), in), TokensOut: min(max(out, 0), maxTokens),
		CostUSD: max(cost, 0), Known: in > 0,
	}
}

func (r *reply) extend(d delta) {
	r.size += r.reasoning.extend(d.reasoning)
	for _, part := range append(d.Content, contentPart{Refusal: d.Refusal}) {
		r.size += len(part.Text) + len(part.Refusal)
		r.refusal.WriteString(part.Refusal)
		if part.Type != "thinking" && part.Type != "reasoning" {
			r.text.WriteString(part.Text)
		}
	}
	for _, piece := range d.Calls {
		i, continues := 0, false
		if piece.Index != nil {
			i, continues = r.callAt[*piece.Index]
		}
		// Some servers give every call the index 0, and tell them apart by id.
		if !continues || piece.Function.Name != "" && piece.ID != "" && piece.ID != r.calls[i].ID {
			i = len(r.calls)
			r.calls = append(r.calls, piece.call)
			r.arguments = append(r.arguments, nil)
		}
		if piece.Index != nil {
			r.callAt[*piece.Index] = i
		}
		text := piece.arguments()
		r.calls[i].Function.Name = cmp.Or(r.calls[i].Function.Name, piece.Function.Name)
		r.arguments[i] = append(r.arguments[i], text...)
		r.size += len(piece.Function.Name) + len(text)
	}
}

// answer is the reply's text, without the reasoning that some servers leave at its start.
func (r *reply) answer() string {
	text := strings.TrimSpace(r.text.String())
	if strings.HasPrefix(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>") // reasoning that never closes has no answer
	}
	return strings.TrimSpace(text)
}

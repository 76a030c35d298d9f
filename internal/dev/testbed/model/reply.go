package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// event sends one server-sent event, named by its type if it has one.
func event(w http.ResponseWriter, data object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := data["type"]; ok {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(data))
}

// halves splits a text, so that a client has to put a stream together.
func halves(text string) []string {
	runes := []rune(text)
	return slices.DeleteFunc([]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}, func(s string) bool {
		return s == ""
	})
}

// stream sends the reply's text in pieces, at its pace.
func (r Reply) stream(w http.ResponseWriter, send func(text string)) {
	pieces := halves(r.Text)
	if r.Pace > 0 {
		pieces = strings.SplitAfter(r.Text, " ")
	}
	for _, text := range pieces {
		send(text)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(r.Pace)
	}
}

func (r Request) id(prefix string, i int) string { return fmt.Sprintf("%s_%d_%d", prefix, r.number, i) }

// ending chooses among an API's words for why a reply ended.
func (r Reply) ending(said, called, cut, refused string) string {
	switch {
	case r.Cut:
		return cut
	case r.Refused:
		return refused
	case len(r.Calls) > 0:
		return called
	}
	return said
}

func writeOllama(w http.ResponseWriter, r Request, reply Reply) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	line := func(data object) { _, _ = io.WriteString(w, encode(data)+"\n") }
	reply.stream(w, func(text string) {
		line(object{"model": r.Model, "message": object{"role": "assistant", "content": text}, "done": false})
	})
	for _, call := range reply.Calls {
		calls := []object{{"function": object{"name": call.Name, "arguments": json.RawMessage(call.Args)}}}
		line(object{
			"model": r.Model, "message": object{"role": "assistant", "content": "", "tool_calls": calls}, "done": false,
		})
	}
	last := object{
		"model": r.Model, "message": object{"role": "assistant", "content": ""}, "done": true,
		"done_reason": reply.ending("stop", "stop", "length", "content_filter"),
	}
	if !reply.NoUsage {
		last["prompt_eval_count"], last["eval_count"] = reply.TokensIn, reply.TokensOut
	}
	if !reply.Broken {
		line(last)
	}
}

func writeChat(w http.ResponseWriter, r Request, reply Reply) {
	chunk := func(choices ...object) object {
		return object{
			"id": r.id("chat", 0), "object": "chat.completion.chunk", "created": 1, "model": r.Model,
			"choices": append([]object{}, choices...),
		}
	}
	delta := func(d object) { event(w, chunk(object{"index": 0, "delta": d})) }
	delta(object{"role": "assistant"})
	reply.stream(w, func(text string) { delta(object{"content": text}) })
	for i, call := range reply.Calls {
		delta(object{
			"tool_calls": []object{{
				"index": i, "id": r.id("call", i), "type": "function", "function": object{"name": call.Name, "arguments": ""},
			}},
		})
		for _, args := range halves(call.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": args}}}})
		}
	}
	if reply.Broken {
		return
	}
	ending := reply.ending("stop", "tool_calls", "length", "content_filter")
	event(w, chunk(object{"index": 0, "delta": object{}, "finish_reason": ending}))
	if last := chunk(); !reply.NoUsage {
		last["usage"] = object{
			"prompt_tokens": reply.TokensIn, "completion_tokens": reply.TokensOut,
			"total_tokens":          reply.TokensIn + reply.TokensOut,
			"prompt_tokens_details": object{"cached_tokens": TokensCached},
		}
		event(w, last)
	}
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

func writeResponse(w http.ResponseWriter, r Request, reply Reply) {
	event(w, object{"type": "response.created", "response": object{"id": r.id("resp", 0)}})
	item := func(item object) { event(w, object{"type": "response.output_item.done", "item": item}) }
	if reply.Text != "" {
		event(w, object{"type": "response.output_item.added", "item": object{
			"type": "message", "id": r.id("msg", 0), "role": "assistant", "content": []object{},
		}})
		reply.stream(w, func(text string) { event(w, object{"type": "response.output_text.delta", "delta": text}) })
		item(object{
			"type": "message", "id": r.id("msg", 0), "role": "assistant",
			"content": []object{{"type": "output_text", "text": reply.Text}},
		})
	}
	for i, call := range reply.Calls {
		data := object{"type": "function_call", "call_id": r.id("call", i), "name": call.Name, "arguments": call.Args}
		if call.Namespace != "" {
			data["namespace"] = call.Namespace
		}
		item(data)
	}
	if reason := reply.ending("", "", "max_output_tokens", "content_filter"); reason != "" {
		event(w, object{"type": "response.incomplete", "response": object{
			"id": r.id("resp", 0), "status": "incomplete", "incomplete_details": object{"reason": reason},
		}})
		return
	}
	event(w, object{"type": "response.completed", "response": object{"id": r.id("resp", 0), "usage": object{
		"input_tokens": reply.TokensIn, "output_tokens": reply.TokensOut, "total_tokens": reply.TokensIn + reply.TokensOut,
		"input_tokens_details": object{"cached_tokens": TokensCached},
	}}})
}

func writeAnthropic(w http.ResponseWriter, r Request, reply Reply) {
	usage := object{
		"input_tokens": reply.TokensIn - TokensCached, "cache_read_input_tokens": TokensCached, "output_tokens": 1,
	}
	event(w, object{"type": "message_start", "message": object{
		"id": r.id("msg", 0), "type": "message", "role": "assistant", "model": r.Model, "content": []object{}, "usage": usage,
	}})
	index := 0
	delta := func(d object) { event(w, object{"type": "content_block_delta", "index": index, "delta": d}) }
	block := func(start object, content func()) {
		event(w, object{"type": "content_block_start", "index": index, "content_block": start})
		content()
		event(w, object{"type": "content_block_stop", "index": index})
		index++
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, func() {
			reply.stream(w, func(text string) { delta(object{"type": "text_delta", "text": text}) })
		})
	}
	for i, call := range reply.Calls {
		block(object{"type": "tool_use", "id": r.id("toolu", i), "name": call.Name, "input": object{}},
			func() { delta(object{"type": "input_json_delta", "partial_json": call.Args}) })
	}
	event(w, object{
		"type":  "message_delta",
		"delta": object{"stop_reason": reply.ending("end_turn", "tool_use", "max_tokens", "refusal")},
		"usage": object{"output_tokens": reply.TokensOut},
	})
	event(w, object{"type": "message_stop"})
}

func writeGemini(w http.ResponseWriter, r Request, reply Reply) {
	parts := []object{}
	if r.stream && reply.Pace > 0 {
		reply.stream(w, func(text string) {
			content := object{"role": "model", "parts": []object{{"text": text}}}
			event(w, object{"candidates": []object{{"index": 0, "content": content}}})
		})
	} else if reply.Text != "" {
		parts = append(parts, object{"text": reply.Text})
	}
	for _, call := range reply.Calls {
		parts = append(parts, object{"functionCall": object{"name": call.Name, "args": json.RawMessage(call.Args)}})
	}
	ending := reply.ending("STOP", "STOP", "MAX_TOKENS", "SAFETY")
	data := object{
		"candidates": []object{{"index": 0, "content": object{"role": "model", "parts": parts}, "finishReason": ending}},
		"usageMetadata": object{
			"promptTokenCount": reply.TokensIn, "cachedContentTokenCount": TokensCached,
			"candidatesTokenCount": reply.TokensOut, "totalTokenCount": reply.TokensIn + reply.TokensOut,
		},
	}
	if r.stream {
		event(w, data)
		return
	}
	_, _ = io.WriteString(w, encode(data))
}

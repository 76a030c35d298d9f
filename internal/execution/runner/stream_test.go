//go:build unix

package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/partner"
)

// serving returns a trial whose server is a handler, for replies that the scripted server does not send.
func serving(t *testing.T, kind partner.Kind, handler http.HandlerFunc) *trial {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newTrial(t, partner.Partner{Kind: kind, URL: server.URL})
}

// streaming answers each request with the next of some streams. requests returns the bodies that it was sent.
func streaming(t *testing.T, kind partner.Kind, streams ...string) (tr *trial, requests func() []string) {
	t.Helper()
	var mu sync.Mutex
	var bodies []string
	tr = serving(t, kind, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.WriteString(w, streams[min(len(bodies), len(streams)-1)])
		bodies = append(bodies, string(body))
	})
	return tr, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return bodies
	}
}

// events is an OpenAI stream of some deltas, which ends for a reason that is given as JSON.
func events(reason string, deltas ...string) (stream string) {
	for _, d := range deltas {
		stream += fmt.Sprintf("data: {\"choices\":[{\"delta\":%s}]}\n\n", d)
	}
	return stream + fmt.Sprintf("data: {\"choices\":[{\"delta\":{},\"finish_reason\":%s}]}\n\ndata: [DONE]\n\n", reason)
}

const (
	approval   = `{"content":"Looks good."}`
	writeCall  = `{"tool_calls":[{"index":0,"id":"a","function":{"name":"write","arguments":"{\"path\":\"a\",\"content\":\"x\"}"}}]}`
	ollamaDone = `{"message":{"content":"Hecho."},"done":true,"done_reason":"stop"}` + "\n"
)

func TestAReplyThatIsNotWholeFails(t *testing.T) {
	for name, c := range map[string]struct {
		kind   partner.Kind
		stream string
		cause  Cause
		words  string
	}{
		"an unknown reason":      {partner.OpenAI, events(`"insufficient_system_resource"`, approval), Failed, "insufficient"},
		"the same, with a call":  {partner.OpenAI, events(`"error"`, writeCall), Failed, `"error"`},
		"no reason":              {partner.OpenAI, events("null", approval), Failed, "does not say that it was whole"},
		"a filter":               {partner.OpenAI, events(`"content_filter"`, approval), Failed, "content filter"},
		"a refusal":              {partner.OpenAI, events(`"stop"`, approval, `{"refusal":"I will not."}`), Failed, "I will not."},
		"a refusal as a part":    {partner.OpenAI, events(`"stop"`, `{"content":[{"refusal":"No."}]}`), Failed, "refused: No."},
		"a chunk of a new shape": {partner.OpenAI, events(`"stop"`, `{"content":7}`, approval), Failed, "cannot be read"},
		"half a chunk":           {partner.OpenAI, "data: {\"choi\n\n" + events(`"stop"`, approval), Offline, "broke off"},
		"only reasoning":         {partner.OpenAI, events(`"stop"`, `{"content":"<think>It is fine"}`), Failed, "empty"},
		"Ollama unloads":         {partner.Ollama, strings.Replace(ollamaDone, "stop", "unload", 1), Failed, "unload"},
		"Ollama gives no reason": {partner.Ollama, strings.Replace(ollamaDone, "stop", "", 1), Offline, "broke off"},
	} {
		t.Run(name, func(t *testing.T) {
			tr, _ := streaming(t, c.kind, c.stream)
			_, _ = tr.fails(c.cause, c.words)
			wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain"), "")
		})
	}
}

func TestContentMayBeAList(t *testing.T) {
	tr, _ := streaming(t, partner.OpenAI, events(`"stop"`,
		`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Mmm."}]},{"type":"text","text":"Do NOT "}]}`,
		`{"content":null}`, `{"content":"merge this"}`))
	wantEqual(t, "the text", tr.succeeds().Text, "Do NOT merge this")
}

func TestReasoningGoesBackAsItCame(t *testing.T) {
	done := events(`"stop"`, approval)
	for _, c := range []struct {
		kind    partner.Kind
		streams []string
		want    string
	}{
		{partner.OpenAI, []string{events(`"tool_calls"`, `{"reasoning_content":"I "}`, `{"reasoning_content":"must."}`,
			`{"reasoning_content":null}`, writeCall), done}, `"reasoning_content":"I must."`},
		{partner.OpenAI, []string{events(`"tool_calls"`, `{"reasoning_content":""}`, writeCall), done},
			`"reasoning_content":""`},
		{partner.OpenAI, []string{events(`"tool_calls"`, `{"reasoning":"So."}`, writeCall), done}, `"reasoning":"So."`},
		{partner.Ollama, []string{`{"message":{"thinking":"So.","tool_calls":[{"function":{"name":"list","arguments":{}}}]},` +
			`"done":true,"done_reason":"stop"}`, ollamaDone}, `"thinking":"So."`},
	} {
		tr, requests := streaming(t, c.kind, c.streams...)
		tr.succeeds()
		wantText(t, requests()[1], `{"role":"assistant","content":"",`+c.want+`,"tool_calls":`)
	}
}

func TestReasoningCountsAsOutput(t *testing.T) {
	tr, _ := streaming(t, partner.OpenAI, events(`"stop"`, `{"reasoning":"`+strings.Repeat("so ", 400)+`"}`, approval))
	tr.MaxOutput = 1000
	_, _ = tr.fails(Limit, "limit on output")
}

func TestCachedInputIsRecordedApart(t *testing.T) {
	for _, cached := range []string{`"prompt_tokens_details":{"cached_tokens":80}`, `"prompt_cache_hit_tokens":80`} {
		tr, _ := streaming(t, partner.OpenAI,
			`data: {"usage":{"prompt_tokens":100,"completion_tokens":5,`+cached+"}}\n\n"+events(`"stop"`, approval))
		wantEqual(t, cached, tr.succeeds().Usage, Usage{TokensIn: 100, TokensCached: 80, TokensOut: 5, Known: true})
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, c := range []struct {
		milliseconds, after string
		want                time.Duration
	}{
		{"1500", "2", 1500 * time.Millisecond},
		{"", "2", 2 * time.Second},
		{"soon", "0.5", 500 * time.Millisecond},
		{"", "Wed, 02 Jan 2030 04:04:05 GMT", time.Hour},
		{"", "Tue, 01 Jan 2030 00:00:00 GMT", 0},
		{"-5", "", 0},
	} {
		header := http.Header{"Retry-After-Ms": {c.milliseconds}, "Retry-After": {c.after}}
		wantEqual(t, fmt.Sprint(header), retryAfter(header, now), c.want)
	}
}

func TestALongWaitIsLeftToTheScheduler(t *testing.T) {
	asked := make(chan struct{}, 3)
	tr := serving(t, partner.OpenAI, func(w http.ResponseWriter, _ *http.Request) {
		asked <- struct{}{}
		w.Header().Set("Retry-After-Ms", "3600000")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	_, _ = tr.fails(Quota)
	wantEqual(t, "the requests", len(asked), 1)
}

// silence is the limit in the tests of a slow server. Each server counts signs of life that span more than it.
const silence = 2 * time.Second

func TestASlowOllamaIsNotSilent(t *testing.T) {
	t.Parallel()
	ollama := func(running string) *trial {
		polls := make(chan struct{}, 100)
		tr := serving(t, partner.Ollama, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.URL.Path == "/api/ps" {
				polls <- struct{}{}
				_, _ = fmt.Fprintf(w, `{"models":[{"name":%q}]}`, running)
				return
			}
			for range 5 { // a poll comes at each quarter of the limit
				select {
				case <-polls:
				case <-r.Context().Done():
					return
				}
			}
			_, _ = io.WriteString(w, ollamaDone)
		})
		tr.Silence = silence
		return tr
	}
	wantEqual(t, "the text", ollama(model.Name+":latest").succeeds().Text, "Hecho.")
	if _, failure := ollama("another").fails(Limit); !errors.Is(failure, process.ErrSilent) {
		t.Errorf("with its model not running, got %v", failure)
	}
}

func TestCommentsInAStreamAreNotSilence(t *testing.T) {
	t.Parallel()
	tr := serving(t, partner.OpenAI, func(w http.ResponseWriter, _ *http.Request) {
		ticks := time.Tick(silence / 20)
		for range 25 {
			_, _ = io.WriteString(w, ": keep-alive\n\n")
			_ = http.NewResponseController(w).Flush()
			<-ticks
		}
		_, _ = io.WriteString(w, events(`"stop"`, approval))
	})
	tr.Silence = silence
	tr.succeeds()
}

func TestAModelThatRepeatsItselfIsToldAndThenStopped(t *testing.T) {
	tr := subjects[0].trial(t, func(r model.Request) model.Reply {
		return model.Use([]string{"list", "absent"}[r.Turn()%2])
	})
	_, _ = tr.fails(Failed, "in a loop")
	results := tr.results()
	wantEqual(t, "the turns", len(results), 2+maxRepeats)
	wantEqual(t, "the first result", results[0], "(No files.)")
	wantEqual(t, "the same again", results[2], "(No files.)"+repeated)

	// The same check after each new edit is progress.
	tr = subjects[0].trial(t, func(r model.Request) model.Reply {
		switch {
		case r.Turn() == 4*maxRepeats:
			return model.Say("Hecho.")
		case r.Turn()%2 == 0:
			return model.Use("write", "path", "a", "content", fmt.Sprint(r.Turn()))
		}
		return model.Use("list")
	})
	tr.succeeds()
}

func TestAnAnswerIsHeldToItsFormat(t *testing.T) {
	format := &Format{Schema: json.RawMessage(`{"type":"array"}`), Check: func(answer string) string {
		if strings.HasPrefix(answer, "[") {
			return ""
		}
		return "Give a list."
	}}
	onServers(t, func(t *testing.T, s subject) {
		run := func(replies ...model.Reply) (Result, []model.Request) {
			tr := s.trial(t, model.Turns(replies...))
			tr.Format = format
			return tr.succeeds(), tr.server.Requests()
		}
		result, requests := run(model.Use("list"), model.Say("Uno y dos."), model.Say("[1, 2]"))
		wantEqual(t, "the text", result.Text, "[1, 2]")
		wantEqual(t, "the input", result.Usage.TokensIn, 3*model.TokensIn)
		wantEqual(t, "a schema beside the tools", strings.Contains(requests[1].Body, `{"type":"array"}`), false)
		wantEqual(t, "tools beside the schema", len(requests[2].Tools), 0)
		wantText(t, requests[2].Body, "Give a list.", map[partner.Kind]string{
			partner.Ollama: `"format":{"type":"array"}`,
			partner.OpenAI: `"response_format":{"type":"json_schema","json_schema":{"name":"answer","schema":{"type":"array"}}}`,
		}[s.kind])

		result, _ = run(model.Say(""), model.Say("[3]")) // Ollama gives nothing for a tool call that it cannot parse
		wantEqual(t, "the text after an empty reply", result.Text, "[3]")

		for _, first := range []string{"[1]", `¿Cuántos? {"outcome":"blocked"}`} {
			_, requests = run(model.Say(first))
			wantEqual(t, "the requests after "+first, len(requests), 1)
		}
		result, _ = run(model.Say("Uno."), model.Reply{Status: http.StatusBadRequest, Text: "response_format is unknown"})
		wantEqual(t, "the text from a server that takes no schema", result.Text, "Uno.")
	})
}

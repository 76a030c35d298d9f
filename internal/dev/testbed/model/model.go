// Package model is a scripted model server for tests. It speaks the APIs of OpenAI (chat and responses), Ollama,
// Anthropic and Gemini, so that one script drives any partner.
package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Name is the model that a server lists unless it is given others.
const Name = "scripted"

// What a reply reports as spent unless it says otherwise. The cached tokens are part of the input.
const (
	TokensIn     = 100
	TokensCached = 30
	TokensOut    = 20
)

// A Call asks for a tool to be run.
type Call struct {
	Name string
	// Args is a JSON object. On OpenAI's APIs it may be any text, as from a model that writes bad JSON.
	Args string
	// Namespace is the tool's group, on OpenAI's responses API.
	Namespace string
}

// Tool makes a call whose arguments are texts, given as name, value, name, value.
func Tool(name string, pairs ...string) Call {
	args := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0]] = pair[1]
	}
	return Call{Name: name, Args: encode(args)}
}

// A Reply is the answer to one request.
type Reply struct {
	Text  string
	Calls []Call
	// Status, if set, makes it an error whose message is Text.
	Status int
	// Body, if set, is the whole of that error, and Header is sent with any reply.
	Body   string
	Header map[string]string
	// Hang sends nothing until the client leaves.
	Hang bool
	// Cut ends it for its length, and Refused for a filter of content.
	Cut, Refused bool
	// Broken drops it half way, and NoUsage leaves the tokens out. Only OpenAI's chat and Ollama know these two.
	Broken, NoUsage bool
	// Pace, if set, streams Text a word at a time, with this long after each.
	Pace time.Duration
	// TokensIn and TokensOut replace the usual figures.
	TokensIn, TokensOut int
}

// Say is a reply that ends the conversation.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls one tool; see Tool.
func Use(name string, pairs ...string) Reply { return Reply{Calls: []Call{Tool(name, pairs...)}} }

// A Script answers a request. It may be called from several goroutines.
type Script func(Request) Reply

// Turns answers each conversation with the replies in order, and repeats the last.
func Turns(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.Turn(), len(replies)-1)] }
}

// A Server listens on loopback until its test ends.
type Server struct {
	// URL is the address for Ollama, Anthropic and Gemini. OpenAI's is URL + "/v1".
	URL string

	http     *httptest.Server
	script   Script
	models   []string
	mu       sync.Mutex
	requests []Request
}

// Start starts a server that lists the given models, or else Name. It answers for any model.
func Start(t testing.TB, script Script, models ...string) *Server {
	t.Helper()
	if len(models) == 0 {
		models = []string{Name}
	}
	s := &Server{script: script, models: models}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	t.Cleanup(s.Close)
	return s
}

// Close takes the server offline.
func (s *Server) Close() {
	_ = s.http.Listener.Close()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Requests returns those that asked for a reply, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

type object = map[string]any

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	var write func(http.ResponseWriter, Request, Reply)
	path := r.URL.Path
	switch {
	case path == "/api/chat":
		write = writeOllama
	case path == "/v1/chat/completions":
		write = writeChat
	case path == "/v1/responses":
		write = writeResponse
	case path == "/v1/messages":
		write = writeAnthropic
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		write = writeGemini
	default:
		s.describe(w, path, parseRequest(r, body).Model)
		return
	}
	request := parseRequest(r, body)
	s.mu.Lock()
	s.requests = append(s.requests, request)
	request.number = len(s.requests)
	s.mu.Unlock()
	reply := s.script(request)
	reply.TokensIn = cmp.Or(reply.TokensIn, TokensIn)
	reply.TokensOut = cmp.Or(reply.TokensOut, TokensOut)
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	switch {
	case reply.Hang:
		<-r.Context().Done()
	case reply.Body != "":
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
	case reply.Status != 0:
		writeError(w, request.Path, reply.Status, reply.Text)
	default:
		write(w, request, reply)
	}
}

// describe answers the questions about models, which spend nothing.
func (s *Server) describe(w http.ResponseWriter, path, model string) {
	switch {
	case path == "/v1/models":
		var list []object
		for _, name := range s.models {
			list = append(list, object{"id": name, "object": "model"})
		}
		_, _ = io.WriteString(w, encode(object{"object": "list", "data": list}))
	case path == "/api/show" && slices.Contains(s.models, model):
		_, _ = io.WriteString(w, encode(object{"capabilities": []string{"completion", "tools"}}))
	case path == "/api/show":
		writeError(w, path, http.StatusNotFound, fmt.Sprintf("model '%s' not found", model))
	default:
		http.Error(w, "404 page not found", http.StatusNotFound)
	}
}

func writeError(w http.ResponseWriter, path string, status int, message string) {
	w.WriteHeader(status)
	if strings.HasPrefix(path, "/api/") {
		_, _ = io.WriteString(w, encode(object{"error": message}))
		return
	}
	kind := map[int]string{
		401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 500: "api_error",
	}[status]
	details := object{"type": cmp.Or(kind, "invalid_request_error"), "message": message}
	if strings.Contains(path, "enerateContent") {
		details["code"] = status
	}
	_, _ = io.WriteString(w, encode(object{"type": "error", "error": details}))
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

//go:build unix

package runner

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/rules/partner"
)

// The test binary also stands in for a command partner and for an MCP server.
func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:], " ") {
	case "agent":
		os.Exit(agent())
	case "mcp":
		serveMCP()
	default:
		os.Exit(testbed.Main(m))
	}
}

// agent is a command partner that gets its replies from the scripted server.
func agent() int {
	prompt, _ := io.ReadAll(os.Stdin)
	result, err := Run(context.Background(), Job{
		Partner: &partner.Partner{Name: "inner", Kind: partner.OpenAI, URL: os.Getenv("SERVER") + "/v1"},
		Model:   os.Getenv("MISION_MODEL"),
		Dir:     ".", Prompt: string(prompt), ReadOnly: os.Getenv("MISION_READ_ONLY") != "", Log: os.Stderr,
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	fmt.Printf("%s\n{\"outcome\":%q,\"tokens_in\":%d,\"tokens_out\":%d,\"tokens_cached\":%d}\n",
		result.Text, result.Outcome, result.Usage.TokensIn, result.Usage.TokensOut, result.Usage.TokensCached)
	return 0
}

// serveMCP has one tool, which tells whose name it runs under.
func serveMCP() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		answer := `"error":{"code":-32601,"message":"no such method"}`
		switch request.Method {
		case "initialize":
			answer = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"mision","version":"1"}}`
		case "tools/list":
			answer = `"result":{"tools":[{"name":"whoami","description":"Tells who calls.","inputSchema":{"type":"object","properties":{}}}]}`
		case "tools/call":
			answer = `"result":{"content":[{"type":"text","text":"called as ` + os.Getenv("MISION_AS") + `"}]}`
		}
		fmt.Printf("{\"jsonrpc\":\"2.0\",\"id\":%s,%s}\n", request.ID, answer)
	}
}

// A trial is a job in a new folder. Its log is shown if the test fails.
type trial struct {
	Job
	t         *testing.T
	dir, home *testbed.Dir
	server    *model.Server
	log       strings.Builder
}

func newTrial(t *testing.T, p partner.Partner) *trial {
	t.Helper()
	p.Name, p.Model = "socio", model.Name
	tr := &trial{t: t, dir: testbed.NewRepo(t)}
	tr.Job = Job{
		Partner: &p, Root: t.TempDir(), Dir: tr.dir.Root, Scratch: t.TempDir(), Log: &tr.log, Timeout: 2 * time.Minute,
		System: "Eres Rocket, y cuidas el código.", Prompt: "Escribe el saludo.", Env: []string{"MISION_AS=rocket"},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the run's log:\n%s", tr.log.String())
		}
	})
	return tr
}

// confine gives the job a sandbox.
func (tr *trial) confine() {
	tr.t.Helper()
	if missing := sandbox.Probe(tr.t.Context()); missing != nil {
		testbed.Unavailable(tr.t, missing.Error())
	}
	tr.Sandbox = &sandbox.Sandbox{Dir: tr.Dir, Private: tr.t.TempDir(), Partner: tr.Partner}
}

func (tr *trial) succeeds() Result {
	tr.t.Helper()
	result, err := Run(tr.t.Context(), tr.Job)
	testbed.Must(tr.t, err)
	return result
}

func (tr *trial) fails(cause Cause, words ...string) (Result, *Failure) {
	tr.t.Helper()
	result, err := Run(tr.t.Context(), tr.Job)
	if result.Outcome != "" {
		tr.t.Errorf("a failure has the outcome %q", result.Outcome)
	}
	return result, wantFailure(tr.t, err, cause, words...)
}

// requests are those about the task.
func (tr *trial) requests() []model.Request {
	return slices.DeleteFunc(tr.server.Requests(), asksForATitle)
}

// asksForATitle tells the requests that some programs make beside the task, with no tools or of another model.
func asksForATitle(r model.Request) bool { return len(r.Tools) == 0 || r.Model != model.Name }

// results are those of the tools, as the model last saw them.
func (tr *trial) results() []string {
	requests := tr.requests()
	return requests[len(requests)-1].Results()
}

func wantFailure(t *testing.T, err error, cause Cause, words ...string) *Failure {
	t.Helper()
	failure, ok := errors.AsType[*Failure](err)
	if !ok || failure.Cause != cause || failure.Hint == "" {
		t.Fatalf("got %#v, want the cause %s with a hint", err, cause)
	}
	wantText(t, failure.Error()+"\n"+failure.Hint, words...)
	return failure
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.2000s", part, text)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

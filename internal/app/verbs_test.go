package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	templates "control-mision"
	"control-mision/internal/app"
	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/live"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/api"
	"control-mision/internal/frontend/cli"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// actor is the person who gives every command.
const actor = "luis"

// text is what every verb that takes a text is given. It is an agent's name, since assign needs one.
const text = "erwin"

// A step is a verb on a mission, or on its subtask "api".
type step struct {
	verb      command.Verb
	onSubtask bool
}

// target is the step's target, in the mission with an id.
func (s step) target(id string) string {
	if s.onSubtask {
		return id + "/api"
	}
	return id
}

// before has the steps that bring a new mission to where a verb applies. Any other verb needs only an approval.
var before = map[step][]step{
	{command.DoApprove, false}: {},
	{command.DoUnblock, false}: {{command.DoApprove, false}, {command.DoBlock, false}},
	{command.DoReopen, false}:  {{command.DoCancel, false}},
	{command.DoUnblock, true}:  {{command.DoApprove, false}, {command.DoBlock, true}},
	{command.DoReopen, true}:   {{command.DoApprove, false}, {command.DoCancel, true}},
	{command.DoFail, true}:     {{command.DoApprove, false}, {command.DoStart, true}},
}

// A frontEnd gives a verb, and fails the test if it is refused.
type frontEnd func(w *workspace, spec command.Spec, target string)

var frontEnds = map[string]frontEnd{"cli": viaCLI, "rest": viaREST, "mcp": viaMCP, "comment": viaComment}

// Each row of the table of verbs must change a mission through each front end as it does through the core.
func TestEveryVerbWorksInEveryFrontEnd(t *testing.T) {
	for _, spec := range command.Specs() {
		verb := step{spec.Verb, spec.OnSubtask}
		t.Run(string(spec.Verb)+" "+verb.target("mission"), func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			unchanged := w.prepare("core", verb)
			w.do(verb, "core")
			want := w.read("core")
			if want == unchanged {
				t.Fatal(`the verb changed nothing: add to "before" the steps that it needs`)
			}
			for name, give := range frontEnds {
				w.prepare(name, verb)
				give(w, spec, verb.target(name))
				if got := w.read(name); got != want {
					t.Errorf("%s left:\n%s\nand the core left:\n%s", name, got, want)
				}
			}
		})
	}
}

// A workspace is connected to a forge, and trusts it.
type workspace struct {
	t    *testing.T
	dir  *testbed.Dir
	core *state.Store
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	dir := testbed.NewDir(t)
	_, err := setup.Init(t.Context(), setup.Setup{Dir: dir.Root, Templates: templates.Files})
	testbed.Must(t, err)
	dir.Git("remote", "add", "origin", testbed.NewRepo(t, "--bare").Root)
	dir.Write("control-mision/config.yaml",
		"format: 1\nremote: origin\ngitea: {url: \"http://127.0.0.1\", repo: team/missions}\n")
	dir.Commit("Connect to the forge")
	core, err := state.Open(dir.Root)
	testbed.Must(t, err)
	t.Cleanup(core.Close)
	view, err := core.Read(t.Context())
	testbed.Must(t, err)
	testbed.Must(t, txn.Trust(t.Context(), core, state.Caller{}, view.Untrusted()))
	return &workspace{t, dir, core}
}

func missionFile(id string) string { return "control-mision/proyectos/" + id + "/mision.md" }

// prepare makes a mission to which a verb applies, and returns what read does.
func (w *workspace) prepare(id string, verb step) string {
	w.dir.Write(missionFile(id), fmt.Sprintf(`---
nombre: Login
subtareas:
  - {id: api, nombre: API, asignada_a: %s, destructiva: %t}
  - {id: web, nombre: Web, asignada_a: rocket}
---
`, actor, verb.verb == command.DoConfirm))
	steps, listed := before[verb]
	if !listed {
		steps = []step{{command.DoApprove, false}}
	}
	for _, s := range steps {
		w.do(s, id)
	}
	return w.read(id)
}

func (w *workspace) do(s step, id string) {
	_, err := command.Do(w.t.Context(), w.core,
		command.Request{Verb: s.verb, Caller: state.As(actor), Target: s.target(id), Text: text})
	testbed.Must(w.t, err)
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.+Z-]+`)

// read returns a mission's file, without its id and its times.
func (w *workspace) read(id string) string {
	file := strings.ReplaceAll(w.dir.Read(missionFile(id)), "id: "+id, "id: ID")
	return timestamp.ReplaceAllString(file, "TIME")
}

func viaCLI(w *workspace, spec command.Spec, target string) {
	args := []string{"-C", w.dir.Root, "--as", actor}
	if spec.OnSubtask {
		args = append(args, "task")
	}
	args = append(args, string(spec.Verb), target)
	if spec.Text.Argument {
		args = append(args, text)
	} else if spec.Text.Name != "" {
		args = append(args, "--"+spec.Text.Name, text)
	}
	var output strings.Builder
	program := app.New(nil)
	program.Stdout, program.Stderr = &output, &output
	code := program.Run(w.t.Context(), args)
	if code != 0 {
		w.t.Errorf("%s: exit %d: %s", args, code, &output)
	}
}

func viaREST(w *workspace, spec command.Spec, target string) {
	view, err := live.Follow(w.core)
	testbed.Must(w.t, err)
	defer view.Stop()
	mux := http.NewServeMux()
	(&api.API{Live: view, As: actor}).Mount(mux)
	path := fmt.Sprintf("%s/missions/%s/%s", api.Prefix, strings.Replace(target, "/", "/subtasks/", 1), spec.Verb)
	body := "{}"
	if spec.Text.Name != "" {
		body = fmt.Sprintf("{%q: %q}", spec.Text.Name, text)
	}
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequestWithContext(w.t.Context(), http.MethodPost, path, strings.NewReader(body)))
	if response.Code != http.StatusOK {
		w.t.Errorf("POST %s: %d %s", path, response.Code, response.Body)
	}
}

func viaMCP(w *workspace, spec command.Spec, target string) {
	ctx := w.t.Context()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error)
	go func() {
		served <- app.New(nil).Wiring.ServeMCP(ctx, w.core, cli.MCPOptions{Actor: actor}, serverIn, serverOut)
	}()
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil)
	session, err := client.Connect(ctx, &sdk.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	testbed.Must(w.t, err)
	arguments := fmt.Sprintf(`{"action": %q, "target": %q, "text": %q}`, spec.Verb, target, text)
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "change_state", Arguments: json.RawMessage(arguments)})
	testbed.Must(w.t, err)
	if result.IsError {
		w.t.Errorf("change_state %s: %v", arguments, result.Content[0])
	}
	testbed.Must(w.t, session.Close())
	testbed.Must(w.t, <-served)
}

// A thread is a forge in memory with one comment, by someone with write access. A call that is not expected panics.
type thread struct {
	forge.Client
	comment *forge.Comment
	answer  string
}

func (t *thread) Changes(time.Time) (*forge.Changes, error) {
	return &forge.Changes{Comments: []*forge.Comment{t.comment}, NoIssues: true}, nil
}

func (*thread) CanWrite(forge.User) (bool, error)    { return true, nil }
func (*thread) Branches() ([]forge.Branch, error)    { return nil, nil }
func (*thread) SetStatus(string, forge.Status) error { return nil }

func (t *thread) CreateComment(number int64, body string) (*forge.Comment, error) {
	t.answer = body
	return &forge.Comment{ID: 2, Thread: number, Body: body}, nil
}

func viaComment(w *workspace, spec command.Spec, target string) {
	client := &thread{comment: &forge.Comment{
		ID: 1, Thread: 1, Author: forge.User{ID: 1, Name: actor},
		Body: fmt.Sprintf("/mision %s %s %s", spec.Verb, target, text),
		// It is later than the mission's commits, so that none of them overrules it.
		CreatedAt: time.Now().Add(time.Hour),
	}}
	connect := func(context.Context, string, config.Slug) (forge.Client, error) { return client, nil }
	commits, err := forge.NewPoller(w.core, connect).Poll(w.t.Context(), func() error {
		_, err := control.Sync(w.t.Context(), w.core, control.SyncOptions{})
		return err
	})
	testbed.Must(w.t, err)
	if len(commits) == 0 || !strings.Contains(client.answer, commits[0].Subject()) {
		w.t.Errorf("%s: the answer is %q", client.comment.Body, client.answer)
	}
}

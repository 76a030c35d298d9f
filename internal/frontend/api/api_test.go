package api_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	templates "control-mision"
	"control-mision/internal/core/live"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/api"
	"control-mision/internal/service/httpserver"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const token = "the-token"

// A client calls the API of a new workspace.
type client struct {
	t   *testing.T
	dir *testbed.Dir
	// server has a client of its own. Closing any server closes the connections of the default one.
	server *httptest.Server
}

func newClient(t *testing.T) client {
	t.Helper()
	t.Parallel()
	dir := testbed.NewDir(t)
	_, err := setup.Init(t.Context(), setup.Setup{Dir: dir.Root, Templates: templates.Files})
	testbed.Must(t, err)
	core, err := state.Open(dir.Root)
	testbed.Must(t, err)
	t.Cleanup(core.Close)
	live, err := live.Follow(core)
	testbed.Must(t, err)
	t.Cleanup(live.Stop)
	mux := http.NewServeMux()
	(&api.API{Live: live}).Mount(mux)
	server := httptest.NewServer(
		new(httpserver.Server).Gate(httpserver.NewKeyring(token, t.TempDir(), t.TempDir()), nil).Guard(mux),
	)
	t.Cleanup(server.Close)
	return client{t, dir, server}
}

// open sends a request such as "GET /api/v1/status". Headers are names and values in turn.
func (c client) open(request, body string, headers ...string) *http.Response {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.server.URL+path, strings.NewReader(body))
	testbed.Must(c.t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := c.server.Client().Do(r)
	testbed.Must(c.t, err)
	return response
}

// call sends a request whose response must have a status.
func (c client) call(status int, request, body string, headers ...string) (string, http.Header) {
	c.t.Helper()
	response := c.open(request, body, headers...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testbed.Must(c.t, err)
	if response.StatusCode != status {
		c.t.Fatalf("%s: got %d, want %d: %s", request, response.StatusCode, status, data)
	}
	return string(data), response.Header
}

// create makes an approved mission with the subtasks "uno" and "dos", and returns its path in the API.
func (c client) create(name string) string {
	c.t.Helper()
	_, header := c.call(201, "POST /api/v1/missions",
		`{"nombre": "`+name+`", "body": "- [ ] Uno\n- [ ] Dos", "approve": true}`)
	return header.Get("Location")
}

// pages follows the Link headers of a list, and returns the ids on each page.
func (c client) pages(path string) (pages [][]string) {
	c.t.Helper()
	for path != "" {
		body, header := c.call(200, "GET "+path, "")
		var items []struct{ ID string }
		testbed.Must(c.t, json.Unmarshal([]byte(body), &items))
		var ids []string
		for _, item := range items {
			ids = append(ids, item.ID)
		}
		pages = append(pages, ids)
		path, _, _ = strings.Cut(strings.TrimPrefix(header.Get("Link"), "<"), ">")
	}
	return pages
}

func TestAWriteIsACommitByItsActor(t *testing.T) {
	c := newClient(t)
	task := c.create("Login") + "/subtasks/uno"
	c.call(200, "POST "+task+"/start", "{}", "Mision-As", "rocket")
	_, header := c.call(200, "POST "+task+"/done", `{"result": "It works"}`, "Mision-As", "rocket")
	if got, want := header.Get("Mision-Commit"), c.dir.Git("rev-parse", "HEAD"); got != want {
		t.Errorf("the header names the commit %q, want %q", got, want)
	}
	if log := c.dir.Git("log", "--grep=Actor: rocket", "--format=%s"); strings.Count(log, "uno") != 2 {
		t.Errorf("rocket's commits are:\n%s", log)
	}
	body, _ := c.call(200, "GET "+task, "")
	if !strings.Contains(body, `"estado":"completada"`) || !strings.Contains(body, "It works") {
		t.Errorf("the subtask is %s", body)
	}
}

func TestErrorsAreProblemDocuments(t *testing.T) {
	c := newClient(t)
	mission := c.create("Login")
	for request, status := range map[string]int{
		"GET /api/v1/nothing":                       404,
		"GET /api/v1/missions/nothing":              404,
		"GET /api/v1/agents/nobody":                 404,
		"DELETE " + mission:                         405,
		"GET /api/v1/missions?colour=red":           422,
		"GET /api/v1/missions?cursor=x":             422,
		"GET /api/v1/messages?cursor=x":             422,
		"POST " + mission + "/subtasks/uno/done":    422,
		"POST " + mission + "/subtasks/nada/cancel": 422,
	} {
		body, header := c.call(status, request, "")
		if header.Get("Content-Type") != "application/problem+json" || !strings.Contains(body, `"detail"`) {
			t.Errorf("%s: got %s: %s", request, header.Get("Content-Type"), body)
		}
	}
}

func TestETagsGuardReadsAndWrites(t *testing.T) {
	c := newClient(t)
	mission := c.create("Login")
	_, header := c.call(200, "GET "+mission, "")
	tag := header.Get("ETag")
	c.call(304, "GET "+mission, "", "If-None-Match", "W/"+tag)
	c.call(200, "PATCH "+mission, `{"prioridad": "alta"}`, "If-Match", tag)
	c.call(412, "PATCH "+mission, `{"prioridad": "baja"}`, "If-Match", tag)
}

func TestARequestWithAKeyActsOnce(t *testing.T) {
	c := newClient(t)
	const request, body = "POST /api/v1/missions", `{"nombre": "Login"}`
	c.call(201, request, body, "Idempotency-Key", "a-secret-key")
	head := c.dir.Git("rev-parse", "HEAD")
	_, header := c.call(201, request, body, "Idempotency-Key", "a-secret-key")
	if header.Get("Idempotent-Replayed") != "true" || c.dir.Git("rev-parse", "HEAD") != head {
		t.Error("the request acted twice")
	}
	if strings.Contains(c.dir.Git("log"), "a-secret-key") {
		t.Error("the key was committed")
	}
}

func TestListsComeInPages(t *testing.T) {
	c := newClient(t)
	for _, name := range []string{"Uno", "Dos", "Tres"} {
		c.call(201, "POST /api/v1/missions", `{"nombre": "`+name+`"}`)
		c.call(201, "POST /api/v1/messages", `{"para": "rocket", "body": "`+name+`"}`)
	}
	for _, path := range []string{"/api/v1/missions?limit=", "/api/v1/messages?to=rocket&limit="} {
		whole, paged := c.pages(path+"100"), c.pages(path+"2")
		if len(whole) != 1 || len(whole[0]) != 3 || len(paged) != 2 || !slices.Equal(slices.Concat(paged...), whole[0]) {
			t.Errorf("%s: got %v at once, and %v in pages", path, whole, paged)
		}
	}
}

func TestEventsStartAfterACommit(t *testing.T) {
	c := newClient(t)
	before := c.dir.Git("rev-parse", "HEAD")
	c.call(201, "POST /api/v1/missions", `{"nombre": "Login"}`)
	head := c.dir.Git("rev-parse", "HEAD")
	for lastID, want := range map[string][]string{before: {"head", "log", "head"}, "unknown": {"reset"}} {
		response := c.open("GET /api/v1/events", "", "Last-Event-ID", lastID)
		var names []string
		for lines := bufio.NewScanner(response.Body); lines.Scan() && lines.Text() != `data: {"commit":"`+head+`"}`; {
			if name, ok := strings.CutPrefix(lines.Text(), "event: "); ok {
				names = append(names, name)
			}
		}
		response.Body.Close()
		if !slices.Equal(slices.Compact(names), want) {
			t.Errorf("after %s: got %v, want %v", lastID, names, want)
		}
	}
}

func TestPrometheusGetsTheWorkspacesFigures(t *testing.T) {
	c := newClient(t)
	c.create("Login")
	body, _ := c.call(200, "GET /metrics", "")
	for _, want := range []string{
		"mision_workspace_readable 1", `mision_missions{state="en_progreso"} 1`, `mision_alerts{kind="blocked"} 0`,
		`mision_api_request_duration_seconds_count{code="201",method="post"} 1`,
	} {
		if !strings.Contains(body, want) {
			t.Errorf("there is no %s", want)
		}
	}
}

//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/store/history"
)

// A client calls a daemon's API. Any goroutine may use it.
type client struct {
	t          testing.TB
	url, token string
}

func newClient(ws e2e.Workspace, d e2e.Daemon) client {
	return client{ws.T, d.URL, ws.Run("mision", "token")}
}

type response struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// open sends a request, and returns the response unread. The line is "METHOD PATH", and headers are pairs of a name and
// a value.
func (c client) open(line, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "/") {
		path = "/api/v1/" + path
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(
		append([]string{"Authorization", "Bearer " + c.token, "Content-Type", "application/json"}, headers...), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return httpClient.Do(request)
}

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

func (c client) call(line, body string, headers ...string) response {
	answer, err := c.open(line, body, headers...)
	if err != nil {
		return response{t: c.t, body: err.Error()}
	}
	defer answer.Body.Close()
	data, _ := io.ReadAll(answer.Body) // what is cut short fails the check of the body
	return response{c.t, answer.StatusCode, answer.Header, string(data)}
}

func (r response) want(status int, parts ...string) response {
	r.t.Helper()
	if r.status != status || slices.ContainsFunc(parts, func(part string) bool {
		return !strings.Contains(r.body, part)
	}) {
		r.t.Fatalf("got %d, want %d with %q:\n%.3000s", r.status, status, parts, r.body)
	}
	return r
}

func (r response) problem(status int, parts ...string) {
	r.t.Helper()
	if kind := r.want(status, parts...).header.Get("Content-Type"); kind != "application/problem+json" {
		r.t.Fatalf("the error is %s", kind)
	}
}

func bodyOf[T any](r response) (value T) {
	r.t.Helper()
	testbed.Must(r.t, json.Unmarshal([]byte(r.body), &value))
	return value
}

func servedWorkspace(t *testing.T) (e2e.Workspace, e2e.Daemon, client) {
	t.Helper()
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	ws.Write(e2e.MissionFile("uno"), "---\nnombre: Canción\nestado: en_progreso\n---\nSu texto.\n")
	d := ws.Serve()
	return ws, d, newClient(ws, d)
}

func TestEveryOperationIsDocumentedAndGuarded(t *testing.T) {
	ws, d, c := servedWorkspace(t)
	document := bodyOf[struct {
		OpenAPI string
		Paths   map[string]map[string]json.RawMessage
	}](c.call("GET openapi.json", "").want(200, `"diagnostics"`, `"Idempotency-Key"`))
	manual, err := os.ReadFile("../../docs/api.md")
	testbed.Must(t, err)
	if document.OpenAPI != "3.1.0" || len(document.Paths) < 25 {
		t.Fatalf("got OpenAPI %q, with %d paths", document.OpenAPI, len(document.Paths))
	}
	for path, operations := range document.Paths {
		if last := path[strings.LastIndex(path, "/")+1:]; !strings.Contains(string(manual), last) {
			t.Errorf("docs/api.md lacks %s", path)
		}
		for method := range operations {
			line := strings.ToUpper(method) + " " + strings.NewReplacer("{id}", "uno", "{subtask}", "idea", "{name}",
				"erwin").Replace(path[1:])
			c.call(line, "", "Authorization", "").problem(401)
			if path == "/missions/{id}/diff" { // it has no work; TestMergingOverREST reads one that has
				c.call(line, "").problem(422, "no work yet")
			} else if method == "get" && path != "/events" {
				c.call(line, "").want(200)
			}
		}
	}
	c.call("GET /metrics", "").want(200, `mision_missions{state="en_progreso"} 1`,
		`mision_subtasks{assignee="erwin",queue="ready"} 1`, `_count{code="200",method="get"}`)
	c.call("GET /healthz", "", "Authorization", "").want(200)
	if strings.Contains(d.Output()+ws.Git("log", "--patch")+c.call("GET /", "").want(200).body, c.token) {
		t.Error("the token is in the log, a commit or a page")
	}
}

func TestProblems(t *testing.T) {
	ws, _, c := servedWorkspace(t)
	head := ws.Head()
	c.call("GET missions/dos", "").problem(404, `"hint"`)
	c.call("GET missions/uno?at=nunca", "").problem(404)
	c.call("GET nada", "").problem(404, "openapi.json")
	c.call("DELETE missions/uno", "").problem(405)
	c.call("GET missions?state=rara", "").problem(422, "use one of")
	c.call("GET missions?estado=pendiente", "").problem(422, "estado")
	c.call("GET missions?cursor=x", "").problem(422, "cursor")
	c.call("POST missions", "{").problem(400)
	c.call("POST missions", `{"nombre":"x","prioriti":"alta"}`).problem(422, "prioriti")
	c.call("POST missions", `{"nombre":"x","deadline":"01/02/2027"}`).problem(422, `"hint"`)
	c.call("POST missions/uno/approve", "").problem(422, "is en_progreso")
	c.call("POST missions/uno/subtasks/diseno/done", `{"result":"x"}`, "Idempotency-Key", "k").problem(422, "not ready")
	c.call("POST missions/uno/subtasks/idea/done", `{"result":"x","attempt":3}`).problem(409, "superseded")
	ws.Edit(e2e.MissionFile("uno"), "prioridad: media", "prioridad: rarísima")
	c.call("POST missions/uno/cancel", "").problem(409, `"diagnostics":[{"path":"`+e2e.MissionFile("uno")+`","line":3`)
	c.call("GET missions/uno", "").want(200, `"invalid":true`)
	if ws.Head() != head {
		t.Error("a refused request made a commit")
	}
}

func TestPagesHoldWhileMissionsCome(t *testing.T) {
	ws, _, c := servedWorkspace(t)
	for i := range 6 {
		c.call("POST missions", fmt.Sprintf(`{"nombre":"Cancion %d"}`, i)).want(201)
	}
	var want, got []string
	for _, m := range e2e.JSON[[]state.Mission](ws, "list") {
		want = append(want, string(m.ID))
	}
	for next := []string{"", "/api/v1/missions?limit=3&q=CANCIÓN"}; next != nil; {
		page := c.call("GET "+next[1], "").want(200)
		for _, m := range bodyOf[[]state.Mission](page) {
			got = append(got, string(m.ID))
		}
		c.call("POST missions", `{"nombre":"Canción que va antes","prioridad":"critica"}`).want(201)
		next = regexp.MustCompile(`^<(.*)>; rel="next"$`).FindStringSubmatch(page.header.Get("Link"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// countStatuses sends requests at once, and counts the answers by status.
func countStatuses(n int, send func(i int) response) map[int]int {
	var all sync.WaitGroup
	statuses, counts := make([]int, n), map[int]int{}
	for i := range n {
		all.Go(func() { statuses[i] = send(i).status })
	}
	all.Wait()
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func TestIfMatch(t *testing.T) {
	ws, _, c := servedWorkspace(t)
	tag := c.call("GET missions/uno", "").want(200, "Su texto.").header.Get("ETag")
	c.call("GET missions/uno", "", "If-None-Match", tag).want(304)
	counts := countStatuses(6, func(i int) response {
		return c.call("PATCH missions/uno", fmt.Sprintf(`{"nombre":"Nombre %d"}`, i), "If-Match", tag)
	})
	if counts[200] != 1 || counts[412] != 5 {
		t.Fatalf("got %v", counts)
	}
	tag = c.call("POST missions/uno/subtasks/idea/start", "", "If-Match", "*").want(200).header.Get("ETag")
	if read := c.call("GET missions/uno", "").header.Get("ETag"); read != tag {
		t.Fatalf("a write gave %s, and a read %s", tag, read)
	}
	ws.Edit(e2e.MissionFile("uno"), "Su texto.", "Recién guardado.")
	c.call("POST missions/uno/cancel", "", "If-Match", tag).problem(412)
}

func TestIdempotencyKeys(t *testing.T) {
	ws, d, c := servedWorkspace(t)
	if counts := countStatuses(4, func(int) response {
		return c.call("POST missions", `{"nombre":"Única"}`, "Idempotency-Key", "a")
	}); counts[201] != 4 {
		t.Fatalf("got %v", counts)
	}
	if n := len(e2e.JSON[[]state.Mission](ws, "search", "unica")); n != 1 {
		t.Fatalf("there are %d", n)
	}
	c.call("POST missions", `{"nombre":"Otra"}`, "Idempotency-Key", "a").problem(422, "another request")
	send := func() []response {
		return []response{
			c.call("POST next", "", "Idempotency-Key", "b", "Mision-As", "Erwin").want(200, `"idea"`),
			c.call("POST missions/uno/subtasks", `{"nombre":"Más"}`, "Idempotency-Key", "c").want(201),
			c.call("POST messages", `{"para":"bulma","mision":"uno","body":"¿Sí?"}`, "Idempotency-Key", "d").want(201),
		}
	}
	first, head := send(), ws.Head()
	d.Stop()
	testbed.Must(t, os.RemoveAll(ws.Path(".git/mision")))
	c = newClient(ws, ws.Serve())
	for i, again := range send() {
		if again.body != first[i].body || again.header.Get("Idempotent-Replayed") != "true" || ws.Head() != head {
			t.Errorf("got %s after %s", again.body, first[i].body)
		}
	}
	c.call("POST next", "", "Mision-As", "bulma").want(204)
}

// follow opens an event stream. The function that it returns reads up to the event of a name (mark) that mentions a
// commit, and returns the log events before it.
func (c client) follow(line string, headers ...string) func(mark, commit string) []string {
	answer, err := c.open(line, "", headers...)
	testbed.Must(c.t, err)
	c.t.Cleanup(func() { answer.Body.Close() })
	lines := bufio.NewScanner(answer.Body)
	return func(mark, commit string) (events []string) {
		beats := 0
		for name := ""; lines.Scan(); {
			var e history.Entry
			switch field, value, _ := strings.Cut(lines.Text(), ": "); {
			case field == "event":
				name = value
			case field == "" && value != "":
				// Count heartbeats instead of time: on a slow machine, a command may take longer than one heartbeat.
				beats++
				if beats > 10 {
					c.t.Fatalf("only heartbeats came, and no %s %s, after %v", mark, commit, events)
				}
			case field == "data" && name == mark && strings.Contains(value, commit):
				return events
			case field == "data" && name == "log" && json.Unmarshal([]byte(value), &e) == nil:
				events = append(events, fmt.Sprint(e.Actor, " ", e.Event, " ", e.Subtask))
			}
		}
		c.t.Fatalf("the stream ended: %v", lines.Err())
		return nil
	}
}

func TestEventsResume(t *testing.T) {
	ws, d, c := servedWorkspace(t)
	start, until := ws.Head(), c.follow("GET events")
	until("head", start)
	ws.Run("mision", "task", "start", "uno/idea", "--as", "erwin")
	seen := ws.Head()
	if got := until("head", seen); !slices.Equal(got, []string{"erwin start idea"}) {
		t.Errorf("got %q", got)
	}
	d.Stop()
	ws.Run("mision", "task", "done", "uno/idea", "--result", "Sí")
	ws.Run("mision", "task", "assign", "uno/diseno", "hiro")
	c = newClient(ws, ws.Serve())
	until = c.follow("GET events?since="+start, "Last-Event-ID", seen)
	if got := until("head", ws.Head()); !slices.Equal(got, []string{"ana complete idea", "ana assign diseno"}) {
		t.Errorf("got %q", got)
	}
	ws.Git("commit", "--quiet", "--amend", "--only", "--message", "Reworded")
	until("reset", ws.Head())
	c.follow("GET events", "Last-Event-ID", "gone")("reset", ws.Head())
	c.call("GET events?since=nunca", "").problem(404)
}

// A large workspace is read from a shared snapshot. A write through the API must wait until the snapshot shows it.
func TestALargeWorkspaceShowsItsWrites(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	addMissions(ws, 300)
	c := newClient(ws, ws.Serve())
	if total := c.call("GET missions?limit=1", "").want(200).header.Get("X-Total-Count"); total != "300" {
		t.Fatalf("there are %s", total)
	}
	c.call("GET "+c.call("POST missions", `{"nombre":"Nueva"}`).want(201).header.Get("Location"), "").want(200)
	ws.Edit(e2e.MissionFile("m00007"), "Mission 7", "Guardada")
	testbed.Eventually(t, "the save to show", func() bool {
		return strings.Contains(c.call("GET missions?q=guardada", "").body, "m00007")
	})
}

func TestPagesOfWhatIsGoneOrUnreadable(t *testing.T) {
	ws, d, _ := servedWorkspace(t)
	d.Stop() // or it might commit the deletion first
	ws.Git("rm", "-rq", "control-mision/proyectos/uno")
	ws.Git("commit", "-qm", "Drop it")
	c := newClient(ws, ws.Serve())
	c.call("GET /missions/uno/history", "").want(200, "borró")
	c.call("GET /missions/uno?at=HEAD~1", "").want(200, "Su texto.")
	c.call("GET /missions", "").want(200, "Aún no hay misiones")
	ws.Write("control-mision/config.yaml", "format: 99\n")
	c.call("GET /", "").want(409, "actualiza mision")
	c.call("GET missions", "").problem(409, "upgrade mision")
	c.call("GET /metrics", "").want(200, "mision_workspace_readable 0")
}

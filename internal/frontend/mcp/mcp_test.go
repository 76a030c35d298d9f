package mcp

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	templates "control-mision"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// A client is the agent rocket, connected to the server of a new workspace.
type client struct {
	*sdk.ClientSession
	t   *testing.T
	dir *testbed.Dir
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
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	_, err = (&Server{Store: core, As: "rocket"}).newSDKServer().Connect(t.Context(), serverEnd, nil)
	testbed.Must(t, err)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, session.Close()) })
	return client{session, t, dir}
}

// expect calls a tool whose result must contain a text. A result that is an error starts with "error: ".
func (c client) expect(tool, arguments, want string) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	testbed.Must(c.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError {
		text = "error: " + text
	}
	if !strings.Contains(text, want) || result.IsError != strings.HasPrefix(want, "error: ") {
		c.t.Fatalf("%s %s: got %s, want %s", tool, arguments, text, want)
	}
	return text
}

func (c client) writeMission(id, frontmatter string) {
	c.dir.Write("control-mision/proyectos/"+id+"/mision.md", "---\n"+frontmatter+"\n---\n")
}

const approved = "nombre: Login\nestado: en_progreso\nsubtareas:\n  - {id: api, nombre: API, asignada_a: rocket}"

func TestAnAgentTakesAndCompletesWork(t *testing.T) {
	c := newClient(t)
	c.expect("next_task", `{}`, "Nothing is ready")
	c.writeMission("login", approved)
	c.expect("next_task", `{}`, `"id":"api"`)
	c.expect("complete_task", `{"task": "login/api", "result": "It <works>"}`, `"estado":"completada"`)
	c.expect("read_mission", `{"mission": "login", "history": true}`, "It <works>")
	if log := c.dir.Git("log", "--grep=Actor: rocket", "--format=%s"); strings.Count(log, "api") < 2 {
		t.Errorf("rocket's commits are:\n%s", log)
	}
}

func TestAnAgentIsToldOfOthersWorkAndMayTakeIt(t *testing.T) {
	c := newClient(t)
	c.writeMission("login", strings.Replace(approved, "rocket", "hiro", 1)+"\n  - {id: firma, asignada_a: ana}")
	c.expect("next_task", `{}`, "login/api is ready for hiro")
	c.expect("next_task", `{"any": true}`, `"iniciada_por":"rocket"`)
	c.expect("next_task", `{"any": true}`, "Nothing is ready") // the other is a person's
}

func TestARefusalHasAHint(t *testing.T) {
	c := newClient(t)
	c.writeMission("login", approved)
	for _, call := range [][2]string{
		{"read_mission", `{"mission": "nothing"}`},
		{"block_task", `{"task": "login", "reason": "No key"}`},
		{"block_task", `{"task": "login/api", "reason": "No key", "kind": "odd"}`},
		{"change_state", `{"action": "explode", "target": "login"}`},
	} {
		if text := c.expect(call[0], call[1], "error: "); !strings.Contains(text, "\nhint: ") {
			t.Errorf("%s: %s", call, text)
		}
	}
	c.writeMission("broken", "nombre: Broken\nprioridad: enorme")
	c.expect("change_state", `{"action": "cancel", "target": "broken"}`, "error: ")
}

func TestMissionsAreFilteredAndPaged(t *testing.T) {
	c := newClient(t)
	c.writeMission("login", approved)
	for i := range maxListed {
		c.writeMission(fmt.Sprint("m", i), "nombre: Otra misión")
	}
	for arguments, want := range map[string]int{
		`{}`: maxListed, `{"offset": 50}`: 1, `{"offset": 99}`: 0, `{"text": "LOGIN"}`: 1, `{"agent": "rocket"}`: 1,
		`{"state": "en_progreso,bloqueada"}`: 1, `{"state": "pendiente", "text": "login"}`: 0,
	} {
		if got := strings.Count(c.expect("list_missions", arguments, `"total"`), `"id"`); got != want {
			t.Errorf("%s: got %d missions, want %d", arguments, got, want)
		}
	}
}

func TestMessagesAboutAMission(t *testing.T) {
	c := newClient(t)
	c.writeMission("login", approved)
	c.expect("send_message", `{"to": "erwin", "about": "login", "text": "Which provider?"}`, `"mensaje"`)
	c.expect("read_messages", `{"mission": "login/api"}`, "Which provider?")
}

func TestOnlyReadsAreMarkedReadOnly(t *testing.T) {
	c := newClient(t)
	for tool, err := range c.Tools(t.Context(), nil) {
		testbed.Must(t, err)
		isRead := strings.HasPrefix(tool.Name, "read_") || strings.HasPrefix(tool.Name, "list_")
		if tool.Annotations.ReadOnlyHint != isRead {
			t.Errorf("%s: the read-only hint is %t", tool.Name, tool.Annotations.ReadOnlyHint)
		}
	}
}

//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// An mcpClient is "mision mcp", through the SDK's client.
type mcpClient struct {
	t testing.TB
	*mcp.ClientSession
}

func startMCP(ws e2e.Workspace, env ...string) mcpClient {
	ws.T.Helper()
	cmd := exec.CommandContext(ws.T.Context(), "mision", "-C", ws.Root, "mcp")
	cmd.Env = append(os.Environ(), env...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(ws.T.Context(),
		&mcp.CommandTransport{Command: cmd}, nil)
	testbed.Must(ws.T, err)
	ws.T.Cleanup(func() { _ = session.Close() }) // the test's context has ended the process
	return mcpClient{ws.T, session}
}

// use calls a tool, whose answer must have some texts. An error's starts with "refused: ".
func (b mcpClient) call(tool, arguments string, parts ...string) string {
	b.t.Helper()
	result, err := b.CallTool(b.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	testbed.Must(b.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		text = "refused: " + text
	}
	if result.IsError != slices.Contains(parts, "refused: ") || slices.ContainsFunc(parts, func(part string) bool {
		return !strings.Contains(text, part)
	}) {
		b.t.Fatalf("%s %s: want %q in:\n%s", tool, arguments, parts, text)
	}
	return text
}

func TestTools(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	ws.Write(e2e.MissionFile("uno"), "---\nnombre: Canción\nestado: en_progreso\n---\nSu texto.\n")
	ws.Run("mision", "reconcile")
	b := startMCP(ws, "MISION_AS=erwin")
	list, err := b.ListTools(t.Context(), nil)
	testbed.Must(t, err)
	definitions, _ := json.Marshal(list.Tools)
	t.Logf("%d tools in %d bytes", len(list.Tools), len(definitions))
	if len(list.Tools) > 12 || len(definitions) >= 10_000 {
		t.Error("that is too much")
	}
	manual, err := os.ReadFile("../../docs/mcp.md")
	testbed.Must(t, err)
	for _, tool := range list.Tools {
		if !strings.Contains(string(manual), "`"+tool.Name+"`") {
			t.Errorf("docs/mcp.md lacks %s", tool.Name)
		}
	}

	b.call("list_missions", `{"text":"cancion"}`, `"total":1`, `"progress":"0/6"`)
	b.call("list_missions", `{"offset":5}`, `"missions":[]`)
	b.call("next_task", `{}`, `"id":"idea"`, `"intento":1`)
	b.call("next_task", `{}`, "Nothing is ready")
	ws.Run("mision", "msg", "send", "--to", "erwin", "¿Para cuándo?")
	b.call("read_messages", `{}`, `"total":1`, "¿Para cuándo?")
	b.call("read_messages", `{"mission":"uno"}`, `"tipo":"orden"`)
	b.call("read_mission", `{"mission":"uno/idea","history":true}`, "Su texto.",
		"erwin is working on it", `"event":"start"`)
	b.call("complete_task", `{"task":"uno/idea","result":"Sí","attempt":2}`, "refused: ", "superseded", "hint: ")
	b.call("complete_task", `{"task":"uno/idea"}`, "refused: ", "result")
	b.call("complete_task", `{"task":"uno/idea","result":"Sí","attempt":1}`, "uno/idea: en_progreso → completada")
	b.call("block_task", `{"task":"uno","reason":"x"}`, "refused: ", "not a subtask")
	b.call("block_task", `{"task":"uno/analisis","reason":"¿Qué base?","kind":"arquitectura"}`, "→ bloqueada")
	b.call("send_message", `{"type":"informe","about":"uno","state":"A medias"}`, "refused: ", "bloqueo")
	b.call("read_doc", `{}`, "flujo-estandar.md")
	b.call("read_doc", `{"name":"flujo-rapido"}`, "fases")
	b.call("read_doc", `{"name":"../.git/config"}`, "refused: ")

	head := ws.Head()
	plan := `{"mission":"uno","risks":["Prisa"],"steps":[{"id":"a","description":"A","type":"ui"},{"id":"b","description":"B",%s}]}`
	for fault, refusal := range map[string]string{
		`"depends_on":["nada"]`: "not in the plan", `"depends_on":["b"]`: "cycle", `"agent":"gandalf"`: "not an agent",
		`"files_touched":["control-mision/config.yaml"]`: "protected",
	} {
		b.call("plan_mission", fmt.Sprintf(plan, fault), "refused: ", refusal, "hint: ")
	}
	if ws.Head() != head {
		t.Error("half a plan was committed")
	}
	b.call("plan_mission", fmt.Sprintf(plan, `"depends_on":["a"],"destructive":true`), "uno: decompose into 2 subtasks")
	b.call("add_task", `{"mission":"uno","name":"C","type":"ui","depends_on":["b"],"criteria":["Se ve"]}`,
		"uno/c: add, for hiro", "Se ve")
	if m := ws.Show("uno"); m.Subtask("idea").Result != "Sí" || m.Subtask("revision") != nil ||
		m.Subtask("a").Assignee != "hiro" || len(m.Risks) != 1 {
		t.Error(ws.Read(e2e.MissionFile("uno")))
	}
	b.call("change_state", `{"action":"confirm","target":"uno/b"}`, "refused: ", "only a person")
	if author := ws.Git("log", "-1", "--format=%an"); author != "erwin" {
		t.Errorf("the author is %s", author)
	}
}

func TestToolsInARun(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	ws.Run("mision", "new", "Pendiente")
	env := []string{"MISION_RUN=r1", "MISION_AS=rocket", "MISION_WORKSPACE=" + ws.Root}
	b := startMCP(ws, env...)
	b.call("change_state", `{"action":"approve","target":"pendiente"}`, "refused: ", "a running agent cannot")
	b.call("plan_mission", `{"mission":"pendiente","steps":[{"id":"a","description":"A"}]}`, "refused: ",
		"a running agent cannot")
	b.call("add_task", `{"mission":"pendiente","name":"Más"}`, "add, for")
	b.call("send_message", `{"to":"erwin","text":"¿Sigo?"}`, "consulta from rocket to erwin")
	if r := ws.Try("env", append(env, "mision", "token")...); r.Code != 1 || r.Stdout != "" {
		t.Errorf("got %+v", r)
	}
}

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
)

// A toolbox is "mision mcp", through the SDK's client.
type toolbox struct {
	t testing.TB
	*mcp.ClientSession
}

func (s space) toolbox(env ...string) toolbox {
	s.T.Helper()
	cmd := exec.CommandContext(s.T.Context(), "mision", "-C", s.Root, "mcp")
	cmd.Env = append(os.Environ(), env...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(s.T.Context(),
		&mcp.CommandTransport{Command: cmd}, nil)
	testbed.Must(s.T, err)
	s.T.Cleanup(func() { _ = session.Close() }) // the test's context has ended the process
	return toolbox{s.T, session}
}

// use calls a tool, whose answer must have some texts. An error's starts with "refused: ".
func (b toolbox) use(tool, arguments string, parts ...string) string {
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
	s := newSpace(t)
	s.Write(missionFile("uno"), "---\nnombre: Canción\nestado: en_progreso\n---\nSu texto.\n")
	s.Run("mision", "reconcile")
	b := s.toolbox("MISION_AS=erwin")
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

	b.use("list_missions", `{"text":"cancion"}`, `"total":1`, `"progress":"0/6"`)
	b.use("list_missions", `{"offset":5}`, `"missions":[]`)
	b.use("next_task", `{}`, `"id":"idea"`, `"intento":1`)
	b.use("next_task", `{}`, "Nothing is ready")
	s.Run("mision", "msg", "send", "--to", "erwin", "¿Para cuándo?")
	b.use("read_messages", `{}`, `"total":1`, "¿Para cuándo?")
	b.use("read_messages", `{"mission":"uno"}`, `"tipo":"orden"`)
	b.use("read_mission", `{"mission":"uno/idea","history":true}`, "Su texto.",
		"erwin is working on it", `"event":"start"`)
	b.use("complete_task", `{"task":"uno/idea","result":"Sí","attempt":2}`, "refused: ", "superseded", "hint: ")
	b.use("complete_task", `{"task":"uno/idea"}`, "refused: ", "result")
	b.use("complete_task", `{"task":"uno/idea","result":"Sí","attempt":1}`, "uno/idea: en_progreso → completada")
	b.use("block_task", `{"task":"uno","reason":"x"}`, "refused: ", "not a subtask")
	b.use("block_task", `{"task":"uno/analisis","reason":"¿Qué base?","kind":"arquitectura"}`, "→ bloqueada")
	b.use("send_message", `{"type":"informe","about":"uno","state":"A medias"}`, "refused: ", "bloqueo")
	b.use("read_doc", `{}`, "flujo-estandar.md")
	b.use("read_doc", `{"name":"flujo-rapido"}`, "fases")
	b.use("read_doc", `{"name":"../.git/config"}`, "refused: ")

	head := s.head()
	plan := `{"mission":"uno","risks":["Prisa"],"steps":[{"id":"a","description":"A","type":"ui"},{"id":"b","description":"B",%s}]}`
	for fault, refusal := range map[string]string{
		`"depends_on":["nada"]`: "not in the plan", `"depends_on":["b"]`: "cycle", `"agent":"gandalf"`: "not an agent",
		`"files_touched":["control-mision/config.yaml"]`: "protected",
	} {
		b.use("plan_mission", fmt.Sprintf(plan, fault), "refused: ", refusal, "hint: ")
	}
	if s.head() != head {
		t.Error("half a plan was committed")
	}
	b.use("plan_mission", fmt.Sprintf(plan, `"depends_on":["a"],"destructive":true`), "uno: decompose into 2 subtasks")
	b.use("add_task", `{"mission":"uno","name":"C","type":"ui","depends_on":["b"],"criteria":["Se ve"]}`,
		"uno/c: add, for hiro", "Se ve")
	if m := s.show("uno"); m.Subtask("idea").Result != "Sí" || m.Subtask("revision") != nil ||
		m.Subtask("a").Assignee != "hiro" || len(m.Risks) != 1 {
		t.Error(s.Read(missionFile("uno")))
	}
	b.use("change_state", `{"action":"confirm","target":"uno/b"}`, "refused: ", "only a person")
	if author := s.Git("log", "-1", "--format=%an"); author != "erwin" {
		t.Errorf("the author is %s", author)
	}
}

func TestToolsInARun(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.Run("mision", "new", "Pendiente")
	env := []string{"MISION_RUN=r1", "MISION_AS=rocket", "MISION_WORKSPACE=" + s.Root}
	b := s.toolbox(env...)
	b.use("change_state", `{"action":"approve","target":"pendiente"}`, "refused: ", "a running agent cannot")
	b.use("plan_mission", `{"mission":"pendiente","steps":[{"id":"a","description":"A"}]}`, "refused: ",
		"a running agent cannot")
	b.use("add_task", `{"mission":"pendiente","name":"Más"}`, "add, for")
	b.use("send_message", `{"to":"erwin","text":"¿Sigo?"}`, "consulta from rocket to erwin")
	if r := s.Try("env", append(env, "mision", "token")...); r.Code != 1 || r.Stdout != "" {
		t.Errorf("got %+v", r)
	}
}

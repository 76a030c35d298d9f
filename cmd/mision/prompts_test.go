//go:build unix

package main

import (
	"encoding/json"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
)

// listTools is shell that prints what a run's MCP server answers to tools/list, given the names that a step is offered.
const listTools = `{
	echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
	echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
	echo '{"jsonrpc":"2.0","id":2,"method":"tools/list"}'
	until grep -qs '"id":2' "$NOTES/tools"; do sleep 0.05; done
} | mision mcp > "$NOTES/tools"`

func TestARunIsOfferedOnlyTheToolsThatItMayUse(t *testing.T) {
	t.Parallel()
	p := projectWithoutCode(t)
	p.AddPartner(listTools + "\necho x > x; echo Done.")
	p.WriteMission("m", e2e.OneCodeSubtask)
	p.Run("mision", "run")
	tools := p.Notes.Read("tools")
	p.Expect(testbed.Result{Stdout: tools}, 0, `"send_message"`, `"add_task"`, `"type":"array"`)
	// Gemini's API refuses a type that is a list.
	for _, unwanted := range []string{`"complete_task"`, `"next_task"`, `"change_state"`, `"type":["`} {
		if strings.Contains(tools, unwanted) {
			t.Errorf("the tools have %s", unwanted)
		}
	}
}

func TestThePromptOfAOneLineFixIsShort(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.txt": "Helo\n"})
	server := model.Start(t, model.Turns(model.Use("write", "path", "a.txt", "content", "Hello\n"), model.Say("Fixed.")))
	p.Run("mision", "partner", "add", "local", "--kind", "ollama", "--url", server.URL, "--model", model.Name)
	p.Run("mision", "do", "Fix the typo in a.txt")
	p.Run("mision", "run")
	first := server.Requests()[0]
	if size := len(first.Body); size > 8000 || !json.Valid([]byte(first.Body)) {
		t.Errorf("the request has %d bytes:\n%s", size, first.Body)
	}
	if text := first.System + first.Prompt(); strings.Contains(text, "control-mision/docs/") ||
		strings.Count(text, "Fix the typo in a.txt") != 1 {
		t.Errorf("want the task once, and none of mision's own pages:\n%s", text)
	}
	if strings.Contains(first.Prompt(), "/tarea") {
		t.Errorf("a small model would take the step's address for a file:\n%s", first.Prompt())
	}
}

func TestAStepGetsAllThatItBuildsOn(t *testing.T) {
	t.Parallel()
	p := projectWithoutCode(t)
	p.AddPartner(`if [ $sub = design ]; then seq -f 'Detail %g of the design.' 400; exit; fi
mision doc control-mision/proyectos/m/mision.md > "$NOTES/text"; echo x > x; echo Done.`)
	p.Write(e2e.MissionFile("m"), `---
nombre: m
estado: en_progreso
subtareas: [{id: design, tipo: arquitectura}, {id: build, tipo: codigo, depende_de: [design]}]
---
`+strings.Repeat("A paragraph of a long mission.\n\n", 8000)+"The last requirement.\n")
	p.Run("mision", "run")
	p.ExpectSubtask("m/build", mission.Completed)
	p.Expect(testbed.Result{Stdout: p.Notes.Read("m-build.1.prompt")}, 0,
		"Detail 1 of", "Detail 200 of", "Detail 400 of", "mision doc control-mision/proyectos/m/mision.md")
	p.Expect(testbed.Result{Stdout: p.Notes.Read("text")}, 0, "The last requirement.")
}

func TestQuestionsAreAnsweredBesideTheCode(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.txt": "the first line\n"})
	p.AddPartner(`echo "It says: $(cat a.txt)"; echo changed > a.txt`)
	for _, command := range []string{
		`mision ask rocket "What does a.txt say?" --timeout 1m`,
		`echo "What does a.txt say?" | mision chat rocket`,
	} {
		p.Expect(p.Try("sh", "-c", command), 0, "It says: the first line")
	}
	if status := p.Code.Git("status", "--porcelain"); status != "" {
		t.Errorf("an answer changed the code: %s", status)
	}
}

func TestALookupOfAFileOfTheCodeGoesToTheModel(t *testing.T) {
	p, _ := projectWithModel(t)
	p.Run("mision", "new", "Mend the login tests")
	for request, want := range map[string]string{
		"Where are the tests for NaN?":               `"answer":"Done."`,
		"How is the login?":                          `"nombre":"Mend the login tests"`,
		"Who does README.md name as the maintainer?": `"answer":"Done."`,
		"Which tasks does worker.py run?":            `"answer":"Done."`,
		"Show REQUISITOS.md":                         `"path":"control-mision/docs/REQUISITOS.md"`,
	} {
		p.Expect(p.Try("mision", "do", request, "--json"), 0, want)
	}
}

func TestAskDoesNotWaitForAPartnerThatHasFailed(t *testing.T) {
	t.Parallel()
	p := projectWithoutCode(t)
	p.AddPartner("echo Broken. >&2; exit 1")
	p.Expect(p.Try("mision", "ask", "bulma", "Why?", "--timeout", "1m"), 3, "could not answer", "ask again")
	p.Run("mision", "partner", "add", "mute", "--kind", "acp", "--tier", "premium", "--", "true")
	p.Run("mision", "partner", "disable", "script")
	p.Expect(p.Try("mision", "ask", "bulma", "How?", "--timeout", "1m"), 3, "could not start", `correct "command"`)
}

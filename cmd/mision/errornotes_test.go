//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// awaitErrorNote waits until a file's note has a text or, if that is empty, until there is no note.
func awaitErrorNote(ws e2e.Workspace, file, text string) {
	ws.T.Helper()
	testbed.Eventually(ws.T, "the note of "+file+" to have: "+text, func() bool {
		data, err := os.ReadFile(ws.Path(file + ".errors.md"))
		return os.IsNotExist(err) == (text == "") && strings.Contains(string(data), text)
	})
}

func TestANoteBesideAnInvalidFileLastsUntilItIsMended(t *testing.T) {
	ws := e2e.NewWorkspace(t)
	file, flow := e2e.MissionFile("web"), "control-mision/docs/workflow/flujo-propio.md"
	// A daemon that was killed left this one, and a person wrote the next.
	ws.Write(file+".errors.md", "<!-- mision:generated -->\n")
	ws.Write("agents/erwin/SKILL.md.errors.md", "My own list.\n")
	daemon := ws.Serve()
	awaitErrorNote(ws, file, "")
	head := ws.Head()

	ws.Write(file, "---\nnombre: Web\nprioridad: enorme\n---\n")
	awaitErrorNote(ws, file, "## Línea 3, columna 12\n\nprioridad: \"enorme\" no es")
	ws.Write(file, "---\nnombre: Web\ndeadline: pronto\n---\n")
	awaitErrorNote(ws, file, "pronto")
	// Every other markdown file in this folder is read as a workflow.
	ws.Write(flow, "---\nnombre: Propio\n---\n")
	awaitErrorNote(ws, flow, "fases")
	if status := ws.Git("status", "--porcelain", "-uall"); strings.Contains(status, "errors") || ws.Head() != head {
		t.Errorf("git sees a note, or there is a commit:\n%s", status)
	}
	if found := ws.Try("mision", "validate"); strings.Contains(found.Stdout+found.Stderr, ".errors.md") {
		t.Errorf("a note is read as a file of the workspace: %v", found)
	}

	ws.Write(file, "---\nnombre: Web\n---\n")
	awaitErrorNote(ws, file, "")
	ws.AwaitInLog("web: create")

	// This error is mended by moving the folder, with the note in it.
	ws.Write(e2e.MissionFile("mal nombre"), "---\nnombre: Otra\n---\n")
	awaitErrorNote(ws, e2e.MissionFile("mal nombre"), "mal-nombre")
	testbed.Must(t, os.Rename(ws.Path("control-mision/proyectos/mal nombre"), ws.Path("control-mision/proyectos/otra")))
	awaitErrorNote(ws, e2e.MissionFile("otra"), "")

	daemon.Stop()
	awaitErrorNote(ws, flow, "")
	awaitErrorNote(ws, "agents/erwin/SKILL.md", "My own list.")
}

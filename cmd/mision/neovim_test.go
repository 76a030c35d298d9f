//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// Neovim is set up with the lines in docs/editors.md, and testdata/neovim.lua then edits a mission as a person would.
func TestNeovimEditsAMission(t *testing.T) {
	nvim := testbed.Need(t, "nvim")
	ws := e2e.NewWorkspace(t)
	page, err := os.ReadFile("../../docs/editors.md")
	testbed.Must(t, err)
	_, setUp, _ := strings.Cut(string(page), "```lua\n")
	setUp, _, _ = strings.Cut(setUp, "```")
	home := testbed.NewDir(t)
	home.Write("init.lua", setUp)
	script, err := filepath.Abs("testdata/neovim.lua")
	testbed.Must(t, err)
	ws.Write(e2e.MissionFile("base"), "---\nnombre: Base\nsubtareas:\n  - id: idea\n  - id: esquema\n---\n")
	ws.Write("NOTAS.md", "---\nestado: nada\n---\n")
	ws.Run("mision", "reconcile")

	ws.Run(nvim, "--headless", "-n", "-i", "NONE", "-u", home.Path("init.lua"), "-l", script)

	ws.Run("mision", "reconcile")
	web := ws.Show("web")
	if web.State != "en_progreso" || web.Subtask("diseno").Assignee != "rocket" {
		t.Errorf("the saved mission is:\n%s", ws.Read(web.Path))
	}
	ws.ExpectSubtask("web/diseno", "completada")
	ws.ExpectSubtask("web/textos", "en_progreso")
}

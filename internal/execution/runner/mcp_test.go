//go:build unix

package runner

import (
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// Each real command line takes the real server's tools, and commits through one of them.
func TestCommandLinesUseMisionsTools(t *testing.T) {
	for _, s := range subjects {
		if !s.kind.CommandLine() || s.kind == partner.ACP {
			continue
		}
		t.Run(string(s.kind), func(t *testing.T) {
			s.command(t)
			if !testbed.Isolate(t) {
				return
			}
			workspace := testbed.NewDir(t)
			workspace.Run(self(t), "mision", "init")
			call := s.MCP("send_message", `{"to":"bulma","text":"¿Sesiones o tokens?"}`)
			tr := s.trial(t, model.Turns(model.Reply{Calls: []model.Call{call}}, model.Say("Enviado.")))
			tr.MCP, tr.Env = []string{self(t), "mision", "mcp"}, append(tr.Env, "MISION_RUN=r1",
				"MISION_WORKSPACE="+workspace.Root)
			tr.Env = append(tr.Env, "ANTHROPIC_API_KEY=dummy", "OPENAI_API_KEY=dummy", "GEMINI_API_KEY=dummy")
			tr.succeeds()
			wantText(t, strings.Join(tr.server.Requests()[0].Tools, " "), "send_message", "add_task", "read_doc")
			wantText(t, strings.Join(tr.results(), "\n"), "consulta from rocket to bulma")
			wantEqual(t, "the commit", workspace.Git("log", "-1", "--format=%an: %s"),
				"rocket: mensajes: consulta from rocket to bulma")
		})
	}
}

//go:build unix

package runner

import (
	"os"
	"slices"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/agentcli"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// A subject is what the contract needs to know of a kind. Only an agent program has a Shell and MCP.
type subject struct {
	agentcli.Program
	// kind is the partner's. It is the program's own, or acp.
	kind partner.Kind
}

func builtInWrite(file, content string) model.Reply {
	return model.Use("write", "path", file, "content", content)
}

func (s subject) name() string {
	if s.kind == partner.ACP {
		return "acp-" + string(s.Kind)
	}
	return string(s.kind)
}

// subjects have each agent program twice: as its own kind, and as one of the kind acp.
var subjects = func() (all []subject) {
	for _, kind := range []partner.Kind{partner.Ollama, partner.OpenAI, partner.Command} {
		all = append(all, subject{agentcli.Program{Kind: kind, Write: builtInWrite}, kind})
	}
	for _, program := range agentcli.Programs {
		all = append(all, subject{program, program.Kind}, subject{program, partner.ACP})
	}
	return all
}()

// command is what the subject's partner file would have as "command".
func (s subject) command(t *testing.T) []string {
	t.Helper()
	program := agentcli.Pinned(t, s.Kind)
	if s.kind != partner.ACP {
		return []string{program}
	}
	switch s.Kind {
	case partner.Gemini:
		return []string{program, "--acp"}
	case partner.OpenCode:
		return []string{program, "acp"}
	case partner.Claude:
		return []string{
			"env",
			"CLAUDE_CODE_EXECUTABLE=" + program,
			"ANTHROPIC_MODEL=" + model.Name,
			agentcli.Pinned(t, "claude_acp"),
		}
	default:
		return []string{"env", "CODEX_PATH=" + program, agentcli.Pinned(t, "codex_acp")}
	}
}

// enter skips a test whose program is missing, and reports whether this is the isolated run of it.
func (s subject) enter(t *testing.T) bool {
	t.Helper()
	if !s.kind.CommandLine() {
		return true
	}
	s.command(t)
	if !testbed.Isolate(t) {
		return false
	}
	// Each must find its own login among these.
	for _, name := range append(agentcli.Logins, "MISION_API_TOKEN") {
		t.Setenv(name, "dummy")
	}
	return true
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	testbed.Must(t, err)
	return path
}

// trial makes a job for the kind, whose model follows a script.
func (s subject) trial(t *testing.T, script model.Script) *trial {
	t.Helper()
	tr := newTrial(t, partner.Partner{Kind: s.kind})
	tr.server = model.Start(t, script)
	switch s.kind {
	case partner.Ollama:
		tr.Partner.URL = tr.server.URL
	case partner.OpenAI:
		tr.Partner.URL = tr.server.URL + "/v1"
	case partner.Command:
		tr.Partner.Command = []string{self(t), "agent"}
		tr.Env = append(tr.Env, "SERVER="+tr.server.URL, "GORACE=atexit_sleep_ms=0")
	default:
		if os.Getenv("MISION_TEST_ISOLATED") == "" {
			t.Fatal("a command line runs only after testbed.Isolate")
		}
		tr.Partner.Command = s.command(t)
		tr.Partner.Model = s.Model
		if s.kind == partner.ACP {
			tr.Partner.Env = agentcli.Logins
		}
		tr.home = testbed.NewDir(t)
		tr.Env = slices.Concat(tr.Env, testbed.Environment(tr.home.Root), s.Connect(tr.home, tr.server.URL),
			[]string{"TMPDIR=" + t.TempDir()})
	}
	return tr
}

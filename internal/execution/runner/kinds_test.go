//go:build unix

package runner

import (
	"os"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// A subject is what the contract needs to know of a kind.
type subject struct {
	kind partner.Kind
	// connect points the kind at the trial's server, as a user would in a new home folder.
	connect func(tr *trial, home *testbed.Dir)
	// write, shell and whoami are calls of its own tools. It may lack the last two.
	write  func(file, content string) model.Reply
	shell  func(command string) model.Reply
	whoami model.Call
}

func builtInWrite(file, content string) model.Reply {
	return model.Use("write", "path", file, "content", content)
}

var subjects = []subject{
	{kind: partner.Ollama, write: builtInWrite, connect: func(tr *trial, _ *testbed.Dir) {
		tr.Partner.URL = tr.server.URL
	}},
	{kind: partner.OpenAI, write: builtInWrite, connect: func(tr *trial, _ *testbed.Dir) {
		tr.Partner.URL = tr.server.URL + "/v1"
	}},
	{kind: partner.Command, write: builtInWrite, connect: func(tr *trial, _ *testbed.Dir) {
		tr.Partner.Command, tr.Env = []string{self(tr.t), "agent"}, append(tr.Env, "SERVER="+tr.server.URL,
			"GORACE=atexit_sleep_ms=0")
	}},
	{
		kind:    partner.Claude,
		connect: func(tr *trial, _ *testbed.Dir) { tr.Env = append(tr.Env, "ANTHROPIC_BASE_URL="+tr.server.URL) },
		write: func(file, content string) model.Reply {
			return model.Use("Write", "file_path", file, "content", content)
		},
		shell:  func(command string) model.Reply { return model.Use("Bash", "command", command) },
		whoami: model.Tool("mcp__mision__whoami"),
	},
	{
		kind: partner.Codex,
		connect: func(tr *trial, home *testbed.Dir) {
			home.Write(".codex/config.toml",
				"model_provider = 'test'\n[model_providers.test]\nname = 'test'\nwire_api = 'responses'\n"+
					"env_key = 'OPENAI_API_KEY'\nbase_url = '"+tr.server.URL+"/v1'\n")
		},
		write: func(file, content string) model.Reply {
			return model.Use("exec_command", "cmd", "printf %s '"+content+"' > "+file)
		},
		shell:  func(command string) model.Reply { return model.Use("exec_command", "cmd", command) },
		whoami: model.Call{Namespace: "mcp__mision", Name: "whoami", Args: "{}"},
	},
	{
		kind: partner.Gemini,
		connect: func(tr *trial, home *testbed.Dir) {
			home.Write(".gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}}}`)
			tr.Env = append(tr.Env, "GOOGLE_GEMINI_BASE_URL="+tr.server.URL)
		},
		write: func(file, content string) model.Reply {
			return model.Use("write_file", "file_path", file, "content", content)
		},
		shell:  func(command string) model.Reply { return model.Use("run_shell_command", "command", command) },
		whoami: model.Tool("mcp_mision_whoami"),
	},
	{
		kind: partner.OpenCode,
		connect: func(tr *trial, home *testbed.Dir) {
			home.Write(".config/opencode/opencode.json", `{"provider":{"test":{"npm":"@ai-sdk/openai-compatible",
				"options":{"baseURL":"`+tr.server.URL+`/v1","apiKey":"dummy"},"models":{"`+model.Name+`":{}}}}}`)
			tr.Partner.Model = "test/" + model.Name
		},
		write: func(file, content string) model.Reply {
			return model.Use("write", "filePath", file, "content", content)
		},
		shell: func(command string) model.Reply {
			return model.Use("bash", "command", command, "description", "a command")
		},
		whoami: model.Tool("mision_whoami"),
	},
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
	home, tr := testbed.NewDir(t), newTrial(t, partner.Partner{Kind: s.kind})
	tr.server = model.Start(t, script)
	if s.kind.CommandLine() {
		if os.Getenv("MISION_TEST_ISOLATED") == "" {
			t.Fatal("a command line runs only after isolate")
		}
		tr.Partner.Command = []string{pinned(t, s.kind)}
		tr.Env = append(append(tr.Env, testbed.Environment(home.Root)...), "TMPDIR="+t.TempDir())
	}
	s.connect(tr, home)
	return tr
}

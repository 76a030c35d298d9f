//go:build unix

package runner

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// A subject is what the contract needs to know of a kind.
type subject struct {
	kind partner.Kind
	// agent is the program that a subject of the kind acp reaches.
	agent partner.Kind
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

// program is the kind of the program or server that does the work.
func (s subject) program() partner.Kind { return cmp.Or(s.agent, s.kind) }

func (s subject) name() string {
	if s.kind == partner.ACP {
		return "acp-" + string(s.agent)
	}
	return string(s.kind)
}

// subjects are the other kinds, and then each agent program again as one of the kind acp.
var subjects = func() []subject {
	all := slices.Clone(namedKinds)
	for _, s := range namedKinds {
		if s.kind.CommandLine() {
			s.kind, s.agent = partner.ACP, s.kind
			all = append(all, s)
		}
	}
	return all
}()

// command is what the subject's partner file would have as "command".
func (s subject) command(t *testing.T) []string {
	t.Helper()
	program := pinned(t, s.program())
	switch s.agent {
	case partner.Gemini:
		return []string{program, "--acp"}
	case partner.OpenCode:
		return []string{program, "acp"}
	case partner.Claude:
		return []string{"env", "CLAUDE_CODE_EXECUTABLE=" + program, "ANTHROPIC_MODEL=" + model.Name, pinned(t, "claude_acp")}
	case partner.Codex:
		return []string{"env", "CODEX_PATH=" + program, pinned(t, "codex_acp")}
	default:
		return []string{program}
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
	for _, name := range append(logins, "MISION_API_TOKEN") {
		t.Setenv(name, "dummy")
	}
	return true
}

var logins = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"}

var namedKinds = []subject{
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
			home.Write(
				".codex/config.toml",
				"model = '"+model.Name+"'\nmodel_provider = 'test'\n[model_providers.test]\nname = 'test'\nwire_api = 'responses'\n"+
					"env_key = 'OPENAI_API_KEY'\nbase_url = '"+tr.server.URL+"/v1'\n"+
					"[analytics]\nenabled = false\n[features]\nplugins = false\n", // with no network, each delays its exit
			)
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
		tr.Partner.Command = s.command(t)
		if s.kind == partner.ACP {
			tr.Partner.Env = logins
		}
		tr.home = home
		tr.Env = append(append(tr.Env, testbed.Environment(home.Root)...), "TMPDIR="+t.TempDir())
	}
	s.connect(tr, home)
	return tr
}

// Package agentcli has what tests need to drive the real agent programs against a scripted model.
package agentcli

import (
	"os"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// A Program is one agent program.
type Program struct {
	Kind partner.Kind
	// Model is its name for the scripted model.
	Model string
	// Connect points it at a server, as a user would in a new home folder. It returns the variables that it needs.
	Connect func(home *testbed.Dir, url string) []string
	// Write and Shell are replies that call its own tools.
	Write func(file, content string) model.Reply
	Shell func(command string) model.Reply
	// MCP calls a tool of mision's server, with arguments in JSON.
	MCP func(tool, args string) model.Call
}

// Logins are the variables in which the programs look for a key.
var Logins = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"}

// Pinned returns the tests' own copy of a program. One on PATH is somebody's, with their login.
func Pinned(t *testing.T, name partner.Kind) string {
	t.Helper()
	variable := "MISION_TEST_" + strings.ToUpper(string(name))
	if os.Getenv(variable) == "" {
		testbed.Unavailable(t, variable+" is not set: see .ci/partners")
	}
	return os.Getenv(variable)
}

// Programs are the four that have a kind of their own.
var Programs = []Program{claude, codex, gemini, opencode}

var claude = Program{
	Kind: partner.Claude, Model: model.Name,
	Connect: func(_ *testbed.Dir, url string) []string { return []string{"ANTHROPIC_BASE_URL=" + url} },
	Write: func(file, content string) model.Reply {
		return model.Use("Write", "file_path", file, "content", content)
	},
	Shell: func(command string) model.Reply { return model.Use("Bash", "command", command) },
	MCP:   func(tool, args string) model.Call { return model.Call{Name: "mcp__mision__" + tool, Args: args} },
}

var codex = Program{
	Kind: partner.Codex, Model: model.Name,
	Connect: func(home *testbed.Dir, url string) []string {
		// With no network, analytics and plugins each delay its exit.
		home.Write(".codex/config.toml", `model = "`+model.Name+`"
model_provider = "test"
analytics.enabled = false
features.plugins = false
[model_providers.test]
name = "test"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
base_url = "`+url+`/v1"
`)
		return nil
	},
	Write: func(file, content string) model.Reply {
		return model.Use("exec_command", "cmd", "printf %s '"+content+"' > "+file)
	},
	Shell: func(command string) model.Reply { return model.Use("exec_command", "cmd", command) },
	MCP: func(tool, args string) model.Call {
		return model.Call{Namespace: "mcp__mision", Name: tool, Args: args}
	},
}

var gemini = Program{
	Kind: partner.Gemini, Model: model.Name,
	Connect: func(home *testbed.Dir, url string) []string {
		home.Write(".gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}}}`)
		return []string{"GOOGLE_GEMINI_BASE_URL=" + url}
	},
	Write: func(file, content string) model.Reply {
		return model.Use("write_file", "file_path", file, "content", content)
	},
	Shell: func(command string) model.Reply { return model.Use("run_shell_command", "command", command) },
	MCP:   func(tool, args string) model.Call { return model.Call{Name: "mcp_mision_" + tool, Args: args} },
}

var opencode = Program{
	Kind: partner.OpenCode, Model: "test/" + model.Name,
	Connect: func(home *testbed.Dir, url string) []string {
		home.Write(".config/opencode/opencode.json", `{"provider":{"test":{"npm":"@ai-sdk/openai-compatible",
			"options":{"baseURL":"`+url+`/v1","apiKey":"dummy"},"models":{"`+model.Name+`":{}}}}}`)
		// It would otherwise try to download a list of models and a package for plugins, each under a lock that a
		// stopped job leaves behind.
		home.Write(".config/opencode/node_modules/.keep", "")
		home.Write(".config/opencode/package-lock.json", `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`)
		return []string{"OPENCODE_DISABLE_MODELS_FETCH=1"}
	},
	Write: func(file, content string) model.Reply {
		return model.Use("write", "filePath", file, "content", content)
	},
	Shell: func(command string) model.Reply {
		return model.Use("bash", "command", command, "description", "a command")
	},
	MCP: func(tool, args string) model.Call { return model.Call{Name: "mision_" + tool, Args: args} },
}

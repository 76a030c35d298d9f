package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func gemini() commandLine {
	return commandLine{
		pkg: "@google/gemini-cli", login: `run "gemini" once to log in, or export GEMINI_API_KEY`,
		variables: []string{
			"GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_CLI_HOME", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL",
			"GOOGLE_VERTEX_BASE_URL",
			"GOOGLE_GENAI_*", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION",
		},
		prepare: prepareGemini, event: geminiEvent, complaint: geminiComplaint,
	}
}

func prepareGemini(l *launch) error {
	g := l.grant()
	policy, err := l.file("policy.toml", geminiPolicy(g))
	if err != nil {
		return err
	}
	mode := "default"
	if g.edits() {
		mode = "auto_edit"
	}
	// Plain "json" would be silent until the end.
	l.add("--output-format", "stream-json", "--skip-trust", "--policy="+policy, "--approval-mode", mode)
	if l.Model != "" {
		l.add("--model=" + l.Model)
	}
	if l.System != "" {
		system, err := l.file("system.md", l.System)
		if err != nil {
			return err
		}
		l.env = append(l.env, "GEMINI_SYSTEM_MD="+system)
	}
	if len(l.MCP) > 0 {
		return geminiMCP(l)
	}
	return nil
}

func geminiPolicy(g grant) string {
	var policy strings.Builder
	rule := func(decision, condition string) {
		fmt.Fprintf(&policy, "[[rule]]\n%s\ndecision = %q\npriority = 100\n\n", condition, decision)
	}
	tools := map[ability][]string{
		canRead: {"read_file", "read_many_files"}, canList: {"list_directory", "glob"}, canSearch: {"grep_search"},
		canEdit: {"replace"}, canWrite: {"write_file"}, canWeb: {"web_fetch", "google_web_search"},
	}
	denied := grant{}
	for a := range tools {
		if !g.has(a) {
			denied.abilities = append(denied.abilities, a)
		}
	}
	// With nobody to ask, it would leave its planning mode with every tool allowed.
	rule("deny", "toolName = "+encode(append(denied.names(tools), "enter_plan_mode")))
	if g.has(canShell) {
		rule("allow", "toolName = \"run_shell_command\"\nallowRedirection = true")
	} else {
		rule("allow", "toolName = \"run_shell_command\"\ncommandPrefix = "+encode(g.commandPrefixes()))
	}
	if g.has(canWeb) {
		rule("allow", "toolName = "+encode(tools[canWeb]))
	}
	rule("allow", "toolName = \"*\"\nmcpName = "+encode(mcpName))
	return policy.String()
}

// geminiMCP names the server in the folder's own settings: no flag takes one, and a system file must belong to root.
// The folder hides itself from git, in case this process dies before removing it.
func geminiMCP(l *launch) error {
	dir := filepath.Join(l.Dir, ".gemini")
	if l.ReadOnly || os.Mkdir(dir, 0o700) != nil {
		l.note("! ", "gemini gets no MCP server here, as that needs a new .gemini folder; it can still run mision's commands")
		return nil //nolint:nilerr // the work can be done without it
	}
	l.undo = func() { _ = os.RemoveAll(dir) }
	l.env = append(l.env, "GEMINI_CLI_TRUST_WORKSPACE=true")
	return errors.Join(
		os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "settings.json"), []byte(l.mcpSettings()), 0o600))
}

func geminiEvent(s *session, line []byte) bool {
	type tokens struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Cached int64 `json:"cached"`
	}
	var e struct {
		Type, Role, Content, Status, Message string
		Tool                                 string `json:"tool_name"`
		Parameters                           json.RawMessage
		Error                                struct{ Message string }
		Stats                                struct {
			tokens
			Models map[string]tokens
		}
	}
	_ = json.Unmarshal(line, &e) // a field of another shape is left empty
	switch {
	case e.Type == "message" && e.Role == "assistant":
		s.heard()
		s.Text += e.Content
	case e.Type == "tool_use":
		s.job.note("", s.Text)
		s.Text = ""
		s.use(e.Tool, string(e.Parameters))
	case e.Type == "tool_result":
		s.used()
	case e.Type == "error":
		s.job.note("! ", e.Message)
		s.warning = e.Message
	case e.Type == "result":
		s.job.note("", s.Text)
		// Thinking is paid as output, but is only in the total.
		s.Usage = Usage{TokensIn: e.Stats.Input, TokensOut: max(e.Stats.Output, e.Stats.Total-e.Stats.Input), Known: true}
		s.Usage.TokensCached = e.Stats.Cached
		var most int64
		for name, used := range e.Stats.Models {
			if used.Total > most {
				s.Model, most = name, used.Total
			}
		}
		s.finished = e.Status == "success"
		if !s.finished {
			s.fail(s.status, cmp.Or(e.Error.Message, s.warning, e.Status))
		}
	}
	return e.Type != "message" || e.Role != "user" // it repeats the prompt
}

// geminiComplaint reads what its events leave out: its retries, and an error's HTTP status.
func geminiComplaint(s *session, line string) {
	switch {
	case strings.HasPrefix(line, "Attempt ") && strings.Contains(line, " failed"):
		s.retry(0, line)
	case strings.HasPrefix(line, "status: "):
		_, _ = fmt.Sscanf(line, "status: %d", &s.status)
	case !strings.HasPrefix(line, "at ") && line != "}":
		s.job.note("! ", line)
	}
}

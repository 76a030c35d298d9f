package runner

import (
	"encoding/json"
	"strings"
)

func codex() commandLine {
	return commandLine{
		pkg: "@openai/codex", login: `run "codex login", or export CODEX_API_KEY`,
		variables: []string{"OPENAI_*", "CODEX_HOME", "CODEX_API_KEY"},
		prepare:   prepareCodex, event: codexEvent,
	}
}

func prepareCodex(l *launch) error {
	sandbox := "read-only"
	if l.grant().edits() {
		sandbox = "workspace-write"
		if l.Sandboxed {
			sandbox = "danger-full-access" // mision's sandbox takes the place of its own
		}
	}
	l.add("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", sandbox, "-c", `approval_policy="never"`)
	l.add("-c", "allow_login_shell=false") // which would replace the job's PATH
	if l.Model != "" {
		l.add("--model=" + l.Model)
	}
	if len(l.MCP) > 0 {
		key := "mcp_servers." + mcpName
		l.add("-c", key+".command="+encode(l.MCP[0]), "-c", key+".args="+encode(l.MCP[1:]),
			"-c", key+".env_vars="+encode(l.variableNames()), "-c", key+`.default_tools_approval_mode="approve"`)
	}
	// It adds instructions only from an argument, which is limited in size and shown to every user of the machine.
	l.stdin = strings.TrimSpace(l.System + "\n\n" + l.Prompt)
	return nil
}

func codexEvent(s *session, line []byte) bool {
	var e struct {
		Type, Message string
		Error         struct{ Message string }
		Item          struct {
			Type, Text, Message, Command, Tool string
			Changes                            json.RawMessage
		}
		Usage struct {
			Input  int64 `json:"input_tokens"`
			Output int64 `json:"output_tokens"`
			Cached int64 `json:"cached_input_tokens"`
		}
	}
	_ = json.Unmarshal(line, &e) // a field of another shape is left empty
	switch item := e.Item; {
	case e.Type == "error":
		s.retry(0, e.Message)
	case e.Type == "turn.failed":
		s.fail(0, e.Error.Message)
	case e.Type == "turn.completed":
		s.Usage = Usage{TokensIn: e.Usage.Input, TokensOut: e.Usage.Output, TokensCached: e.Usage.Cached, Known: true}
		s.finished = true
	case item.Type == "error":
		s.job.note("! ", item.Message)
	case item.Type == "reasoning", item.Type == "todo_list":
		s.heard()
	case item.Type == "agent_message":
		s.say(item.Text)
	case e.Type == "item.started":
		s.use(item.Type, item.Command+item.Tool+string(item.Changes))
	case e.Type == "item.completed":
		s.heard()
		s.used()
	}
	return true
}

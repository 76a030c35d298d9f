package runner

import (
	"strconv"
	"strings"
)

func claude() commandLine {
	return commandLine{
		pkg: "@anthropic-ai/claude-code", login: `run "claude auth login", or export ANTHROPIC_API_KEY`,
		variables: []string{"ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"},
		prepare:   prepareClaude, drive: newClaudeClient, transcript: claudeTranscript,
	}
}

// claudeNoAttachments keeps "@/some/path" in a mission's text from sending that file, wherever it is.
const claudeNoAttachments = "CLAUDE_CODE_DISABLE_ATTACHMENTS=1"

// claudeTools are its tools for each ability.
var claudeTools = map[ability][]string{
	canRead: {"Read"}, canList: {"Glob"}, canSearch: {"Grep"}, canEdit: {"Edit", "NotebookEdit"}, canWrite: {"Write"},
	canShell: {"Bash"}, canWeb: {"WebFetch", "WebSearch"},
}

// claudeSettings are those that a run adds to the user's.
type claudeSettings struct {
	Permissions struct {
		Ask []string `json:"ask,omitempty"`
	} `json:"permissions"`
	Sandbox map[string]bool `json:"sandbox,omitempty"`
}

func prepareClaude(l *launch) error {
	system, err := l.file("system.md", l.System)
	if err != nil {
		return err
	}
	// Partial messages keep a long reply from passing for silence.
	l.add("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--append-system-prompt-file", system)
	if l.Conversation == nil {
		l.add("--no-session-persistence")
	} else if id := l.resumes(); id != "" {
		l.add("--resume", id)
	}
	// It asks mision for permission. With nobody to ask, it refuses to write files such as .npmrc.
	l.add("--input-format", "stream-json", "--permission-prompt-tool", "stdio", "--permission-mode", "default")
	l.env = append(l.env, claudeNoAttachments)
	g := l.grant()
	var settings claudeSettings
	if !g.has(canRead) {
		settings.Permissions.Ask = []string{"Bash"} // or it would run commands such as cat unasked
	}
	if l.Sandbox != nil {
		settings.Sandbox = map[string]bool{"enabled": false}
	}
	tools := g.names(claudeTools)
	if !g.has(canShell) {
		tools = append(tools, "Bash")
	}
	l.add("--settings="+encode(settings), "--tools="+strings.Join(append(tools, g.others...), ","),
		"--allowedTools="+strings.Join(append(g.others, "mcp__"+mcpName), ","))
	if len(l.MCP) > 0 {
		type server struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		}
		servers := map[string]map[string]server{"mcpServers": {mcpName: {l.MCP[0], l.MCP[1:]}}}
		config, err := l.file("mcp.json", encode(servers))
		if err != nil {
			return err
		}
		l.add("--mcp-config", config)
	}
	if l.Model != "" {
		l.add("--model=" + l.Model)
	}
	if l.MaxTurns > 0 {
		l.add("--max-turns", strconv.Itoa(l.MaxTurns+1)) // it counts the answer as a turn
	}
	return nil
}

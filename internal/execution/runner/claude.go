package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func claude() commandLine {
	return commandLine{
		pkg: "@anthropic-ai/claude-code", login: `run "claude auth login", or export ANTHROPIC_API_KEY`,
		variables: []string{"ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"},
		prepare:   prepareClaude, event: claudeEvent,
	}
}

func prepareClaude(l *launch) error {
	system, err := l.file("system.md", l.System)
	if err != nil {
		return err
	}
	// Partial messages keep a long reply from passing for silence.
	l.add("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages", "--no-session-persistence",
		"--append-system-prompt-file", system)
	// Otherwise "@/some/path" in a mission's text would send that file, wherever it is.
	l.env = append(l.env, "CLAUDE_CODE_DISABLE_ATTACHMENTS=1")
	g := l.grant()
	tools := g.names(map[ability][]string{
		canRead: {"Read"}, canList: {"Glob"}, canSearch: {"Grep"}, canEdit: {"Edit", "NotebookEdit"}, canWrite: {"Write"},
		canWeb: {"WebFetch", "WebSearch"},
	})
	// File tools are not named here, which would allow them outside the folder too.
	allowed := append(g.names(map[ability][]string{canShell: {"Bash"}, canWeb: {"WebFetch", "WebSearch"}}), g.others...)
	for _, start := range g.commandPrefixes() {
		allowed = append(allowed, "Bash("+start+" *)")
	}
	if len(l.MCP) > 0 {
		config, err := l.file("mcp.json", l.mcpSettings())
		if err != nil {
			return err
		}
		l.add("--mcp-config", config)
		allowed = append(allowed, "mcp__"+mcpName)
	}
	mode := "dontAsk"
	if g.edits() {
		mode = "acceptEdits"
	}
	l.add("--tools="+strings.Join(slices.Concat(tools, []string{"Bash"}, g.others), ","),
		"--allowedTools="+strings.Join(allowed, ","), "--permission-mode", mode)
	if l.Model != "" {
		l.add("--model=" + l.Model)
	}
	if l.MaxTurns > 0 {
		l.add("--max-turns", strconv.Itoa(l.MaxTurns+1)) // it counts the answer as a turn
	}
	return nil
}

type claudeUsage struct {
	Input   int64 `json:"input_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
	Output  int64 `json:"output_tokens"`
}

func (u claudeUsage) input() int64 { return u.Input + u.Read + u.Written }

type claudeMessage struct {
	Model   string
	Usage   claudeUsage
	Content []struct {
		Type, Text, Name string
		Input            json.RawMessage
	}
}

func claudeEvent(s *session, line []byte) bool {
	var e struct {
		Type, Subtype, Result, Error string
		Errors                       []string
		IsError                      bool    `json:"is_error"`
		RetryStatus                  int     `json:"error_status"`
		Status                       int     `json:"api_error_status"`
		Cost                         float64 `json:"total_cost_usd"`
		Usage                        claudeUsage
		ModelUsage                   map[string]struct{ InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64 }
		Message                      claudeMessage
		Event                        struct {
			Message claudeMessage
			Usage   claudeUsage
		}
	}
	_ = json.Unmarshal(line, &e) // a field of another shape is left empty
	switch {
	case e.Type == "stream_event":
		// These add up to all that is known of a run that is killed.
		s.heard()
		s.Model = cmp.Or(e.Event.Message.Model, s.Model)
		s.Usage.TokensIn += e.Event.Message.Usage.input()
		s.Usage.TokensCached += e.Event.Message.Usage.Read
		s.Usage.TokensOut += e.Event.Usage.Output
		return false
	case e.Type == "assistant" && e.Message.Model != "<synthetic>":
		s.heard()
		for _, part := range e.Message.Content {
			s.job.note("", part.Text)
			if part.Type == "tool_use" {
				s.job.noteTool(part.Name, string(part.Input))
			}
		}
	case e.Subtype == "api_retry" && e.RetryStatus == 0:
		s.retry(0, "connection error")
	case e.Subtype == "api_retry":
		s.retry(e.RetryStatus, fmt.Sprintf("status %d, %s", e.RetryStatus, e.Error))
	case e.Type == "result":
		// Only the figures by model count its subagents and its compaction.
		all := Usage{CostUSD: e.Cost, Known: true}
		for _, u := range e.ModelUsage {
			all.TokensIn += u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens
			all.TokensCached += u.CacheReadInputTokens
			all.TokensOut += u.OutputTokens
		}
		all.TokensIn, all.TokensOut = max(all.TokensIn, e.Usage.input()), max(all.TokensOut, e.Usage.Output)
		all.TokensCached = max(all.TokensCached, e.Usage.Read)
		s.Usage = all
		switch {
		case e.Subtype == "error_max_turns":
			s.failure = fmt.Errorf("%w, %d", ErrTurns, s.job.MaxTurns)
		case e.IsError || e.Subtype != "success":
			s.fail(e.Status, cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
		default:
			s.Text, s.finished = e.Result, true
		}
	}
	return true
}

package runner

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"

	"control-mision/internal/base/i18n"
)

// opencode is run headless, where it reports the usage and the end of every request.
func opencode() commandLine {
	return commandLine{
		pkg:       "opencode-ai",
		login:     `run "opencode auth login", or add the variable of its provider's key to "env" in its partner.yaml`,
		variables: []string{"OPENCODE_API_KEY", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"},
		prepare:   prepareOpenCode,
		drive: func(s *session, _ *launch) driver {
			return driver{
				event:     func(line []byte) bool { return opencodeEvent(s, line) },
				complaint: func(line string) bool { return opencodeComplaint(s, line) },
			}
		},
	}
}

func prepareOpenCode(l *launch) error {
	type agent struct {
		Mode   string `json:"mode"`
		Prompt string `json:"prompt,omitempty"`
		// Permission has patterns for each tool. The last that matches wins, and "*" sorts first.
		Permission map[string]map[string]string `json:"permission"`
	}
	type server struct {
		Type    string   `json:"type"`
		Command []string `json:"command"`
	}
	g := l.grant()
	a := agent{Mode: "primary", Permission: map[string]map[string]string{"*": {"*": "deny"}, "bash": {"*": "deny"}}}
	for _, tool := range append(g.names(map[ability][]string{
		canRead: {"read"}, canList: {"glob", "list"}, canSearch: {"grep"}, canEdit: {"edit"}, canWrite: {"edit"},
		canShell: {"bash"}, canWeb: {"webfetch", "websearch"},
	}), mcpName+"_*") {
		a.Permission[tool] = map[string]string{"*": "allow"}
	}
	if g.has(canWrite) {
		g.commands = append(g.commands, fileCommands...) // it keeps their paths to the folder itself
	}
	for _, line := range g.commandLines() {
		a.Permission["bash"][line+" *"] = "allow"
	}
	// It judges each command of a script by itself.
	for _, line := range g.commandLines() {
		commands, _ := simpleCommands(line)
		for _, argv := range commands {
			a.Permission["bash"][strings.Join(argv, " ")+" *"] = "allow"
		}
	}
	if l.Sandbox != nil {
		a.Permission["external_directory"] = map[string]string{"*": "allow"}
	}
	if l.System != "" {
		system, err := l.file("system.md", l.System)
		if err != nil {
			return err
		}
		a.Prompt = "{file:" + filepath.ToSlash(system) + "}"
	}
	config := struct {
		Agent    map[string]agent  `json:"agent"`
		MCP      map[string]server `json:"mcp,omitempty"`
		Share    string            `json:"share"`
		Snapshot bool              `json:"snapshot"`
	}{Agent: map[string]agent{"mision": a}, Share: "disabled"}
	if len(l.MCP) > 0 {
		config.MCP = map[string]server{mcpName: {"local", l.MCP}}
	}
	l.env = append(l.env, "OPENCODE_CONFIG_CONTENT="+encode(config), "OPENCODE_DISABLE_AUTOUPDATE=1")
	// With no title it spends a request on one. Its retries show only in its logs.
	l.add("run", "--format", "json", "--agent", "mision", "--title", "mision", "--print-logs", "--log-level", "ERROR")
	if id := l.resumes(); id != "" {
		l.add("--session", id)
	}
	if l.Model != "" {
		l.add("--model=" + l.Model)
	}
	return nil
}

// An opencodeStep is the end of one request to the model.
type opencodeStep struct {
	Reason string
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

func (step opencodeStep) usage() Usage {
	t := step.Tokens
	return Usage{
		TokensIn: t.Input + t.Cache.Read + t.Cache.Write, TokensCached: t.Cache.Read, TokensOut: t.Output + t.Reasoning,
		CostUSD: step.Cost,
	}
}

func opencodeEvent(s *session, line []byte) bool {
	var e struct {
		Type, SessionID string
		Part            struct {
			opencodeStep
			Text, Tool string
			State      struct{ Input json.RawMessage }
		}
		Error struct {
			Name string
			Data struct {
				Message    string
				StatusCode int
			}
		}
	}
	_ = json.Unmarshal(line, &e) // a field of another shape is left empty
	part := e.Part
	s.identify(e.SessionID)
	switch e.Type {
	case "step_start":
		s.Text, s.finished, s.Usage.Known = "", false, false
		s.busy = 1 // it tells nothing of a reply or a command until they end
	case "text":
		s.say(part.Text)
	case "tool_use":
		s.job.noteTool(part.Tool, string(part.State.Input))
	case "step_finish":
		s.heard()
		s.busy = 0
		s.Usage.Add(part.usage())
		s.Usage.Known = true
		if part.Reason == "tool-calls" {
			s.turn()
		} else {
			s.endReply(cmp.Or(part.Reason, "stop"))
		}
	case "error":
		if s.failure == nil { // the first says the most
			s.fail(e.Error.Data.StatusCode, cmp.Or(e.Error.Data.Message, e.Error.Name))
		}
	}
	return true
}

func opencodeComplaint(s *session, line string) (keep bool) {
	// Its event for this is only "Unexpected server error".
	if _, reason, found := strings.Cut(line, `error="ProviderModelNotFoundError: `); found {
		reason, _, _ = strings.Cut(reason, `"`)
		s.stop = fail(s.job.Partner, s.job.Model, Model, i18n.Raw(reason))
		return true
	}
	_, said, _ := strings.Cut(line, "error.error=")
	if !strings.Contains(line, `message="stream error"`) || said == "" {
		return s.complain(line)
	}
	if quoted, err := strconv.QuotedPrefix(said); err == nil {
		said, _ = strconv.Unquote(quoted)
	}
	s.retry(0, said)
	return true
}

package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"control-mision/internal/rules/runlog"
)

func codex() commandLine {
	return commandLine{
		pkg: "@openai/codex", login: `run "codex login", or export CODEX_API_KEY`,
		variables: []string{"OPENAI_*", "CODEX_HOME", "CODEX_API_KEY"},
		prepare:   prepareCodex, transcript: codexTranscript,
		drive: func(s *session, l *launch) driver {
			return driver{
				event:     func(line []byte) bool { return codexEvent(s, line) },
				complaint: func(line string) bool { return !strings.Contains(line, " TRACE ") && s.complain(line) },
				finish:    func(context.Context) { finishCodex(s, l) },
			}
		},
	}
}

// codexTrace makes it write a line for each piece of a reply, of which its events say nothing until it is whole.
const codexTrace = "RUST_LOG=error,codex_api::sse=trace,tungstenite::protocol=trace,tungstenite::protocol::frame=off"

func prepareCodex(l *launch) error {
	l.add("exec", "--json", "--skip-git-repo-check", "-c", `approval_policy="never"`)
	if l.Conversation == nil {
		l.add("--ephemeral")
	} else if id := l.resumes(); id != "" {
		l.subcommand = []string{"resume", id, "-"}
	}
	l.add("-c", "allow_login_shell=false") // which would replace the job's PATH
	l.add(codexSandbox(l)...)
	l.env = append(l.env, codexTrace)
	if l.grant().has(canWeb) {
		l.add("-c", `web_search="live"`)
	}
	if l.Model != "" {
		l.add("--model=" + l.Model)
	}
	if len(l.MCP) > 0 {
		key := "mcp_servers." + mcpName
		l.add("-c", key+".command="+encode(l.MCP[0]), "-c", key+".args="+encode(l.MCP[1:]),
			"-c", key+".env_vars="+encode(l.variableNames()), "-c", key+`.default_tools_approval_mode="approve"`)
	}
	// It adds instructions only from an argument, which is limited in size and shown to every user of the machine.
	l.putSystemInPrompt()
	return nil
}

// codexSandbox is the arguments for its own sandbox, in which it runs every command.
func codexSandbox(l *launch) []string {
	edits := l.grant().edits()
	switch {
	case edits && l.Sandbox != nil:
		return []string{"--sandbox", "danger-full-access"} // mision's sandbox takes its place
	case edits && len(l.Commands) == 0:
		return []string{"--sandbox", "workspace-write"}
	case len(l.Commands) == 0:
		return []string{"--sandbox", "read-only"}
	}
	// The setup and the checks need their caches, and sockets.
	folder := "read"
	if edits {
		folder = "write"
	}
	rules := []string{`":root"="read"`, `":tmpdir"="write"`, `":slash_tmp"="write"`, encode(l.Dir) + "=" + encode(folder)}
	for _, cache := range buildCaches(l) {
		rules = append(rules, encode(cache)+`="write"`)
	}
	return []string{
		"-c", `default_permissions="mision"`, "-c", "permissions.mision.network.enabled=true",
		"-c", "permissions.mision.filesystem={" + strings.Join(rules, ",") + "}",
	}
}

// buildCaches are the folders in which the installed toolchains keep what they build and download. They are made
// if need be, since only a folder that exists can be opened to writing.
func buildCaches(l *launch) (folders []string) {
	home := l.variable("HOME")
	caches := cmp.Or(l.variable("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	if runtime.GOOS == "darwin" {
		caches = filepath.Join(home, "Library", "Caches")
	}
	for _, cache := range []struct{ program, variable, usual string }{
		{"go", "GOCACHE", filepath.Join(caches, "go-build")},
		{"go", "GOMODCACHE", filepath.Join(home, "go", "pkg")},
		{"npm", "npm_config_cache", filepath.Join(home, ".npm")},
		{"yarn", "YARN_CACHE_FOLDER", filepath.Join(caches, "yarn")},
		{"pip", "PIP_CACHE_DIR", filepath.Join(caches, "pip")},
		{"uv", "UV_CACHE_DIR", filepath.Join(caches, "uv")},
		{"cargo", "", filepath.Join(cmp.Or(l.variable("CARGO_HOME"), filepath.Join(home, ".cargo")), "registry")},
		{"mvn", "", filepath.Join(home, ".m2", "repository")},
	} {
		folder := cmp.Or(l.variable(cache.variable), cache.usual)
		_, err := exec.LookPath(cache.program)
		if err == nil && filepath.IsAbs(folder) && os.MkdirAll(folder, 0o700) == nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

// codexUsage is always that of the whole conversation.
type codexUsage struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Cached int64 `json:"cached_input_tokens"`
}

func (u codexUsage) usage() Usage {
	return Usage{TokensIn: u.Input, TokensOut: u.Output, TokensCached: u.Cached}
}

// finishCodex leaves in the session only this job's part of the tokens.
func finishCodex(s *session, l *launch) {
	totals, found := s.Usage, s.finished
	if !found {
		totals, found = codexTranscript.readTotals(l)
	}
	if found {
		s.Usage = l.Conversation.sinceLastTotals(totals)
	}
}

func codexEvent(s *session, line []byte) bool {
	var e struct {
		Type, Message string
		Error         struct{ Message string }
		Item          struct {
			Type, Text, Message, Command, Tool string
			Changes                            json.RawMessage
		}
		Thread string `json:"thread_id"`
		Usage  codexUsage
	}
	_ = json.Unmarshal(line, &e) // a field of another shape is left empty
	item := e.Item
	s.identify(e.Thread)
	switch {
	case e.Type == "error":
		s.retry(0, e.Message)
	case e.Type == "turn.failed":
		s.fail(0, e.Error.Message)
	case e.Type == "turn.completed":
		s.Usage = e.Usage.usage()
		s.Usage.Known = true
		s.finished = true
	case item.Type == "error":
		s.job.note(runlog.WarningMark, item.Message)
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

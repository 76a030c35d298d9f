package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/rules/partner"
)

// An account is the folders in which an agent program keeps its login and its settings.
type account []accountDir

// An accountDir is one such folder. The program gets a private one in its place, so that the user's stays as it is,
// and the user's own conversations stay hidden.
type accountDir struct {
	// path is the usual place, and moved the one that a variable may give it.
	path, moved string
	// login is the file with the tokens. It is copied, and kept in step with the user's.
	login string
	// settings are files, which are copied, and folders, which are read-only.
	settings []string
}

func (d accountDir) location() string { return cmp.Or(expand(d.moved), expand(d.path)) }

// claudeState is the file with Claude Code's account and, for some logins, its key. It is beside Claude Code's
// folder, unless a variable moves that.
const claudeState = ".claude.json"

var accounts = map[partner.Kind]account{
	partner.Claude: {{
		path: "~/.claude", moved: "$CLAUDE_CONFIG_DIR/", login: ".credentials.json",
		settings: []string{"settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "rules", "skills"},
	}},
	partner.Codex: {{
		path: "~/.codex", moved: "$CODEX_HOME/", login: "auth.json",
		settings: []string{"config.toml", ".env", "AGENTS.md", "AGENTS.override.md", "prompts", "rules"},
	}},
	partner.Gemini: {{
		path: "~/.gemini", moved: "$GEMINI_CLI_HOME/.gemini", login: "oauth_creds.json",
		settings: []string{
			"settings.json", ".env", "GEMINI.md", "google_accounts.json", "gemini-credentials.json",
			"commands", "extensions", "policies", "skills",
		},
	}},
	partner.OpenCode: {
		{path: "$XDG_DATA_HOME/opencode", login: "auth.json"},
		{
			path: "$XDG_CONFIG_HOME/opencode",
			settings: []string{
				"opencode.json", "opencode.jsonc", "config.json", "package.json", "AGENTS.md",
				"agent", "agents", "command", "commands", "plugin", "plugins", "skills",
			},
		},
		{
			path:     "$OPENCODE_CONFIG_DIR/",
			settings: []string{"opencode.json", "opencode.jsonc", "agents", "commands", "plugins"},
		},
	},
}

// paths lists where the account may be.
func (a account) paths() []string {
	paths := []string{expand("~/" + claudeState)}
	for _, dir := range a {
		paths = append(paths, expand(dir.path), expand(dir.moved))
	}
	return paths
}

// programOf returns the agent program that a partner runs, or "". One of another kind, such as an adapter, is known by
// its command: "claude-agent-acp" uses Claude Code's login.
func programOf(p *partner.Partner) partner.Kind {
	if p == nil {
		return ""
	}
	if accounts[p.Kind] != nil {
		return p.Kind
	}
	for _, word := range p.Command {
		name, _, _ := strings.Cut(filepath.Base(word), "-")
		if accounts[partner.Kind(name)] != nil {
			return partner.Kind(name)
		}
	}
	return ""
}

// A loan is an account that a running program has a copy of.
type loan struct {
	// env has the variables that the program needs to find it.
	env    []string
	logins []*login
	// copies are the files to remove when the program has ended.
	copies []string

	stop, stopped chan struct{}
}

// SessionsDir is the folder that stands for the first of the partner's account, where it keeps its conversations.
func (s Sandbox) SessionsDir() string {
	return filepath.Join(cmp.Or(s.Sessions, s.Private), string(programOf(s.Partner))+"-0")
}

// lendAccount gives the sandbox a copy of its partner's account, if it has one.
func (s Sandbox) lendAccount(m mounts) (*loan, error) {
	l := &loan{stop: make(chan struct{}), stopped: make(chan struct{})}
	program := programOf(s.Partner)
	for i, dir := range accounts[program] {
		if dir.location() == "" {
			continue
		}
		privateDir := filepath.Join(s.Private, string(program)+"-"+strconv.Itoa(i))
		if i == 0 {
			privateDir = s.SessionsDir()
		}
		if err := l.lendDir(m, dir, privateDir); err != nil {
			return nil, err
		}
		if program == partner.Claude {
			if err := l.lendClaudeState(dir, privateDir); err != nil {
				return nil, err
			}
		}
	}
	go l.keepInStep()
	return l, nil
}

func (l *loan) lendDir(m mounts, dir accountDir, privateDir string) error {
	if err := m.replace(dir.location(), privateDir); err != nil {
		return err
	}
	for _, name := range dir.settings {
		// What an earlier run wrote there must not steer this one.
		if err := removeAll(filepath.Join(privateDir, name)); err != nil {
			return err
		}
		source := filepath.Join(dir.location(), name)
		if isDir(source) {
			m.add(mount{path: filepath.Join(realPath(dir.location()), name), source: source, kind: readOnly, rank: named})
			continue
		}
		data, err := os.ReadFile(source)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := l.lendFile(privateDir, name, data); err != nil {
			return err
		}
	}
	if dir.login == "" {
		return nil
	}
	tokens := &login{original: filepath.Join(dir.location(), dir.login), privateDir: privateDir, name: dir.login}
	l.logins = append(l.logins, tokens)
	l.copies = append(l.copies, filepath.Join(privateDir, dir.login))
	if err := removeAll(filepath.Join(privateDir, dir.login)); err != nil {
		return err
	}
	return tokens.sync()
}

func (l *loan) lendFile(privateDir, name string, data []byte) error {
	l.copies = append(l.copies, filepath.Join(privateDir, name))
	return writePrivate(privateDir, name, data)
}

// lendClaudeState copies claudeState into the private folder, where no check or other partner sees it. The copy lacks
// the user's MCP servers, which hold other services' tokens, and their projects.
func (l *loan) lendClaudeState(dir accountDir, privateDir string) error {
	l.env = append(l.env, "CLAUDE_CONFIG_DIR="+dir.location())
	state := map[string]json.RawMessage{}
	data, _ := os.ReadFile(filepath.Join(cmp.Or(expand(dir.moved), home()), claudeState))
	_ = json.Unmarshal(data, &state) // with none to read, it starts as on a new machine
	delete(state, "mcpServers")
	delete(state, "projects")
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return l.lendFile(privateDir, claudeState, data)
}

// syncInterval is how soon a refreshed token reaches the other side. A provider may revoke the old one at once.
const syncInterval = 500 * time.Millisecond

func (l *loan) keepInStep() {
	defer close(l.stopped)
	for {
		select {
		case <-l.stop:
			return
		case <-time.After(syncInterval):
			_ = l.sync() // close reports what still fails
		}
	}
}

func (l *loan) sync() (err error) {
	for _, tokens := range l.logins {
		err = errors.Join(err, tokens.sync())
	}
	return err
}

// close saves refreshed tokens, and removes the copies. They stay if the tokens could not be saved.
func (l *loan) close() error {
	close(l.stop)
	<-l.stopped
	if err := l.sync(); err != nil {
		return err
	}
	var err error
	for _, file := range l.copies {
		err = errors.Join(err, removeAll(file))
	}
	return err
}

package state

import (
	"os"
	"path"
	"slices"
	"strings"

	"control-mision/internal/rules/config"
	"control-mision/internal/store/trust"
	"control-mision/internal/store/workspace"
)

// ScriptPrefix starts the path of every script that is given events.
const ScriptPrefix = "hooks/on-"

// IsScript reports whether a path is that of a script that is given events.
func IsScript(file string) bool {
	return strings.HasPrefix(file, ScriptPrefix) && path.Dir(file) == "hooks" && !workspace.IsScratch(path.Base(file))
}

// HookScripts reads the event scripts, by path.
func (s *View) HookScripts() map[string][]byte {
	scripts := map[string][]byte{}
	entries, _ := os.ReadDir(s.Workspace.Abs("hooks"))       // with no folder there are none
	entries, _ = s.Workspace.WithoutCopies("hooks", entries) // the catalog reports them
	for _, e := range entries {
		if file := "hooks/" + e.Name(); IsScript(file) {
			scripts[file] = s.Workspace.ReadFile(file).Data
		}
	}
	return scripts
}

// A TrustState compares what the workspace says with what this machine has accepted.
type TrustState struct{ current, Accepted trust.Settings }

// TrustState compares the workspace's settings with those that this machine has accepted.
func (s *View) TrustState() TrustState {
	t := TrustState{SettingsOf(s.Catalog, s.HookScripts()), trust.Load(s.Workspace.Root)}
	if t.sandboxIsUnused(s.Catalog) {
		delete(t.current, SettingSandbox)
	}
	if s.UntrustedApproval {
		t.current[settingApproval] = "auto\n"
	}
	return t
}

// Holds reports whether a setting is as this machine accepted it.
func (t TrustState) Holds(name string) bool { return t.current[name] == t.Accepted[name] }

// Pending lists the settings that have changed since they were accepted.
func (t TrustState) Pending() []trust.Change { return trust.Diff(t.Accepted, t.current) }

// Untrusted lists the changes that wait for "mision trust".
func (s *View) Untrusted() []trust.Change { return s.TrustState().Pending() }

// Trusted is the config without the settings that are not trusted yet.
func (s *View) Trusted() *config.Config {
	t, c := s.TrustState(), *s.Config
	if !t.Holds(SettingGitea) {
		c.Gitea = config.Gitea{}
	}
	if !t.Holds(SettingExecutor) {
		c.Temporal = config.Temporal{}
	}
	if !t.Holds(settingRepos) {
		c.Repos = nil
	}
	if !t.Holds(settingAccounts) {
		c.People = slices.Clone(c.People)
		for i := range c.People {
			c.People[i].Gitea, c.People[i].Telegram = "", 0
		}
	}
	return &c
}

// HasScripts reports whether any of the settings is an event script.
func HasScripts(settings trust.Settings) bool {
	for name := range settings {
		if IsScript(name) {
			return true
		}
	}
	return false
}

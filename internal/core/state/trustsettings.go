package state

import (
	"encoding/json"
	"fmt"
	"strings"

	"control-mision/internal/rules/config"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
	"control-mision/internal/store/workspace"
)

// The names of the config's settings that need trust.
const (
	settingApproval  = "config: approval"
	SettingGitea     = "config: gitea"
	settingRepos     = "config: repos"
	settingAccounts  = "config: people"
	SettingChecks    = "config: checks"
	SettingSetup     = "config: setup"
	SettingSandbox   = "config: sandbox"
	settingBudget    = "config: budget"
	settingProtected = "config: protected"
	SettingExecutor  = "config: executor"
	SettingMerge     = "config: merge"
)

// SettingsOf lists all in a catalog that can execute, spend or reach a server. Scripts are by path.
func SettingsOf(c *workspace.Catalog, scripts map[string][]byte) trust.Settings {
	settings := trust.Settings{}
	add := func(name, format string, args ...any) { settings[name] += fmt.Sprintf(format+"\n", args...) }
	if c.Config.AutoApproval {
		add(settingApproval, "auto")
	}
	if g := c.Config.Gitea; g.URL != "" {
		add(SettingGitea, "url: %s\nrepo: %s", g.URL, g.Repo)
	}
	if t := c.Config.Temporal; t.Address != "" {
		add(SettingExecutor, "temporal\naddress: %s\nnamespace: %q\nqueue: %q\ntls: %t\nserver_name: %q",
			t.Address, t.Namespace, t.Queue, t.TLS, t.ServerName)
	}
	for _, r := range c.Config.Repos {
		add(settingRepos, "%q: url %q, base %q, gitea %q", r.Name, r.URL, r.Base, r.Gitea)
		if r.Setup != nil {
			add(SettingSetup, "in %q: %s", r.Name, describeSetup(*r.Setup))
		}
		if r.Checks != nil {
			add(SettingChecks, "in %q, only these %d:", r.Name, len(r.Checks))
		}
		for _, check := range r.Checks {
			add(SettingChecks, "  %s", describeCheck(check))
		}
	}
	for _, name := range c.Config.RepoNames() {
		if repo, _ := c.Config.Repo(name); repo.Merge.Auto { // the name is the config's own
			add(SettingMerge, "automatic, by %s, into the base %q of the repository %q", repo.Merge.Method, repo.Base, name)
		}
	}
	for _, p := range c.Config.People {
		if p.Gitea != "" || p.Telegram != 0 {
			add(settingAccounts, "%q: gitea %q, telegram %d", p.Name, p.Gitea, p.Telegram)
		}
	}
	for _, a := range c.Agents.Roster {
		if r := a.Runtime; r.Partner != "" || r.Model != "" || r.MaxTurns != 0 || len(r.Tools) > 0 {
			add("agent "+a.Name+": runtime", "partner %q, model %q, max_turns %d, tools %q",
				r.Partner, r.Model, r.MaxTurns, r.Tools)
		}
	}
	for _, check := range c.Config.Checks {
		add(SettingChecks, "%s", describeCheck(check))
	}
	if !c.Config.Setup.IsZero() {
		add(SettingSetup, "%s", describeSetup(c.Config.Setup))
	}
	if text := describeSandbox(c.Config); text != "" {
		add(SettingSandbox, "%s", text)
	}
	if b := c.Config.Budget; b != config.Default().Budget {
		add(settingBudget, "tokens %d, usd %g, window %s, reserve %d", b.Tokens, b.USD, b.Window, b.Reserve)
	}
	for _, pattern := range c.Config.Protected {
		add(settingProtected, "%q", pattern)
	}
	for _, p := range c.Partners {
		if p.Enabled && p.Kind != partner.Human {
			settings[PartnerSetting(p.Name)] = DescribePartner(p)
		}
	}
	for file, data := range scripts {
		if len(data) > 0 {
			settings[file] = string(data)
		}
	}
	return settings
}

// DescribePartner is the text that is trusted for a partner. It has every field, so that a new field needs trust
// without anyone having to list it.
func DescribePartner(p *partner.Partner) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(p) // it holds only text and numbers
	return text.String()
}

// describeCheck leaves out the keys that are not set, so that trust which was given before they existed still holds.
func describeCheck(c config.Check) string {
	text := fmt.Sprintf("%q: run %q, for %q", c.Name, c.Run, c.Types)
	if c.Dir != "" {
		text += fmt.Sprintf(", in %q", c.Dir)
	}
	return text + describeList("paths", c.Paths) + describeLimits(c.Command)
}

func describeSetup(s config.Setup) string {
	return fmt.Sprintf("run %q", s.Run) + describeList("when", s.When) + describeList("copy",
		s.Copy) + describeLimits(s.Command)
}

func describeLimits(c config.Command) string {
	text := describeList("env", c.Env)
	if c.Timeout > 0 {
		text += fmt.Sprintf(", timeout %s", c.Timeout)
	}
	return text
}

func describeList(key string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf(", %s %q", key, values)
}

// PartnerSetting is the name under which a partner is trusted.
func PartnerSetting(name string) string { return "partner " + name }

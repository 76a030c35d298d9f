package control

import (
	"encoding/json"
	"fmt"
	"strings"

	"control-mision/internal/config"
	"control-mision/internal/partner"
	"control-mision/internal/trust"
	"control-mision/internal/workspace"
)

// The names of the config's settings that need trust.
const (
	settingApproval  = "config: approval"
	settingGitea     = "config: gitea"
	settingRepos     = "config: repos"
	settingAccounts  = "config: people"
	settingChecks    = "config: checks"
	settingBudget    = "config: budget"
	settingProtected = "config: protected"
	settingExecutor  = "config: executor"
)

// settingsOf lists all in a catalog that can execute, spend or reach a server. Scripts are by path.
func settingsOf(c *workspace.Catalog, scripts map[string][]byte) trust.Settings {
	settings := trust.Settings{}
	add := func(name, format string, args ...any) { settings[name] += fmt.Sprintf(format+"\n", args...) }
	if c.Config.AutoApproval {
		add(settingApproval, "auto")
	}
	if g := c.Config.Gitea; g.URL != "" {
		add(settingGitea, "url: %s\nrepo: %s", g.URL, g.Repo)
	}
	if t := c.Config.Temporal; t.Address != "" {
		add(settingExecutor, "temporal\naddress: %s\nnamespace: %q\nqueue: %q\ntls: %t\nserver_name: %q", t.Address, t.Namespace, t.Queue, t.TLS, t.ServerName)
	}
	for _, r := range c.Config.Repos {
		add(settingRepos, "%q: url %q, base %q, gitea %q", r.Name, r.URL, r.Base, r.Gitea)
	}
	for _, p := range c.Config.People {
		if p.Gitea != "" || p.Telegram != 0 {
			add(settingAccounts, "%q: gitea %q, telegram %d", p.Name, p.Gitea, p.Telegram)
		}
	}
	for _, a := range c.Agents {
		if r := a.Runtime; r.Partner != "" || r.Model != "" || r.MaxTurns != 0 || len(r.Tools) > 0 {
			add("agent "+a.Name+": runtime", "partner %q, model %q, max_turns %d, tools %q", r.Partner, r.Model, r.MaxTurns, r.Tools)
		}
	}
	for _, check := range c.Config.Checks {
		add(settingChecks, "%q: run %q, for %q", check.Name, check.Run, check.Types)
	}
	if b := c.Config.Budget; b != config.Default().Budget {
		add(settingBudget, "tokens %d, usd %g, window %s, reserve %d", b.Tokens, b.USD, b.Window, b.Reserve)
	}
	for _, pattern := range c.Config.Protected {
		add(settingProtected, "%q", pattern)
	}
	for _, p := range c.Partners {
		if p.Enabled && p.Kind != partner.Human {
			settings[partnerSetting(p.Name)] = describePartner(p)
		}
	}
	for file, data := range scripts {
		if len(data) > 0 {
			settings[file] = string(data)
		}
	}
	return settings
}

// describePartner has every field, so that a new one needs trust without anyone remembering to list it.
func describePartner(p *partner.Partner) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(p) // it holds only text and numbers
	return text.String()
}

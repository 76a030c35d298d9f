package state

import (
	"context"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
	"control-mision/internal/store/workspace"
)

// SandboxMode is the mode for a partner's runs or, given nil, for the setup and the checks alone. A partner that asks for
// a sandbox gets one unless the config turns it off in so many words.
func (s *View) SandboxMode(p *partner.Partner) config.SandboxMode {
	if s.Config.Sandbox == "" && p != nil && p.Sandbox {
		return config.SandboxAuto
	}
	return s.Config.Sandbox
}

// RequireSandbox refuses if a mode requires a sandbox, and this machine has none.
func RequireSandbox(ctx context.Context, mode config.SandboxMode) *mission.Refusal {
	if mode != config.SandboxRequired {
		return nil
	}
	missing := sandbox.Probe(ctx)
	if missing == nil {
		return nil
	}
	return &mission.Refusal{
		Message: i18n.Textf("the config requires a sandbox, and %s", missing.Reason),
		Hint:    missing.Remedy,
	}
}

// describeSandbox is the sandbox's setting for trust. It is empty with neither key, so older trust still holds.
func describeSandbox(c *config.Config) string {
	paths := c.SandboxPaths
	text := string(c.Sandbox) + describeList("read", paths.Read) + describeList("write", paths.Write) +
		describeList("hide", paths.Hide)
	return strings.TrimPrefix(text, ", ")
}

// sandboxIsUnused reports whether the sandbox is on, opens no path, was never trusted here, and has nothing that could
// run in it. It then waits for no trust, so that a clone of a new workspace needs none.
func (t TrustState) sandboxIsUnused(c *workspace.Catalog) bool {
	paths := c.Config.SandboxPaths
	plain := c.Config.Sandbox.On() && len(paths.Read)+len(paths.Write) == 0
	runs := slices.ContainsFunc(c.Partners, func(p *partner.Partner) bool { return p.Enabled && p.Kind.Runs() })
	return plain && t.Accepted[SettingSandbox] == "" && !runs && t.current[SettingChecks] == "" &&
		t.current[SettingSetup] == ""
}

// SandboxIsUnused reports whether the sandbox is one that needs no trust yet. The command that gives the machine its
// first partner trusts such a sandbox too. From then on, to weaken it takes "mision trust".
func (s *View) SandboxIsUnused() bool { return s.TrustState().sandboxIsUnused(s.Catalog) }

// TrustSandbox trusts the sandbox's settings as the view has them.
func (s *View) TrustSandbox() error {
	change := trust.Change{Name: SettingSandbox, After: SettingsOf(s.Catalog, nil)[SettingSandbox]}
	return trust.Accept(s.Workspace.Root, []trust.Change{change})
}

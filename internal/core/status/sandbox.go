package status

import (
	"context"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/partner"
)

// checkSandbox says whether runs are confined on this machine, and what to do if they are not.
func checkSandbox(ctx context.Context, s *state.View) Finding {
	const (
		name       = "sandbox"
		unconfined = "agents and checks run with all your files in reach"
	)
	mode := s.Config.Sandbox
	if mode == config.SandboxOff {
		return Finding{name, Healthy, "it is turned off, so " + unconfined, ""}
	}
	missing := sandbox.Probe(ctx)
	switch {
	case mode == "":
		hint := `add "sandbox: auto" to ` + config.Path + `, and run "mision trust"`
		if missing != nil {
			hint += "; also, " + missing.Error() + ": " + missing.Remedy.String()
		}
		return Finding{name, Warning, "the config asks for none, so " + unconfined, hint}
	case missing != nil && mode == config.SandboxRequired && s.Config.Executor == config.Local:
		return Finding{
			name,
			Broken,
			missing.Error() + ", and the config requires a sandbox, so nothing runs",
			missing.Remedy.String(),
		}
	case missing != nil && mode == config.SandboxRequired:
		return Finding{name, Warning, missing.Error() + ", so nothing runs on this machine", missing.Remedy.String()}
	case missing != nil:
		return Finding{name, Warning, missing.Error() + ", so " + unconfined, missing.Remedy.String()}
	}
	var outside []string
	for _, p := range s.Partners {
		if p.Enabled && p.Kind == partner.Command && !p.Sandbox {
			outside = append(outside, p.Name)
		}
	}
	message := "agent programs, the setup and the checks run in " + sandbox.Name
	if len(outside) > 0 {
		message += `; these run outside it, as their files lack "sandbox: true": ` + strings.Join(outside, ", ")
	}
	return Finding{name, Healthy, message, ""}
}

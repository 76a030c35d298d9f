package localrun

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// probeTimeout leaves time for a launcher such as npx to download its program.
const probeTimeout = time.Minute

// ProbeACP starts an ACP agent as for a question, in its sandbox and in a copy of the base, and refuses unless it
// answers the protocol's first request. It opens no session, so nothing is spent. A partner of another kind passes.
func ProbeACP(ctx context.Context, s *state.View, p *partner.Partner) error {
	if p.Kind != partner.ACP {
		return nil
	}
	box, err := sandboxFor(ctx, s, s.SandboxMode(p), func(string, string) {}) // a run gives the warning
	if err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "mision-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	dir := filepath.Join(temp, "empty")
	if folder, err := checkOutCode(ctx, &runs.Consultation{View: s}, "", box); err == nil {
		defer folder.Release()
		dir, box = folder.Dir, folder.Sandbox()
	} else if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if box != nil {
		box.Dir, box.ReadOnly, box.Partner = dir, true, p
		box.Private = cmp.Or(box.Private, filepath.Join(temp, "sandbox"))
		box.Sessions = filepath.Join(temp, "sessions")
	}
	err = runner.InitializeACP(ctx, runner.Job{
		Partner: p, Root: s.Workspace.Root, Dir: dir, Sandbox: box, Timeout: probeTimeout, MaxOutput: runner.DefaultMaxOutput,
	})
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return mission.Refuse(i18n.Textf(`correct its "command", which "mision partner info %s" shows`, p.Name),
		"%s cannot work: %s", p.Name, i18n.Of(err))
}

package process

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"

	"control-mision/internal/execution/sandbox"
)

// runSandboxed runs the process that starts this one in its sandbox.
func (p Command) runSandboxed(ctx context.Context) (Output, error) {
	// A missing program is the same error as without a sandbox, where bubblewrap would only exit with 1.
	if name := p.Argv[0]; filepath.Base(name) == name {
		if _, err := exec.LookPath(name); err != nil {
			return Output{}, err
		}
	}
	wrapped, done, err := p.Sandbox.Wrap(ctx, sandbox.Command{Argv: p.Argv, Dir: p.Dir, Env: p.Env})
	if err != nil {
		return Output{}, err
	}
	p.Argv, p.Dir, p.Env, p.Sandbox = wrapped.Argv, wrapped.Dir, wrapped.Env, nil
	output, err := p.Run(ctx)
	doneErr := done()
	return output, cmp.Or(err, doneErr)
}

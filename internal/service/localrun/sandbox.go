package localrun

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/execution/process"
	"control-mision/internal/execution/relay"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/partner"
	"control-mision/internal/service/servicelog"
)

// sandboxFor returns what every sandbox of a workspace has, or nil if there is to be none. If the mode asks for one
// that this machine lacks, it refuses or warns.
func sandboxFor(
	ctx context.Context, s *state.View, mode config.SandboxMode, warn func(message, hint string),
) (*sandbox.Sandbox, error) {
	if !mode.On() {
		return nil, nil
	}
	if refusal := state.RequireSandbox(ctx, mode); refusal != nil {
		return nil, refusal
	}
	if missing := sandbox.Probe(ctx); missing != nil {
		warn("there is no sandbox, as "+missing.Error(), missing.Remedy.String())
		return nil, nil
	}
	hidden := slices.Concat(
		s.Workspace.Siblings(),
		[]string{s.Workspace.Root, s.Workspace.CommonDir(), workdir.CacheDir()},
	)
	return &sandbox.Sandbox{Hidden: hidden, Paths: s.Config.SandboxPaths}, nil
}

// sandboxForRun is sandboxFor with the warning in the run's log and, once, in the process's.
func (h *Host) sandboxForRun(
	ctx context.Context,
	s *state.View,
	p *partner.Partner,
	dir *Dir,
) (*sandbox.Sandbox, error) {
	return sandboxFor(ctx, s, s.SandboxMode(p), func(message, hint string) {
		dir.Logf("%s: %s", message, hint)
		h.Log.Add("sandbox", servicelog.Warning(message, hint))
	})
}

// RequireSandbox refuses if runs are for this machine, and it lacks the sandbox that the config requires.
func (h *Host) RequireSandbox(ctx context.Context) error {
	s, err := h.Store.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil || s.Config.Executor != config.Local {
		return err
	}
	if refusal := state.RequireSandbox(ctx, s.Config.Sandbox); refusal != nil {
		return refusal
	}
	if s.Config.Sandbox.On() {
		go sandbox.Probe(ctx) //nolint:errcheck // the first run then finds it done, or probes again and says what is wrong
	}
	return nil
}

// confine puts a job in its folder's sandbox, unless there is none or the partner is a command that does not ask for it.
func confine(job *runner.Job, box *sandbox.Sandbox) {
	if box == nil || job.Partner.Kind == partner.Command && !job.Partner.Sandbox {
		return
	}
	box.Partner = job.Partner
	job.Sandbox = box
}

// runWithSocket runs a job and, if it is a program in a sandbox, carries out its mision commands meanwhile. Each runs in
// a process with the job's variables, so it acts as the run's agent whatever the client says.
func (h *Host) runWithSocket(ctx context.Context, dir *Dir, job runner.Job) (runner.Result, error) {
	if job.Sandbox == nil || job.Partner.Kind.Server() {
		return runner.Run(ctx, job)
	}
	job.Sandbox.Socket = filepath.Join(dir.TempDir, "socket")
	job.Sandbox.Read = append(job.Sandbox.Read, h.program)
	server, err := relay.Listen(ctx, job.Sandbox.Socket, relay.Program{
		Path: h.program,
		Dir:  job.Root,
		Env:  slices.Concat(process.Inherited(), job.Env, []string{"PATH=" + os.Getenv("PATH")}),
	})
	if err != nil {
		return runner.Result{Usage: runner.Usage{Known: true}}, obstaclef("Its socket cannot be opened: %v", err)
	}
	defer server.Close()
	return runner.Run(ctx, job)
}

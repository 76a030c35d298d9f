// Package proof runs a repository's setup and checks on a clean checkout of a commit.
package proof

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/process"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/runlog"
	"control-mision/internal/store/secret"
)

// A Prover runs one repository's setup and checks.
type Prover struct {
	Pool  workdir.Pool
	Setup config.Setup
	// Timeout bounds a command that has no limit of its own.
	Timeout time.Duration
	// Env has more variables for the commands, as NAME=value.
	Env []string
	// Output gets the commands' output as it comes, and Logf gets a line for each step.
	Output io.Writer
	Logf   func(format string, args ...any)
	// SkipCacheWrites stops results from being cached. Set it when an agent controls the caller's environment, and so
	// could forge a pass.
	SkipCacheWrites bool

	copies       workdir.Copies
	copiesLoaded bool
}

// maxSettingsFile is the size past which a copied file is taken for data, and not searched for secrets.
const maxSettingsFile = 64 << 10

// copiedFiles returns the files that the setup copies from the user's checkout. They are read once, so that the agent
// and the checks see the same content.
func (p *Prover) copiedFiles(ctx context.Context) (workdir.Copies, error) {
	if p.copiesLoaded {
		return p.copies, nil
	}
	copies, err := workdir.ReadCopies(ctx, p.Pool.Source.UserDir, p.Setup.Copy)
	if err != nil {
		return nil, err
	}
	for _, pattern := range copies.Unmatched(p.Setup.Copy) {
		p.Logf("copy: your checkout has no untracked file that matches %s", pattern)
	}
	for _, file := range copies {
		if len(file.Data) <= maxSettingsFile {
			secret.AddFile(file.Data)
		}
	}
	p.copies, p.copiesLoaded = copies, true
	return copies, nil
}

func (p *Prover) runSetup(ctx context.Context, folder *workdir.Folder) error {
	result, err := p.RunCheck(ctx, folder, config.Check{Command: p.Setup.Command})
	if err == nil && !result.Passed {
		return &result
	}
	return err
}

// Prove returns the first failure of the setup or of some checks on a commit, or nil. What has passed on the same
// files does not run again.
func (p *Prover) Prove(ctx context.Context, target checkout.Target, checks config.Checks) (*Result, error) {
	if len(checks) == 0 {
		return nil, nil
	}
	cache, err := p.passCacheFor(ctx, target.Commit)
	if err != nil {
		return nil, err
	}
	var pending config.Checks
	for _, check := range checks {
		if cache.has(check) {
			p.Logf("%s", runlog.CommandStep(check.Name, "it has passed on these files already"))
		} else {
			pending = append(pending, check)
		}
	}
	if len(pending) == 0 {
		return nil, nil
	}
	failure, err := p.FirstFailure(ctx, target, pending)
	if failure != nil && failure.Check != "" && len(pending) < len(checks) {
		// It may need what an earlier check builds.
		return p.FirstFailure(ctx, target, checks)
	}
	return failure, err
}

// FirstFailure is Prove without the cache: every check runs until one fails. With no checks, it runs only the setup.
func (p *Prover) FirstFailure(ctx context.Context, target checkout.Target, checks config.Checks) (*Result, error) {
	results, err := p.run(ctx, target, checks, true)
	if err != nil || len(results) == 0 || results[len(results)-1].Passed {
		return nil, err
	}
	return &results[len(results)-1], nil
}

// RunAll runs every check, whatever has passed before or fails now. If the setup fails, that is the only result.
func (p *Prover) RunAll(ctx context.Context, target checkout.Target, checks config.Checks) ([]Result, error) {
	return p.run(ctx, target, checks, false)
}

func (p *Prover) run(
	ctx context.Context,
	target checkout.Target,
	checks config.Checks,
	stopAtFailure bool,
) (results []Result, err error) {
	cache, err := p.passCacheFor(ctx, target.Commit)
	if err != nil {
		return nil, err
	}
	folder, err := p.Pool.Acquire(workdir.ForChecks)
	if err != nil {
		return nil, err
	}
	defer folder.Release()
	// Checks see the whole commit, even if the user's checkout is sparse.
	target.Sparse = false
	err = p.Prepare(ctx, folder, target)
	defer killLeftovers(folder.Dir)
	if failure, ok := errors.AsType[*Result](err); ok {
		return []Result{*failure}, nil
	}
	if err != nil {
		return nil, err
	}
	for _, check := range checks {
		result, err := p.RunCheck(ctx, folder, check)
		if err != nil {
			return nil, err
		}
		if !p.SkipCacheWrites {
			cache.record(check, result.Passed)
		}
		results = append(results, result)
		if stopAtFailure && !result.Passed {
			break
		}
	}
	return results, nil
}

// Prepare makes a folder ready with a commit. If the setup fails, the error is a *Result.
func (p *Prover) Prepare(ctx context.Context, folder *workdir.Folder, target checkout.Target) error {
	copies, err := p.copiedFiles(ctx)
	if err != nil {
		return err
	}
	killLeftovers(folder.Dir) // a mision that was killed may have left some
	target.Log = p.Logf
	return folder.Prepare(ctx, workdir.PrepareOptions{Target: target, Setup: p.Setup, Copies: copies, Run: p.runSetup})
}

// folderVariable marks the processes that a setup or a check starts in a folder.
const folderVariable = "MISION_FOLDER"

func folderMark(dir string) string { return fmt.Sprint(folderVariable, "=", dir) }

// killLeftovers kills the processes that earlier commands left running in a folder, as they could change its files
// during the next check.
func killLeftovers(dir string) { process.KillMarked(folderMark(dir), 0) }

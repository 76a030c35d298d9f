package localrun

import (
	"context"
	"os"
	"path/filepath"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/runs"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
)

// Answer runs an agent read-only on a prompt, in a checkout of the mission that it is about or in an empty folder.
func (h *Host) Answer(ctx context.Context, c *runs.Consultation, dir *Dir, prompt string) (runner.Result, error) {
	unspent := runner.Result{Usage: runner.Usage{Known: true}}
	workDir := filepath.Join(dir.TempDir, "empty")
	if c.Mission != nil {
		folder, err := checkOutMission(ctx, c)
		if err != nil {
			return unspent, err
		}
		defer folder.Release()
		workDir = folder.Dir
	} else if err := os.Mkdir(workDir, 0o700); err != nil {
		return unspent, err
	}
	job, err := h.NewJob(ctx, c.View, c.Profile, c.Backend, dir, workDir, string(c.Task.Mission))
	if err != nil {
		return unspent, err
	}
	job.Prompt = prompt
	job.ReadOnly = true
	job.Toolbox.Send = nil // if an answer could ask a question, two agents might never stop
	return h.RunPartner(ctx, dir, job)
}

// checkOutMission returns a folder with a mission's code, for an answer about it.
func checkOutMission(ctx context.Context, c *runs.Consultation) (*workdir.Folder, error) {
	code, err := coderepo.Open(c.View, c.Mission)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	target := checkout.Target{Branch: c.Mission.ID.Branch(), Sparse: true}
	target.Commit, err = code.Tip(ctx, target.Branch, false)
	if err == nil && target.Commit == "" {
		_, target.Commit, err = code.Base(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	folder, err := poolOf(c.View, code).Acquire(workdir.WithoutSetup)
	if err != nil {
		return nil, err
	}
	folder.Author = authorOf(c.Claim)
	if err := folder.Prepare(ctx, workdir.PrepareOptions{Target: target}); err != nil {
		folder.Release()
		return nil, err
	}
	return folder, nil
}

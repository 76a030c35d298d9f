package localrun

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/runs"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// Answer runs an agent read-only on a conversation, in a checkout of the code that it is about. Where there can be
// none, a question about no mission is still answered, in an empty folder, and the agent is told why.
// The format may be nil.
func (h *Host) Answer(
	ctx context.Context, c *runs.Consultation, dir *Dir, conversation string, format *runner.Format,
) (runner.Result, error) {
	unspent := runner.Result{Usage: runner.Usage{Known: true}}
	box, err := h.sandboxForRun(ctx, c.View, c.Backend, dir)
	if err != nil {
		return unspent, err
	}
	workDir := filepath.Join(dir.TempDir, "empty")
	var aboutFolder string
	folder, err := checkOutCode(ctx, c, conversation, box)
	switch {
	case err == nil:
		defer folder.Release()
		workDir, box = folder.Dir, folder.Sandbox()
		aboutFolder = c.View.Localize(
			"You have a copy of the project's code. To answer about it, read the file that is named, or search for it.")
	case c.Mission != nil || ctx.Err() != nil:
		return unspent, err
	default:
		dir.Logf("answering without the code: %v", err)
		aboutFolder = c.View.Localize("You cannot see the project's code (%v). Say so if the answer depends on it.", err)
		if err := os.Mkdir(workDir, 0o700); err != nil {
			return unspent, err
		}
	}
	latest, err := h.readForPrompt(ctx)
	if err != nil {
		return unspent, err
	}
	job, err := h.NewJob(ctx, c.View, latest, c.Profile, c.Backend, dir, workDir, string(c.Task.Mission))
	if err != nil {
		return unspent, err
	}
	job.Prompt = paragraphs(job.Prompt, aboutFolder, conversation)
	job.Question = conversation
	job.Format = format
	job.ReadOnly = true
	// If an answer could ask a question, two agents might never stop.
	job.MCP = h.mcpServer(readingTools)
	job.Toolbox.Send = nil
	if box != nil {
		box.Dir, box.ReadOnly = workDir, true
		box.Private = cmp.Or(box.Private, filepath.Join(dir.TempDir, "sandbox"))
		box.Sessions = filepath.Join(dir.TempDir, "sessions")
	}
	confine(&job, box)
	return h.RunPartner(ctx, dir, job)
}

// checkOutCode returns a folder with a mission's branch or, if there is no mission or no branch, with the base.
func checkOutCode(
	ctx context.Context, c *runs.Consultation, conversation string, box *sandbox.Sandbox,
) (*workdir.Folder, error) {
	about := c.Mission
	if about == nil {
		about = &mission.Mission{Repo: lastRepoNamed(c.View.Config.Repos, conversation)}
	}
	code, err := coderepo.Open(c.View, about)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	target := checkout.Target{Sparse: true}
	if c.Mission != nil {
		target.Branch = c.Mission.ID.Branch()
		target.Commit, err = code.Tip(ctx, target.Branch, false)
	}
	if err == nil && target.Commit == "" {
		target.Branch, target.Commit, err = code.Base(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	folder, err := poolOf(c.View, code, box).Acquire(workdir.WithoutSetup)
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

// lastRepoNamed returns the entry of "repos" that a text names last. If it names none, that is the first entry.
func lastRepoNamed(repos []config.Repo, text string) (name string) {
	asWords := func(text string) string { return " " + strings.Join(document.Words(text), " ") + " " }
	words, latest := asWords(text), -2
	for _, repo := range repos {
		if at := strings.LastIndex(words, asWords(repo.Name)); at > latest {
			name, latest = repo.Name, at
		}
	}
	return name
}

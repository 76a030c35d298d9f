package localrun

import (
	"cmp"
	"context"
	"errors"
	"io"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A CheckRequest asks for the setup and the checks to be run by hand.
type CheckRequest struct {
	// Mission is the one whose branch is checked. With none, it is the base of Repo or, with neither, of every repository.
	Mission, Repo string
	// FromSandbox is set for a request from an agent in a sandbox, whose code must not run outside one.
	FromSandbox bool
	// Output gets the commands' output as it comes, and Note a line for each step.
	Output io.Writer
	Note   func(format string, args ...any)
}

// A CheckReport is how the setup and the checks went.
type CheckReport struct {
	Passed bool      `json:"passed"`
	Repos  []Checked `json:"repos"`
}

// Checked is how they went on one commit.
type Checked struct {
	Repo    string         `json:"repo"`
	Branch  string         `json:"branch"`
	Commit  gitrepo.ID     `json:"commit"`
	Results []proof.Result `json:"results"`
}

// Check runs the setup and every check on a clean checkout, as a run's proof would. It changes no mission.
func Check(ctx context.Context, s *state.View, request CheckRequest) (*CheckReport, error) {
	if err := status.MayRunChecks(s); err != nil {
		return nil, err
	}
	subjects := everyRepository(s.Config)
	if request.Repo != "" {
		subjects = []*mission.Mission{{Repo: request.Repo}}
	}
	if request.Mission != "" {
		it, err := s.Mission(s.PreferUnfinished(mission.ParseRef(request.Mission).Mission))
		if err != nil {
			return nil, err
		}
		subjects = []*mission.Mission{cmp.Or(it.Current, &mission.Mission{ID: it.ID()})}
	}
	mode := s.SandboxMode(nil)
	if request.FromSandbox {
		mode = config.SandboxRequired
	}
	box, err := sandboxFor(ctx, s, mode, func(message, hint string) { request.Note("%s: %s", message, hint) })
	if err != nil {
		return nil, err
	}
	report := &CheckReport{Passed: true}
	for _, m := range subjects {
		checked, err := checkBranchOf(ctx, s, m, box, request)
		if err != nil {
			return nil, err
		}
		for _, result := range checked.Results {
			report.Passed = report.Passed && result.Passed
		}
		report.Repos = append(report.Repos, checked)
	}
	return report, nil
}

// everyRepository has, for each repository, a mission with no id that is about it.
func everyRepository(c *config.Config) (missions []*mission.Mission) {
	for _, name := range c.RepoNames() {
		missions = append(missions, &mission.Mission{Repo: name})
	}
	return missions
}

// checkBranchOf checks a mission's branch or, if it has none, its base.
func checkBranchOf(
	ctx context.Context,
	s *state.View,
	m *mission.Mission,
	box *sandbox.Sandbox,
	request CheckRequest,
) (Checked, error) {
	code, err := coderepo.Open(s, m)
	if err != nil {
		return Checked{}, err
	}
	defer code.Close()
	base, baseTip, err := code.Base(ctx, true)
	if err != nil {
		return Checked{}, err
	}
	target := checkout.Target{Commit: baseTip, Branch: base, Base: base, BaseCommit: baseTip}
	if m.ID != "" {
		tip, err := code.Tip(ctx, m.ID.Branch(), true)
		if err != nil {
			return Checked{}, err
		}
		if tip != "" {
			target.Commit, target.Branch = tip, m.ID.Branch()
		} else {
			request.Note("%s has no branch yet, so its base is checked", m.ID)
		}
	}
	checked := Checked{Repo: cmp.Or(code.Name, code.Source().UserDir), Branch: target.Branch, Commit: target.Commit}
	request.Note("a clean checkout of %s at %s, from %s", checked.Branch, checked.Commit.Short(), checked.Repo)
	prover := proverOf(s, code, box, request.Output, request.Note)
	prover.SkipCacheWrites = s.Store.InRun()
	results, err := prover.RunAll(ctx, target, code.Checks)
	checked.Results = append([]proof.Result{}, results...)
	return checked, err
}

// Clean frees the folders that are kept for the workspace's repositories, and prunes the refs that nothing needs.
func Clean(ctx context.Context, c *state.Store, s *state.View, unsavedToo bool) ([]workdir.CleanResult, error) {
	if c.InRun() {
		return nil, mission.Refuse("ask a person", "a running agent cannot remove folders")
	}
	for orphan := range Orphans(c.Local.RunsDir()) {
		orphan.Unlock()
		if unsavedToo {
			return nil, mission.Refuse(`"mision run" saves its work first`,
				"the run of %s was cut short, and is not settled yet", orphan.Claim.Task)
		}
	}
	pools := []workdir.Pool{{Source: checkout.Source{GitDir: c.Workspace.CommonDir()}, TakenOver: takenOver(s)}}
	results := []workdir.CleanResult{}
	var pruneErr error
	for _, m := range everyRepository(s.Config) {
		code, err := coderepo.Open(s, m)
		if err != nil { // the folders of one that is gone are removed in any case
			continue
		}
		pools = append(pools, poolOf(s, code, nil))
		pruning, err := code.Prune(ctx, s)
		code.Close()
		pruneErr = errors.Join(pruneErr, err)
		for _, ref := range pruning.Deleted {
			results = append(results, workdir.CleanResult{Path: ref, Status: workdir.Pruned})
		}
		for _, kept := range pruning.Kept {
			results = append(results, workdir.CleanResult{Path: kept.Ref, Status: workdir.Kept, Reason: kept.Reason})
		}
	}
	cleaned, err := workdir.Clean(pools, unsavedToo)
	return append(results, cleaned...), errors.Join(err, pruneErr)
}

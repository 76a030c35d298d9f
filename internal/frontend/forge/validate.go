package forge

import (
	"cmp"
	"context"
	"slices"

	"control-mision/internal/core/review"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// planMarker marks the comment that says what merging a pull request would do.
const planMarker = "plan"

// validatePulls keeps the status and the plan of each open pull request true to what merging it now would give.
func (r *repoPoll) validatePulls(ctx context.Context) error {
	if !r.isWorkspace() {
		return nil
	}
	tip, err := review.RemoteTip(r.view)
	if err != nil || tip == "" {
		return err
	}
	for _, pull := range inOrder(r.pulls) {
		if pull.Open {
			err = cmp.Or(err, r.validateIfChanged(ctx, pull, tip))
		}
	}
	return err
}

func (r *repoPoll) targetsWorkspace(pull *Pull) bool { return pull.Base == r.view.Head.Branch }

func (r *repoPoll) validateIfChanged(ctx context.Context, pull *Pull, tip gitrepo.ID) (err error) {
	if r.targetsWorkspace(pull) {
		if r.validated[pull.Number] != pull.Commit+" "+string(tip) {
			_, err = r.validateNow(ctx, pull)
		}
		return err
	}
	// A status belongs to a commit, so a commit that is also proposed for the workspace must not pass unchecked.
	proposesSameCommit := func(other *Pull) bool {
		return other.Open && r.targetsWorkspace(other) && other.Commit == pull.Commit
	}
	if r.validated[pull.Number] == pull.Commit || slices.ContainsFunc(inOrder(r.pulls), proposesSameCommit) {
		return nil
	}
	err = r.client.SetStatus(pull.Commit, Status{Passed: true, Summary: r.view.Localize("Not for the workspace's branch")})
	if err == nil {
		r.validated[pull.Number] = pull.Commit
	}
	return err
}

// validateNow reviews a pull request into the workspace's branch, and gives it its status and its plan.
func (r *repoPoll) validateNow(ctx context.Context, pull *Pull) (*review.Review, error) {
	tip, err := review.RemoteTip(r.view)
	if err != nil {
		return nil, err
	}
	found, commit, err := review.PullRequest(ctx, r.view, pull.Number, gitrepo.ID(pull.Commit), tip)
	if err != nil {
		return nil, err
	}
	earlier, err := r.findMarked(pull.Number, planMarker)
	if err == nil && (found.Relevant || earlier != nil) {
		err = r.putComment(pull.Number, planMarker, r.describePlan(found))
	}
	err = cmp.Or(r.client.SetStatus(string(commit), r.statusFor(found, pull.URL)), err)
	if err == nil {
		pull.Commit = string(commit)
		r.validated[pull.Number] = pull.Commit + " " + string(tip)
	}
	return found, err
}

func (r *repoPoll) statusFor(found *review.Review, url string) Status {
	status := Status{Passed: !found.Diagnostics.Failed() && !found.NeedsUpdate, URL: url}
	switch {
	case found.Diagnostics.Failed():
		status.Summary = r.view.Localize("%d errors", len(found.Diagnostics.Errors()))
	case found.NeedsUpdate:
		status.Summary = r.view.Localize("Comment /mision update or /mision merge")
	case found.Relevant:
		status.Summary = r.view.Localize("Valid: %d missions", len(found.Missions))
	default:
		status.Summary = r.view.Localize("No workspace file changes")
	}
	return status
}

// maxMarked is how many of the commits that have come since the last poll get a status, and maxMarkedAtFirst how many
// of the newest do on a machine that has marked none.
const maxMarked, maxMarkedAtFirst = 200, 20

// markCommits gives a status to each commit that has been pushed to the workspace's branch.
func (r *repoPoll) markCommits(ctx context.Context) error {
	tip, err := review.RemoteTip(r.view)
	cursor := r.core.Local.Marked()
	last, limit := cursor.Get(), maxMarked
	if !r.isWorkspace() || err != nil || tip == last || tip == "" {
		return err
	}
	if !r.view.Workspace.HasCommit(last) {
		last, limit = "", maxMarkedAtFirst
	}
	commits, err := r.view.Workspace.Latest(ctx, gitrepo.Since(last, tip), limit)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		status, err := r.statusOfCommit(ctx, commit)
		if err == nil {
			err = r.client.SetStatus(string(commit.To), status)
		}
		if err != nil {
			return err
		}
	}
	cursor.Set(tip)
	return nil
}

func (r *repoPoll) statusOfCommit(ctx context.Context, commit gitrepo.Range) (Status, error) {
	message, err := r.view.Workspace.Message(commit.To)
	if err != nil {
		return Status{}, err
	}
	if history.ParseTrailers(message)[history.Actor] != "" { // it commits nothing that is invalid
		return Status{Passed: true, Summary: r.view.Localize("Made by mision")}, nil
	}
	found, err := review.Commit(ctx, r.view, commit)
	if err != nil {
		return Status{}, err
	}
	status := r.statusFor(found, "")
	if problems := found.Diagnostics.Errors(); len(problems) > 0 {
		worst := problems[0]
		status.Summary = shortened(r.view.Localize("%s:%d: %s", worst.Path, worst.Line, worst.Message))
		status.URL = r.fileURL("src/branch", worst.Path)
	}
	return status, nil
}

package gitea

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/core/control"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A pushed is a commit's "Completes" line that has not acted yet.
type pushed struct {
	history.Completion
	actor, link string
}

// followPushes reads the new commits of every branch. Only those with write access can push, so each counts.
func (v *visit) followPushes(ctx context.Context) error {
	branches, err := all(v.client, "list the branches", func(page sdk.ListOptions) ([]*sdk.Branch, *sdk.Response, error) {
		return v.ListRepoBranches(v.owner, v.name, sdk.ListRepoBranchesOptions{ListOptions: page})
	})
	horizon, anyOpen := v.horizon()
	for _, branch := range branches {
		// Sync reads the workspace's own branch. An agent's branch must not complete work past its checks.
		skipped := v.own && branch.Name == v.survey.Head.Branch || strings.HasPrefix(branch.Name, "mision/")
		if err == nil && anyOpen && !skipped && branch.Commit != nil && v.tips[branch.Name] != branch.Commit.ID {
			err = v.readCommits(branch, horizon)
		}
	}
	v.waiting = slices.DeleteFunc(v.waiting, func(p pushed) bool { return v.acted(p.Source()) })
	for _, p := range v.waiting {
		if err == nil && v.exists(p.Task) {
			result, failure := v.control.Do(ctx, control.CompletionFact(p.Completion, p.actor, p.link))
			if !errors.Is(failure, control.ErrNotYet) {
				err = v.took(ctx, result, failure)
			}
		}
	}
	return err
}

// horizon is a time before which no commit can be about an open mission. It allows a day for wrong clocks.
func (v *visit) horizon() (oldest time.Time, anyOpen bool) {
	for _, it := range v.survey.Items {
		if m := it.Current; m != nil && m.State.Open() && !m.CreatedAt.IsZero() && (!anyOpen || m.CreatedAt.Before(oldest)) {
			oldest, anyOpen = m.CreatedAt, true
		}
	}
	return oldest.Add(-24 * time.Hour), anyOpen
}

func (v *visit) readCommits(branch *sdk.Branch, horizon time.Time) error {
	not := v.tips[branch.Name]
	if v.own && not == "" {
		not = v.survey.Head.Branch
	}
	err := each(v.client, "list the commits of "+branch.Name,
		func(page sdk.ListOptions) ([]*sdk.Commit, *sdk.Response, error) {
			options := sdk.ListCommitOptions{ListOptions: page, SHA: branch.Commit.ID, Not: not}
			commits, response, err := v.ListRepoCommits(v.owner, v.name, options)
			options.Not = ""
			if status(response) >= http.StatusNotFound && not != "" { // a forced push has dropped that commit
				return v.ListRepoCommits(v.owner, v.name, options)
			}
			return commits, response, err
		}, func(commit *sdk.Commit) bool {
			if !v.commits[commit.SHA] && commit.RepoCommit != nil && commit.RepoCommit.Author != nil {
				v.commits[commit.SHA] = true
				v.readCommit(commit)
			}
			return commit.Created.After(horizon)
		})
	if err == nil {
		v.tips[branch.Name] = branch.Commit.ID
	}
	return err
}

func (v *visit) readCommit(commit *sdk.Commit) {
	written, _ := time.Parse(time.RFC3339, commit.RepoCommit.Author.Date) // with none, any later decision overrules it
	actor := commit.RepoCommit.Author.Name
	if commit.Author != nil {
		actor = v.actor(commit.Author)
	}
	for _, task := range history.Completes(commit.RepoCommit.Message) {
		v.waiting = append(v.waiting,
			pushed{history.Completion{Task: task, Commit: gitrepo.ID(commit.SHA), Time: written}, actor, commit.HTMLURL})
	}
}

package gitea

import (
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/i18n"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
)

func (c *client) Branches() (branches []forge.Branch, _ error) {
	all, err := collect(paginate(c, "list the branches", func(page sdk.ListOptions) ([]*sdk.Branch, *sdk.Response, error) {
		return c.api.ListRepoBranches(c.owner, c.name, sdk.ListRepoBranchesOptions{ListOptions: page})
	}))
	for _, branch := range all {
		if branch.Commit != nil {
			branches = append(branches, forge.Branch{Name: branch.Name, Commit: branch.Commit.ID})
		}
	}
	return branches, err
}

func (c *client) Commits(branch forge.Branch, exclude string) iter.Seq2[forge.Commit, error] {
	list := func(page sdk.ListOptions) ([]forge.Commit, *sdk.Response, error) {
		options := sdk.ListCommitOptions{ListOptions: page, SHA: branch.Commit, Not: exclude}
		commits, response, err := c.api.ListRepoCommits(c.owner, c.name, options)
		if status(response) >= http.StatusNotFound && exclude != "" { // a forced push has dropped that commit
			options.Not = ""
			commits, response, err = c.api.ListRepoCommits(c.owner, c.name, options)
		}
		return convert(commits, toCommit), response, err
	}
	return paginate(c, i18n.Textf("list the commits of %s", branch.Name), list)
}

func toCommit(commit *sdk.Commit) forge.Commit {
	converted := forge.Commit{
		ID: commit.SHA, URL: commit.HTMLURL, Author: toUser(commit.Author), CommittedAt: commit.Created,
	}
	if details := commit.RepoCommit; details != nil && details.Author != nil {
		converted.Message = details.Message
		converted.AuthorName = details.Author.Name
		// With no date, any later decision overrules the commit.
		converted.AuthoredAt, _ = time.Parse(time.RFC3339, details.Author.Date)
	}
	return converted
}

func (c *client) AuthorOf(commit string) (forge.User, error) {
	found, response, err := c.api.GetSingleCommit(c.owner, c.name, commit)
	if err != nil {
		return forge.User{}, c.explain("read a commit", response, err)
	}
	return toUser(found.Author), nil
}

// statuses lists the latest status of each check on a commit.
func (c *client) statuses(commit string) ([]*sdk.Status, error) {
	return collect(paginate(c, "read a commit's status", func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		path := fmt.Sprintf("commits/%s/status?page=%d&limit=%d", url.PathEscape(commit), page.Page, page.PageSize)
		combined, response, err := raw[sdk.CombinedStatus](c, http.MethodGet, path, nil)
		return combined.Statuses, response, err
	}))
}

func (c *client) FailedStatuses(commit string) (failed []forge.Status, _ error) {
	statuses, err := c.statuses(commit)
	for _, s := range statuses {
		if s.Context != config.StatusContext && (s.State == sdk.StatusFailure || s.State == sdk.StatusError) {
			failed = append(failed, forge.Status{Name: s.Context, Summary: s.Description, URL: s.TargetURL})
		}
	}
	return failed, err
}

func (c *client) SetStatus(commit string, result forge.Status) error {
	state := sdk.StatusFailure // "warning" would let the merge through
	if result.Passed {
		state = sdk.StatusSuccess
	}
	statuses, err := c.statuses(commit)
	if err != nil {
		return err
	}
	for _, old := range statuses {
		if old.Context == config.StatusContext && old.State == state && old.Description == result.Summary {
			return nil
		}
	}
	_, response, err := c.api.CreateStatus(c.owner, c.name, commit, sdk.CreateStatusOption{
		State: state, Context: config.StatusContext, Description: result.Summary, TargetURL: result.URL,
	})
	return c.explain("set a commit's status", response, err)
}

package gitea

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/frontend/forge"
)

func (c *client) Changes(since time.Time) (*forge.Changes, error) {
	repo, response, err := c.api.GetRepo(c.owner, c.name)
	if err != nil {
		return nil, c.explain("read the repository", response, err)
	}
	var changes forge.Changes
	changes.AsOf, _ = http.ParseTime(response.Header.Get("Date")) // with no date, the next poll reads everything
	if repo.HasPullRequests && !repo.Empty {
		changes.Pulls, err = c.pulls(since)
	}
	if err == nil && repo.HasIssues {
		changes.Issues, err = c.issues(since)
	}
	if err == nil && (repo.HasIssues || repo.HasPullRequests) {
		changes.Comments, err = c.comments(since)
	}
	return &changes, err
}

func (c *client) issues(since time.Time) ([]*forge.Issue, error) {
	issues, err := collect(paginate(c, "list the issues", func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		return c.api.ListRepoIssues(c.owner, c.name,
			sdk.ListIssueOption{ListOptions: page, State: sdk.StateAll, Type: sdk.IssueTypeIssue, Since: since})
	}))
	return convert(issues, toIssue), err
}

func (c *client) CreateIssue(title, body string) (*forge.Issue, error) {
	issue, response, err := c.api.CreateIssue(c.owner, c.name, sdk.CreateIssueOption{Title: title, Body: body})
	if err != nil {
		return nil, c.explain("open an issue", response, err)
	}
	return toIssue(issue), nil
}

func (c *client) CloseIssue(number int64) error {
	_, response, err := c.api.EditIssue(c.owner, c.name, number, sdk.EditIssueOption{State: new(sdk.StateClosed)})
	return c.explain("close an issue", response, err)
}

func (c *client) LabelsAdded(issue int64) (added []forge.LabelAdded, _ error) {
	type event struct {
		User  *sdk.User  `json:"user"`
		Label *sdk.Label `json:"label"`
		// Body is "1" when the label was added, and empty when it was removed.
		Body string `json:"body"`
	}
	events, err := collect(paginate(c, "read an issue's timeline",
		func(page sdk.ListOptions) ([]event, *sdk.Response, error) {
			timeline := fmt.Sprintf("issues/%d/timeline?page=%d&limit=%d", issue, page.Page, page.PageSize)
			return raw[[]event](c, http.MethodGet, timeline, nil)
		}))
	for _, e := range events {
		if e.Label != nil && e.Body == "1" {
			added = append(added, forge.LabelAdded{Label: e.Label.Name, By: toUser(e.User)})
		}
	}
	return added, err
}

func (c *client) comments(since time.Time) ([]*forge.Comment, error) {
	comments, err := collect(paginate(c, "list the comments",
		func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
			return c.api.ListRepoIssueComments(c.owner, c.name, sdk.ListIssueCommentOptions{ListOptions: page, Since: since})
		}))
	return convert(comments, toComment), err
}

func (c *client) CreateComment(thread int64, body string) (*forge.Comment, error) {
	comment, response, err := c.api.CreateIssueComment(c.owner, c.name, thread, sdk.CreateIssueCommentOption{Body: body})
	if err != nil {
		return nil, c.explain("write a comment", response, err)
	}
	return toComment(comment), nil
}

func (c *client) EditComment(id int64, body string) error {
	_, response, err := c.api.EditIssueComment(c.owner, c.name, id, sdk.EditIssueCommentOption{Body: body})
	if status(response) == http.StatusNotFound {
		return forge.ErrNotFound
	}
	return c.explain("edit a comment", response, err)
}

func convert[From, To any](items []From, to func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

func toUser(user *sdk.User) forge.User {
	if user == nil {
		return forge.User{}
	}
	return forge.User{ID: user.ID, Name: user.UserName}
}

func toIssue(issue *sdk.Issue) *forge.Issue {
	converted := &forge.Issue{
		Number: issue.Index, URL: issue.HTMLURL, Title: issue.Title, Body: issue.Body, Author: toUser(issue.Poster),
		Open: issue.State == sdk.StateOpen, CreatedAt: issue.Created, UpdatedAt: issue.Updated,
	}
	for _, label := range issue.Labels {
		if label != nil {
			converted.Labels = append(converted.Labels, label.Name)
		}
	}
	return converted
}

func toComment(comment *sdk.Comment) *forge.Comment {
	// Only one of the two URLs is set, and it ends in the number.
	thread, _ := strconv.ParseInt(path.Base(comment.IssueURL+comment.PRURL), 10, 64)
	return &forge.Comment{
		ID: comment.ID, Thread: thread, Body: comment.Body, Author: toUser(comment.Poster), CreatedAt: comment.Created,
	}
}

package gitea

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/frontend/forge"
)

func (c *client) Changes(since time.Time) (_ *forge.Changes, err error) {
	// With an external tracker, Gitea says that there are issues, and will not list them.
	changes := forge.Changes{AsOf: c.connectedAt, NoIssues: !c.repo.HasIssues || c.repo.ExternalTracker != nil}
	if c.repo.HasPullRequests && !c.repo.Empty {
		changes.Pulls, err = c.pulls(since)
	}
	if err == nil && !changes.NoIssues {
		changes.Issues, err = c.issues(since)
	}
	if err == nil && (!changes.NoIssues || c.repo.HasPullRequests) {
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

func (c *client) CreateIssue(title, body, assignee string) (*forge.Issue, error) {
	issue, response, err := c.api.CreateIssue(c.owner, c.name,
		sdk.CreateIssueOption{Title: title, Body: body, Assignees: strings.Fields(assignee)})
	if code := status(response); assignee != "" && code/100 == 4 { // as for someone with no write access
		return c.CreateIssue(title, body, "")
	}
	if err != nil {
		return nil, c.explain("open an issue", response, err)
	}
	return toIssue(issue), nil
}

func (c *client) EditIssue(number int64, edit forge.IssueEdit) error {
	options := sdk.EditIssueOption{Body: edit.Body}
	if edit.Open != nil && *edit.Open {
		options.State = new(sdk.StateOpen)
	} else if edit.Open != nil {
		options.State = new(sdk.StateClosed)
	}
	_, response, err := c.api.EditIssue(c.owner, c.name, number, options)
	if status(response) == http.StatusNotFound {
		return forge.ErrNotFound
	}
	return c.explain("edit an issue", response, err)
}

func (c *client) PinIssue(number int64) error {
	_, response, err := raw[struct{}](c, http.MethodPost, fmt.Sprintf("issues/%d/pin", number), nil)
	return c.explain("pin an issue", response, err)
}

// A timelineEntry is what the SDK's type for one does not decode.
type timelineEntry struct {
	ID    int64      `json:"id"`
	Type  string     `json:"type"`
	User  *sdk.User  `json:"user"`
	Label *sdk.Label `json:"label"`
	// Body is "1" when the label was added, and empty when it was removed.
	Body    string    `json:"body"`
	Created time.Time `json:"created_at"`
}

func (c *client) Events(issue int64) (events []forge.Event, _ error) {
	entries, err := collect(paginate(c, "read an issue's timeline",
		func(page sdk.ListOptions) ([]timelineEntry, *sdk.Response, error) {
			timeline := fmt.Sprintf("issues/%d/timeline?page=%d&limit=%d", issue, page.Page, page.PageSize)
			entries, response, err := raw[[]timelineEntry](c, http.MethodGet, timeline, nil)
			if err == nil {
				response.Header.Del("X-Total-Count") // here it counts only this page
			}
			return entries, response, err
		}))
	for _, entry := range entries {
		event := forge.Event{ID: entry.ID, By: toUser(entry.User), At: entry.Created}
		switch {
		case entry.Label != nil && entry.Body == "1":
			event.Kind, event.Label = forge.Labelled, entry.Label.Name
		case entry.Type == "close":
			event.Kind = forge.Closed
		case entry.Type == "reopen":
			event.Kind = forge.Reopened
		default:
			continue
		}
		events = append(events, event)
	}
	return events, err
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
	if status(response) == http.StatusNotFound {
		return nil, forge.ErrNotFound
	}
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
	due := issue.Deadline
	if issue.Milestone != nil {
		converted.Milestone = issue.Milestone.Title
		due = cmp.Or(due, issue.Milestone.Deadline)
	}
	if due != nil && due.Year() < 9999 { // that year stands for none
		converted.Due = due.Format(time.DateOnly)
	}
	if len(issue.Assignees) > 0 {
		converted.Assignee = toUser(issue.Assignees[0])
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

package gitea

import (
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"
)

// A mirror is what the door has seen of one repository. It only saves calls:
// a new one reads every page, and comes to the same conclusions.
type mirror struct {
	pulls    map[int64]*sdk.PullRequest
	issues   map[int64]*sdk.Issue
	comments map[int64]*sdk.Comment
	// seen is the server's time at the start of the last whole refresh.
	seen time.Time

	// reviewed has, by pull request, the two commits of its last review.
	reviewed map[int64]string
	// tips and commits are the branches and the commits whose messages have been read.
	tips    map[string]string
	commits map[string]bool
	waiting []pushed
	// unlabelled has the issues that nobody with write access had labelled, as of when they were last updated.
	unlabelled map[int64]time.Time
}

func newMirror() *mirror {
	return &mirror{
		pulls: map[int64]*sdk.PullRequest{}, issues: map[int64]*sdk.Issue{}, comments: map[int64]*sdk.Comment{},
		reviewed: map[int64]string{}, tips: map[string]string{}, commits: map[string]bool{},
		unlabelled: map[int64]time.Time{},
	}
}

// overlap covers what was written just before the last refresh and became visible after it.
const overlap = time.Minute

func (m *mirror) refresh(c *client) error {
	repo, response, err := c.GetRepo(c.owner, c.name)
	if err != nil {
		return c.explain("read the repository", status(response), err)
	}
	now, err := http.ParseTime(response.Header.Get("Date"))
	var since time.Time
	if err == nil && !m.seen.IsZero() {
		since = m.seen.Add(-overlap)
	}
	if repo.HasPullRequests && !repo.Empty {
		if err := m.refreshPulls(c, since); err != nil {
			return err
		}
	}
	if repo.HasIssues {
		err := each(c, "list the issues", func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
			return c.ListRepoIssues(c.owner, c.name,
				sdk.ListIssueOption{ListOptions: page, State: sdk.StateAll, Type: sdk.IssueTypeIssue, Since: since})
		}, func(issue *sdk.Issue) bool { m.issues[issue.Index] = issue; return true })
		if err != nil {
			return err
		}
	}
	if repo.HasIssues || repo.HasPullRequests {
		err := each(c, "list the comments", func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
			return c.ListRepoIssueComments(c.owner, c.name, sdk.ListIssueCommentOptions{ListOptions: page, Since: since})
		}, func(comment *sdk.Comment) bool {
			if isCommand(comment.Body) || markerOf(comment.Body) != "" {
				m.comments[comment.ID] = comment
			} else {
				delete(m.comments, comment.ID)
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	m.seen = now
	return nil
}

// refreshPulls lists all the open ones each time, since a push to one does not always count as an update.
func (m *mirror) refreshPulls(c *client, since time.Time) error {
	for _, state := range []sdk.StateType{sdk.StateOpen, sdk.StateClosed} {
		err := each(c, "list the pull requests", func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
			return c.ListRepoPullRequests(c.owner, c.name,
				sdk.ListPullRequestsOptions{ListOptions: page, State: state, Sort: "recentupdate"})
		}, func(pull *sdk.PullRequest) bool {
			if pull == nil || pull.Head == nil || pull.Base == nil || pull.Updated == nil || pull.Created == nil {
				return true
			}
			m.pulls[pull.Index] = pull
			return state == sdk.StateOpen || !pull.Updated.Before(since)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func inOrder[T any](byNumber map[int64]T) (items []T) {
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		items = append(items, byNumber[number])
	}
	return items
}

// threadOf is the number of the issue or the pull request that a comment is on.
func threadOf(comment *sdk.Comment) int64 {
	number, _ := strconv.ParseInt(path.Base(comment.IssueURL+comment.PRURL), 10, 64)
	return number
}

package gitea

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/i18n"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
)

// pulls lists all the open pull requests, since a push to one does not always count as an update, and the closed ones
// that were updated since a time.
func (c *client) pulls(since time.Time) (pulls []*forge.Pull, _ error) {
	for _, state := range []sdk.StateType{sdk.StateOpen, sdk.StateClosed} {
		list := func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
			return c.api.ListRepoPullRequests(c.owner, c.name,
				sdk.ListPullRequestsOptions{ListOptions: page, State: state, Sort: "recentupdate"})
		}
		for pull, err := range paginate(c, "list the pull requests", list) {
			if err != nil {
				return nil, err
			}
			if pull == nil || pull.Head == nil || pull.Base == nil || pull.Updated == nil || pull.Created == nil {
				continue
			}
			pulls = append(pulls, toPull(pull))
			if state == sdk.StateClosed && pull.Updated.Before(since) {
				break
			}
		}
	}
	return pulls, nil
}

func (c *client) MergedBy(number int64) (forge.User, error) {
	pull, response, err := c.api.GetPullRequest(c.owner, c.name, number)
	if err != nil {
		return forge.User{}, c.explain("read a pull request", response, err)
	}
	return toUser(pull.MergedBy), nil
}

func (c *client) CreatePull(branch, base, title, body string) (*forge.Pull, error) {
	pull, response, err := c.api.CreatePullRequest(c.owner, c.name,
		sdk.CreatePullRequestOption{Head: branch, Base: base, Title: title, Body: body})
	if status(response) == http.StatusConflict {
		return nil, forge.ErrExists
	}
	if err != nil {
		return nil, c.explain(i18n.Textf("open the pull request of %s", branch), response, err)
	}
	return toPull(pull), nil
}

func (c *client) EditPull(pull *forge.Pull, body string) error {
	_, response, err := c.api.EditPullRequest(c.owner, c.name, pull.Number, sdk.EditPullRequestOption{Body: &body})
	return c.explain(i18n.Textf("update the pull request of %s", pull.Branch), response, err)
}

func (c *client) Reviews(pull int64) ([]forge.Review, error) {
	reviews, err := collect(paginate(c, i18n.Textf("list the reviews of #%d", pull),
		func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
			return c.api.ListPullReviews(c.owner, c.name, pull, sdk.ListPullReviewsOptions{ListOptions: page})
		}))
	slices.SortFunc(reviews, func(a, b *sdk.PullReview) int { return cmp.Compare(a.ID, b.ID) })
	converted := convert(reviews, toReview)
	// Gitea also calls a review dismissed once its author has given another verdict.
	for i, review := range converted {
		converted[i].Dismissed = review.Dismissed && !slices.ContainsFunc(converted[i+1:], func(later forge.Review) bool {
			return later.Author == review.Author && (later.Verdict == forge.Approves || later.Verdict == forge.RequestsChanges)
		})
	}
	return converted, err
}

func (c *client) LineComments(pull, review int64) ([]forge.LineComment, error) {
	comments, response, err := c.api.ListPullReviewComments(c.owner, c.name, pull, review)
	return convert(comments, toLineComment), c.explain("read a review", response, err)
}

func (c *client) RequestReview(pull int64, account string) error {
	response, err := c.api.CreateReviewRequests(c.owner, c.name, pull,
		sdk.PullReviewRequestOptions{Reviewers: []string{account}})
	return c.explain("ask for a review", response, err)
}

func toPull(pull *sdk.PullRequest) *forge.Pull {
	converted := &forge.Pull{
		Number: pull.Index, URL: pull.HTMLURL, Title: pull.Title, Body: pull.Body, Author: toUser(pull.Poster),
		Open:   pull.State == sdk.StateOpen,
		Branch: pull.Head.Name, Base: pull.Base.Ref, Commit: pull.Head.Sha, FromFork: pull.Head.RepoID != pull.Base.RepoID,
		CreatedAt: orZero(pull.Created), UpdatedAt: orZero(pull.Updated), ClosedAt: orZero(pull.Closed),
		MergedAt: orZero(pull.Merged), MergedBy: toUser(pull.MergedBy),
	}
	if fork := pull.Head.Repository; converted.FromFork && fork != nil {
		converted.Fork = config.Slug(fork.FullName)
	}
	return converted
}

func orZero(t *time.Time) time.Time { return *cmp.Or(t, &time.Time{}) }

var verdicts = map[sdk.ReviewStateType]forge.Verdict{
	sdk.ReviewStateApproved:       forge.Approves,
	sdk.ReviewStateRequestChanges: forge.RequestsChanges,
	sdk.ReviewStateComment:        forge.OnlyComments,
}

func toReview(review *sdk.PullReview) forge.Review {
	return forge.Review{
		ID: review.ID, URL: review.HTMLURL, Body: review.Body, Author: toUser(review.Reviewer), SubmittedAt: review.Submitted,
		Verdict: verdicts[review.State], Dismissed: review.Dismissed,
	}
}

func toLineComment(comment *sdk.PullReviewComment) forge.LineComment {
	return forge.LineComment{
		Path: comment.Path, Line: max(comment.LineNum, comment.OldLineNum), Removed: comment.LineNum == 0, Body: comment.Body,
	}
}

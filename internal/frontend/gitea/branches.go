package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

// offerBranches opens a pull request for each finished mission's branch, and follows what people say of it.
func (v *visit) offerBranches(ctx context.Context) (err error) {
	for _, it := range v.survey.Items {
		if m := v.survey.Lookup(it.ID()); m != nil && m.Work != "" && m.MergedAt.IsZero() {
			if repo, _ := control.RepoOf(v.config, m); repo.Gitea == v.slug {
				err = cmp.Or(err, v.offer(ctx, m))
			}
		}
	}
	return err
}

func (v *visit) offer(ctx context.Context, m *mission.Mission) error {
	var last *sdk.PullRequest
	for _, pull := range inOrder(v.pulls) {
		if pull.Head.Name == m.ID.Branch() && pull.Head.RepoID == pull.Base.RepoID {
			last = pull
		}
	}
	// One that a person closed stays closed, until there is new work.
	if last == nil || last.State != sdk.StateOpen && m.CompletedAt.After(*cmp.Or(last.Merged, last.Closed, last.Updated)) {
		return v.openPull(ctx, m)
	}
	number := strconv.FormatInt(last.Index, 10)
	if last.HasMerged && m.AwaitsMerge() {
		return v.observeMission(ctx, cmp.Or(last.MergedBy, last.Poster), control.Errand{
			Target: string(m.ID), Event: &control.ExternalEvent{Source: v.source("pulls", number, "merged"), Time: *last.Merged},
			Rule: func(c *control.Call) error {
				c.Merged(last.HTMLURL)
				return nil
			},
		})
	}
	if last.State != sdk.StateOpen {
		return nil
	}
	// After more work, what the description says of it would be out of date.
	if m.AwaitsMerge() && markerOf(last.Body) == workMarker && !strings.Contains(last.Body, m.Work) {
		edited, response, err := v.EditPullRequest(v.owner, v.name, last.Index,
			sdk.EditPullRequestOption{Body: new(describeWork(m))})
		if err != nil {
			return v.explain("update the pull request of "+m.ID.Branch(), status(response), err)
		}
		last.Body = edited.Body
	}
	reviews, err := v.reviews(last)
	for _, review := range reviews {
		source := v.source("pulls", number, "reviews", strconv.FormatInt(review.ID, 10))
		if err != nil || review.State != sdk.ReviewStateRequestChanges || v.acted(source) || m.State == mission.Cancelled {
			continue
		}
		var text string
		text, err = v.findings(last, review)
		if err == nil {
			err = v.observeMission(ctx, review.Reviewer, control.Errand{
				Verb: control.DoRework, Target: string(m.ID), Text: text,
				Event: &control.ExternalEvent{Source: source, Time: review.Submitted},
			})
		}
	}
	return err
}

// findings are a review's own text, and its comments on lines.
func (v *visit) findings(pull *sdk.PullRequest, review *sdk.PullReview) (string, error) {
	comments, response, err := v.ListPullReviewComments(v.owner, v.name, pull.Index, review.ID)
	text := review.Body
	for _, comment := range comments {
		text += fmt.Sprintf("\n%s:%d: %s", comment.Path, max(comment.LineNum, comment.OldLineNum), comment.Body)
	}
	return cmp.Or(strings.TrimSpace(text), review.HTMLURL), v.explain("read a review", status(response), err)
}

func (v *visit) openPull(ctx context.Context, m *mission.Mission) error {
	if !m.AwaitsMerge() {
		return nil
	}
	repo, err := v.survey.Code(m)
	if err != nil {
		return err
	}
	defer repo.Close()
	base, _, err := repo.Base(ctx, false)
	if err != nil {
		return err
	}
	pull, response, err := v.CreatePullRequest(v.owner, v.name, sdk.CreatePullRequestOption{
		Head: m.ID.Branch(), Base: base, Title: document.Shorten(m.Name, 200), Body: describeWork(m),
	})
	if err == nil {
		v.pulls[pull.Index] = pull
	} else if status(response) == http.StatusConflict { // another daemon was first
		return nil
	}
	return v.explain("open the pull request of "+m.ID.Branch(), status(response), err)
}

const workMarker = "branch"

// describeWork is the description of the pull request that offers a mission's work.
func describeWork(m *mission.Mission) string {
	body := fmt.Sprintf(
		"The work of the mission %s, up to %s. Requesting changes here adds a subtask on the same branch.\n\n",
		code(string(m.ID)), code(m.Work))
	for _, caveat := range m.Caveats() {
		body += "**Before you merge:** " + code(caveat) + "\n\n"
	}
	for _, sub := range m.Subtasks[:min(len(m.Subtasks), maxListed)] {
		if sub.State != mission.Completed {
			continue
		}
		standing := ""
		if sub.HasUnverifiedWork() {
			standing = " (unverified)"
		}
		body += fmt.Sprintf("- %s%s: %s\n", code(string(sub.ID)), standing, code(sub.Result))
	}
	return marked(workMarker, body)
}

package gitea

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

var linkLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?im)^[ \t]*(?:misi[oó]n|mission):[ \t]*`?([^\\s/`]+/[^\\s`]+?)`?[ \t.\r]*$")
})

// links lists the subtasks that a pull request is the work of.
func links(pull *sdk.PullRequest) (tasks []mission.Ref) {
	if rest, ok := strings.CutPrefix(pull.Head.Name, "tarea/"); ok && strings.Contains(rest, "/") {
		tasks = append(tasks, mission.ParseRef(rest))
	}
	for _, match := range linkLine().FindAllStringSubmatch(pull.Body, 20) {
		if task := mission.ParseRef(match[1]); !slices.Contains(tasks, task) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// followPulls moves each linked subtask along with its pull request.
func (v *visit) followPulls(ctx context.Context) (err error) {
	for _, pull := range inOrder(v.pulls) {
		for _, task := range links(pull) {
			if v.exists(task) {
				err = cmp.Or(err, (&linked{v, pull, task}).follow(ctx))
			}
		}
	}
	return err
}

type linked struct {
	*visit
	pull *sdk.PullRequest
	task mission.Ref
}

func (l *linked) named(what string, n int64) string {
	return l.source("pulls", strconv.FormatInt(l.pull.Index, 10), what, strconv.FormatInt(n, 10), l.task.String())
}

func (l *linked) fact(source string, at time.Time, act func(mission.PullRequest)) control.Errand {
	return control.Errand{
		Target: l.task.String(), Event: &control.ExternalEvent{Source: source, Time: at},
		Rule: func(c *control.Call) error {
			act(c.PullRequest(c.Subtask, l.pull.HTMLURL))
			return nil
		},
	}
}

func (l *linked) follow(ctx context.Context) error {
	pull := l.pull
	if l.acted(l.named("merged", 0)) {
		return nil
	}
	// A pull request may be closed and reopened; each time it is open is a round.
	var round int64
	for l.acted(l.named("closed", round)) {
		round++
	}
	opened := *pull.Created
	if round > 0 {
		opened = *pull.Updated
	}
	if round == 0 || pull.State == sdk.StateOpen {
		if err := l.observe(ctx, pull.Poster,
			l.fact(l.named("opened", round), opened, mission.PullRequest.Opened)); err != nil {
			return err
		}
	}
	switch {
	case pull.HasMerged && pull.Merged != nil:
		// Whoever merged has vouched for the link, unless a stranger has edited the text since.
		if can, err := l.canWrite(pull.Poster); err != nil || !can && pull.Updated.Sub(*pull.Merged) > 5*time.Second {
			return err
		}
		if pull.MergedBy == nil { // a list leaves it out
			whole, response, err := l.GetPullRequest(l.owner, l.name, pull.Index)
			if err != nil {
				return l.explain("read a pull request", status(response), err)
			}
			pull.MergedBy = cmp.Or(whole.MergedBy, pull.Poster)
		}
		return l.observe(ctx, pull.MergedBy, l.fact(l.named("merged", 0), *pull.Merged, mission.PullRequest.Merged))
	case !l.acted(l.named("opened", round)):
		return nil
	case pull.State == sdk.StateOpen:
		return l.followReviews(ctx)
	}
	closed := mission.PullRequest.Closed
	if l.superseded() {
		closed = func(mission.PullRequest) {}
	}
	return l.observe(ctx, pull.Poster, l.fact(l.named("closed", round), *cmp.Or(pull.Closed, pull.Updated), closed))
}

// superseded reports whether the work goes on in another pull request.
func (l *linked) superseded() bool {
	return slices.ContainsFunc(inOrder(l.pulls), func(other *sdk.PullRequest) bool {
		can, _ := l.writerIf(other.State == sdk.StateOpen && slices.Contains(links(other), l.task), other.Poster)
		return can
	})
}

func (v *visit) writerIf(condition bool, user *sdk.User) (bool, error) {
	if !condition {
		return false, nil
	}
	return v.canWrite(user)
}

func (v *visit) reviews(pull *sdk.PullRequest) ([]*sdk.PullReview, error) {
	reviews, err := all(v.client, fmt.Sprintf("list the reviews of #%d", pull.Index),
		func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
			return v.ListPullReviews(v.owner, v.name, pull.Index, sdk.ListPullReviewsOptions{ListOptions: page})
		})
	slices.SortFunc(reviews, func(a, b *sdk.PullReview) int { return cmp.Compare(a.ID, b.ID) })
	return reviews, err
}

func (l *linked) followReviews(ctx context.Context) error {
	reviews, err := l.reviews(l.pull)
	for _, review := range reviews {
		act := mission.PullRequest.Approved
		if review.State == sdk.ReviewStateRequestChanges {
			act = func(pr mission.PullRequest) { pr.Rejected(review.Body) }
		} else if review.State != sdk.ReviewStateApproved {
			continue
		}
		if err == nil {
			err = l.observe(ctx, review.Reviewer, l.fact(l.named("reviews", review.ID), review.Submitted, act))
		}
	}
	return err
}

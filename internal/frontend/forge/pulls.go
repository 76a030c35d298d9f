package forge

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/core/command"
	"control-mision/internal/rules/mission"
)

func (r *repoPoll) pullSource(pull *Pull, parts ...string) string {
	return r.source("pulls", strconv.FormatInt(pull.Number, 10), strings.Join(parts, "/"))
}

// followPulls moves each linked subtask along with its pull request.
func (r *repoPoll) followPulls(ctx context.Context) (err error) {
	for _, pull := range inOrder(r.pulls) {
		for _, task := range linkedTasks(pull) {
			if r.taskExists(task) {
				err = cmp.Or(err, link{r, pull, task}.follow(ctx))
			}
		}
	}
	return err
}

// A link is a pull request with one of the subtasks that it names.
type link struct {
	*repoPoll
	pull *Pull
	task mission.Ref
}

func (l link) eventSource(kind string, n int64) string {
	return l.pullSource(l.pull, kind, strconv.FormatInt(n, 10), l.task.String())
}

// A transition is what an event of a pull request does to a subtask.
type transition func(mission.PullRequest)

func (l link) applyEvent(ctx context.Context, user User, source string, at time.Time, do transition) error {
	if !l.taskExists(l.task) {
		return nil
	}
	return l.applyAs(ctx, user, command.Request{
		Target: l.task.String(), Event: &command.ExternalEvent{Source: source, Time: at},
		Rule: func(c *command.Call) error {
			do(c.PullRequest(c.Subtask, l.pull.URL))
			return nil
		},
	})
}

func (l link) follow(ctx context.Context) error {
	pull := l.pull
	if l.isApplied(l.eventSource("merged", 0)) {
		return nil
	}
	// A pull request may be closed and reopened. Each time that it is open is a round.
	var round int64
	for l.isApplied(l.eventSource("closed", round)) {
		round++
	}
	opened := l.eventSource("opened", round)
	openedAt := pull.CreatedAt
	if round > 0 {
		openedAt = pull.UpdatedAt
	}
	if round == 0 || pull.Open {
		if err := l.applyEvent(ctx, pull.Author, opened, openedAt, mission.PullRequest.Opened); err != nil {
			return err
		}
	}
	switch {
	case pull.isMerged():
		return l.applyMerge(ctx)
	case !l.isApplied(opened):
		return nil
	case pull.Open:
		return l.applyReviews(ctx)
	}
	onClose := mission.PullRequest.Closed
	if l.isSuperseded() {
		onClose = func(mission.PullRequest) {}
	}
	return l.applyEvent(ctx, pull.Author, l.eventSource("closed", round), cmp.Or(pull.ClosedAt, pull.UpdatedAt), onClose)
}

func (l link) applyMerge(ctx context.Context) error {
	pull := l.pull
	can, err := l.canWrite(pull.Author)
	if err != nil {
		return err
	}
	// Whoever merged has vouched for the link, unless an author with no write access may have edited it since.
	if !can && pull.UpdatedAt.Sub(pull.MergedAt) > 5*time.Second {
		return nil
	}
	if err := l.findMerger(pull); err != nil {
		return err
	}
	return l.applyEvent(ctx, pull.MergedBy, l.eventSource("merged", 0), pull.MergedAt, mission.PullRequest.Merged)
}

// findMerger fills in who merged a pull request.
func (r *repoPoll) findMerger(pull *Pull) error {
	if pull.MergedBy != (User{}) {
		return nil
	}
	merger, err := r.client.MergedBy(pull.Number)
	if err == nil {
		pull.MergedBy = cmp.Or(merger, pull.Author)
	}
	return err
}

// isSuperseded reports whether the subtask has another open pull request, by someone with write access.
func (l link) isSuperseded() bool {
	return slices.ContainsFunc(inOrder(l.pulls), func(other *Pull) bool {
		if !other.Open || !slices.Contains(linkedTasks(other), l.task) {
			return false
		}
		can, _ := l.canWrite(other.Author) // in doubt, the other pull request does not count
		return can
	})
}

func (l link) applyReviews(ctx context.Context) error {
	reviews, err := l.reviewsOf(l.pull)
	if err != nil {
		return err
	}
	for _, review := range reviews {
		source, at := l.eventSource("reviews", review.ID), review.SubmittedAt
		var do transition
		switch {
		case review.Dismissed && review.Verdict == RequestsChanges && l.isApplied(source):
			source, at = l.eventSource("dismissed", review.ID), l.pull.UpdatedAt
			do = func(p mission.PullRequest) { p.Dismissed(review.Body) }
		case review.Dismissed:
			continue
		case review.Verdict == Approves:
			do = mission.PullRequest.Approved
		case review.Verdict == RequestsChanges:
			do = func(p mission.PullRequest) { p.Rejected(review.Body) }
		default:
			continue
		}
		if err := l.applyEvent(ctx, review.Author, source, at, do); err != nil {
			return err
		}
	}
	return nil
}

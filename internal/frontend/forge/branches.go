package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// branchMarker marks the description of a pull request that the poller opened.
const branchMarker = "branch"

// followBranches opens a pull request for each finished mission's branch, and applies its reviews and its merge.
func (r *repoPoll) followBranches(ctx context.Context) (err error) {
	for _, item := range r.view.Items {
		m := r.view.Lookup(item.ID())
		if m == nil || m.Work == "" || !m.MergedAt.IsZero() {
			continue
		}
		if repo, _ := coderepo.RepoOf(r.config, m); repo.Gitea == r.slug {
			err = cmp.Or(err, r.followBranch(ctx, m))
		}
	}
	return err
}

func (r *repoPoll) followBranch(ctx context.Context, m *mission.Mission) error {
	var pull *Pull
	for _, candidate := range inOrder(r.pulls) {
		if candidate.Branch == m.ID.Branch() && !candidate.FromFork {
			pull = candidate
		}
	}
	switch {
	// A pull request that a person closed stays closed, until there is new work.
	case pull == nil, !pull.Open && m.CompletedAt.After(cmp.Or(pull.MergedAt, pull.ClosedAt, pull.UpdatedAt)):
		return r.openPull(ctx, m)
	case pull.isMerged() && m.AwaitsMerge():
		return r.applyAs(ctx, cmp.Or(pull.MergedBy, pull.Author), command.Request{
			Target: string(m.ID), Event: &command.ExternalEvent{Source: r.pullSource(pull, "merged"), Time: pull.MergedAt},
			Rule: func(c *command.Call) error {
				c.Merged(pull.URL)
				return nil
			},
		})
	case !pull.Open:
		return nil
	}
	// After more work, the description would be out of date.
	if m.AwaitsMerge() && markerOf(pull.Body) == branchMarker && !strings.Contains(pull.Body, m.Work) {
		description := describeWork(r.view, m)
		if err := r.client.EditPull(pull, description); err != nil {
			return err
		}
		pull.Body = description
	}
	return r.applyChangeRequests(ctx, m, pull)
}

// applyChangeRequests adds a rework subtask for each review that requests changes.
func (r *repoPoll) applyChangeRequests(ctx context.Context, m *mission.Mission, pull *Pull) error {
	reviews, err := r.client.Reviews(pull.Number)
	if err != nil {
		return err
	}
	for _, review := range reviews {
		source := r.pullSource(pull, "reviews", strconv.FormatInt(review.ID, 10))
		if !review.RequestsChanges || r.isApplied(source) || m.State == mission.Cancelled {
			continue
		}
		text, err := r.reviewText(pull, review)
		if err != nil {
			return err
		}
		err = r.applyAs(ctx, review.Author, command.Request{
			Verb: command.DoRework, Target: string(m.ID), Text: text,
			Event: &command.ExternalEvent{Source: source, Time: review.SubmittedAt},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reviewText is a review's own text, followed by its comments on lines.
func (r *repoPoll) reviewText(pull *Pull, review Review) (string, error) {
	comments, err := r.client.LineComments(pull.Number, review.ID)
	text := review.Body
	for _, comment := range comments {
		text += fmt.Sprintf("\n%s:%d: %s", comment.Path, comment.Line, comment.Body)
	}
	return cmp.Or(strings.TrimSpace(text), review.URL), err
}

func (r *repoPoll) openPull(ctx context.Context, m *mission.Mission) error {
	if !m.AwaitsMerge() {
		return nil
	}
	repo, err := coderepo.Open(r.view, m)
	if err != nil {
		return err
	}
	defer repo.Close()
	base, _, err := repo.Base(ctx, false)
	if err != nil {
		return err
	}
	pull, err := r.client.CreatePull(m.ID.Branch(), base, document.Shorten(m.Name, 200), describeWork(r.view, m))
	if errors.Is(err, ErrExists) { // another daemon was first
		return nil
	}
	if err != nil {
		return err
	}
	r.pulls[pull.Number] = pull
	return nil
}

// describeWork is the description of the pull request for a mission's branch.
func describeWork(s *state.View, m *mission.Mission) string {
	body := s.Localize(
		"The work of the mission %s, up to %s. Requesting changes here adds a subtask on the same branch.\n\n",
		code(string(m.ID)), code(m.Work))
	for _, caveat := range m.Caveats() {
		body += s.Localize("**Before you merge:** %s\n\n", code(caveat.In(s.Config.Language)))
	}
	for _, sub := range first(m.Subtasks, maxListed) {
		if sub.State != mission.Completed {
			continue
		}
		remark := ""
		if sub.HasUnverifiedWork() {
			remark = s.Localize(" (unverified)")
		}
		body += fmt.Sprintf("- %s%s: %s\n", code(string(sub.ID)), remark, code(sub.Result))
	}
	return withMarker(branchMarker, body)
}

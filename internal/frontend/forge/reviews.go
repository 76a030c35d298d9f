package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/rules/mission"
)

// This file gives an agent the reviews of its pull request, and answers those that it is not given.

// maxReviewRounds is how many reviews of one pull request go to the agent by themselves. A reviewer may be a program that
// objects to every push, and each round is paid for.
const maxReviewRounds = 5

// A reviewStatus says whether a review goes to the agent and, if not, why.
type reviewStatus int

const (
	// asksNothing is an approval, a command, or a request for changes that is applied already or withdrawn.
	asksNothing reviewStatus = iota
	goesToAgent
	onlyComments
	noWriteAccess
	overLimit
)

func (r *repoPoll) reviewSource(pull *Pull, review Review) string {
	return r.pullSource(pull, "reviews", strconv.FormatInt(review.ID, 10))
}

// statusOfReview judges one review of a pull request, given those that came later.
func (r *repoPoll) statusOfReview(pull *Pull, review Review, later []Review) (reviewStatus, error) {
	approvedSince := slices.ContainsFunc(later, func(other Review) bool {
		return other.Author == review.Author && other.Verdict == Approves
	})
	switch {
	case isCommand(review.Body) || review.Dismissed || r.isApplied(r.reviewSource(pull, review)):
		return asksNothing, nil
	case review.Verdict == OnlyComments:
		return onlyComments, nil
	case review.Verdict != RequestsChanges || approvedSince:
		return asksNothing, nil
	}
	can, err := r.canWrite(review.Author)
	switch {
	case err != nil:
		return asksNothing, err
	case !can:
		return noWriteAccess, nil
	case r.roundsOf(pull, "reviews") >= maxReviewRounds:
		return overLimit, nil
	}
	return goesToAgent, nil
}

// applyChangeRequests adds a rework subtask for each review that requests changes, up to maxReviewRounds.
func (r *repoPoll) applyChangeRequests(ctx context.Context, m *mission.Mission, pull *Pull) error {
	reviews, err := r.reviewsOf(pull)
	if err != nil {
		return err
	}
	for i, review := range reviews {
		status, err := r.statusOfReview(pull, review, reviews[i+1:])
		if err != nil {
			return err
		}
		if status != goesToAgent {
			continue
		}
		request, err := r.reworkRequest(pull, review, m.ID)
		if err != nil {
			return err
		}
		request.Event = &command.ExternalEvent{Source: r.reviewSource(pull, review), Time: review.SubmittedAt}
		if err := r.applyAs(ctx, review.Author, request); err != nil {
			return err
		}
	}
	return nil
}

// reworkRequest asks for what a review says, with its comments on lines.
func (r *repoPoll) reworkRequest(pull *Pull, review Review, id mission.ID) (command.Request, error) {
	comments, err := r.client.LineComments(pull.Number, review.ID)
	request := command.Request{Verb: command.DoRework, Target: string(id)}
	if !isCommand(review.Body) {
		request.Text = review.Body
	}
	for _, comment := range comments {
		at := fmt.Sprintf("%s:%d: %s", comment.Path, comment.Line, comment.Body)
		if comment.Removed || strings.TrimSpace(comment.Body) == "" || len(request.At) == command.MaxLineComments {
			request.Text += "\n" + at
		} else {
			request.At = append(request.At, at)
		}
	}
	if len(request.At) == 0 {
		request.Text = cmp.Or(strings.TrimSpace(request.Text), review.URL)
	}
	return request, err
}

// reworkLastReview is for a bare "/mision rework": it asks for what the last review says that only commented, or that
// came after the limit of rounds.
func (r *repoPoll) reworkLastReview(pull *Pull, id mission.ID) (command.Request, error) {
	reviews, err := r.reviewsOf(pull)
	if err != nil {
		return command.Request{}, err
	}
	for i, review := range slices.Backward(reviews) {
		status, err := r.statusOfReview(pull, review, reviews[i+1:])
		if err != nil {
			return command.Request{}, err
		}
		if review.Verdict == OnlyComments || status == overLimit {
			return r.reworkRequest(pull, review, id)
		}
	}
	return command.Request{Verb: command.DoRework, Target: string(id)}, nil
}

// answerReviews says, for each review that the agent will not see, how to have it acted on.
func (r *repoPoll) answerReviews(m *mission.Mission, pull *Pull) error {
	reviews, err := r.reviewsOf(pull)
	if err != nil {
		return err
	}
	for i, review := range reviews {
		status, err := r.statusOfReview(pull, review, reviews[i+1:])
		if err != nil {
			return err
		}
		text := r.newPage()
		switch status {
		case onlyComments:
			text.line("The agent does not act on [a review that only comments](%s). To have it do so, "+
				"comment `/mision rework`, or review again with *Request changes*.", review.URL)
		case noWriteAccess:
			text.line("The agent does not act on [this review](%s), as its author has no write access. "+
				"Someone who has can comment `/mision rework` with what to change.", review.URL)
		case overLimit:
			text.WriteString(mention(r.reviewerOf(m)))
			text.line("The agent has acted on %d reviews here, which is the limit. To have it act on "+
				"[this one](%s) too, comment `/mision rework`.", maxReviewRounds, review.URL)
		default:
			continue
		}
		if err := r.commentOnce(pull.Number, "review "+strconv.FormatInt(review.ID, 10), text.String()); err != nil {
			return err
		}
	}
	return nil
}

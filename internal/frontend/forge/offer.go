package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
)

// branchMarker marks the description of a pull request that the poller opened.
const branchMarker = "branch"

// offerBranches opens a pull request for each finished mission's branch, and says there what becomes of it.
func (r *repoPoll) offerBranches(ctx context.Context) (err error) {
	if !r.pushed {
		return nil
	}
	for _, m := range r.wanted() {
		pull := r.pullOf(m)
		switch {
		// A pull request that a person closed stays closed, until there is new work.
		case m.AwaitsMerge() && (pull == nil || hasNewerWork(m, pull)):
			err = cmp.Or(err, r.openPull(ctx, m))
		case pull != nil && pull.Open:
			err = cmp.Or(err, r.answerReviews(m, pull), r.announceFollowUps(ctx, m, pull))
		}
	}
	return err
}

func (r *repoPoll) openPull(ctx context.Context, m *mission.Mission) error {
	repo, err := coderepo.Open(r.view, m)
	if err != nil {
		return err
	}
	defer repo.Close()
	base, _, err := repo.Base(ctx, false)
	if err != nil {
		return err
	}
	pull, err := r.client.CreatePull(m.ID.Branch(), base, title(m.Name), r.describeWork(ctx, m))
	if errors.Is(err, ErrExists) { // another daemon was first
		return nil
	}
	if err != nil {
		return err
	}
	r.addPull(pull)
	reviewer := r.reviewerOf(m)
	if reviewer == "" || r.client.RequestReview(pull.Number, reviewer) == nil {
		return nil
	}
	// A forge may refuse that for someone with no write access, and does for the pull request's own author.
	return r.commentOnce(pull.Number, "reviewer", mention(reviewer)+r.view.Localize("This work awaits your review."))
}

// reviewerOf is the account of a mission's owner, or of whoever asked for it, or else of the first of the people.
func (p *poll) reviewerOf(m *mission.Mission) string {
	return cmp.Or(p.accountOf(m.Owner), p.accountOf(m.CreatedBy), p.firstAccount())
}

// announceFollowUps says when the work has gone back to its agent, and when the result is pushed.
func (r *repoPoll) announceFollowUps(ctx context.Context, m *mission.Mission, pull *Pull) error {
	for _, sub := range m.Subtasks {
		if sub.FollowUp == "" || !sub.State.Open() {
			continue
		}
		text := r.newPage()
		text.paragraph("This has gone back to %s, as the subtask %s:", code(sub.Assignee), code(string(sub.ID)))
		text.line("%s", block("", cmp.Or(sub.Note, sub.Description)))
		if err := r.commentOnce(pull.Number, "follow-up "+string(sub.ID), text.String()); err != nil {
			return err
		}
	}
	if !m.AwaitsMerge() || markerOf(pull.Body) != branchMarker || strings.Contains(pull.Body, m.Work) {
		return nil
	}
	reviews, err := r.reviewsOf(pull)
	if err != nil {
		return err
	}
	reviewers := []string{r.reviewerOf(m)}
	for _, review := range reviews {
		if r.isApplied(r.reviewSource(pull, review)) && !slices.Contains(reviewers, review.Author.Name) {
			reviewers = append(reviewers, review.Author.Name)
		}
	}
	text := r.newPage()
	for _, reviewer := range reviewers {
		text.WriteString(mention(reviewer))
	}
	text.paragraph("New work is pushed, as %s, and awaits review.", m.Work)
	for _, sub := range m.Subtasks {
		if sub.FollowUp != "" && sub.State == mission.Completed && !strings.Contains(pull.Body, code(string(sub.ID))) {
			text.line("- %s: %s", code(string(sub.ID)), code(sub.Result))
		}
	}
	if err := r.commentOnce(pull.Number, "pushed "+m.Work, text.String()); err != nil {
		return err
	}
	description := r.describeWork(ctx, m)
	if err := r.client.EditPull(pull, description); err != nil {
		return err
	}
	pull.Body = description
	return nil
}

// describeWork is the description of the pull request for a mission's branch.
func (p *poll) describeWork(ctx context.Context, m *mission.Mission) string {
	text := p.newPage()
	text.paragraph("This is the work of the mission %s, up to %s.", p.missionLink(m.ID), m.Work)
	for _, caveat := range m.Caveats() {
		text.paragraph("**Before you merge:** %s", text.quote(caveat))
	}
	text.paragraph("### Goal")
	goal := m.Body
	if !strings.Contains(document.OneLine(goal), document.OneLine(m.Description)) {
		goal = m.Description + "\n\n" + goal
	}
	text.paragraph("%s", block("", wrapped(cmp.Or(strings.TrimSpace(goal), m.Name))))
	text.paragraph("### What was done")
	done := slices.DeleteFunc(slices.Clone(m.Subtasks), func(sub mission.Subtask) bool {
		return sub.State != mission.Completed || sub.Plans != ""
	})
	for _, sub := range first(done, maxListed) {
		if sub.HasUnverifiedWork() {
			text.line("- %s, by %s, unverified: %s", code(string(sub.ID)), code(p.holderOf(&sub)), code(sub.Result))
		} else {
			text.line("- %s, by %s: %s", code(string(sub.ID)), code(p.holderOf(&sub)), code(sub.Result))
		}
	}
	text.endList(len(done))
	// The pull request is worth having without the parts that cannot be read.
	if diff, err := coderepo.Diff(ctx, p.view, string(m.ID), true); err == nil && diff.Diff != "" {
		text.paragraph("%s", block("", diff.Diff))
	}
	text.paragraph("### Checks and cost")
	checks, _ := coderepo.ProvedBy(ctx, p.view, m.ID)
	text.line("- %s", checksPassed(checks))
	p.describeCost(ctx, text, m.ID)
	text.endList(0)
	text.line(
		"Review it with *Request changes* to send it back to the agent. Comment `/mision merge` to have it checked " +
			"with the current base, and merged.",
	)
	return withMarker(branchMarker, text.String())
}

func (p *poll) describeCost(ctx context.Context, text *page, id mission.ID) {
	runs, _ := p.view.Runs(ctx) // as above
	runs = slices.DeleteFunc(
		slices.Clone(runs),
		func(run metrics.Run) bool { return metrics.ByMission(run) != string(id) },
	)
	for _, cost := range metrics.Costs(runs, metrics.ByMission) {
		if cost.USD > 0 {
			text.line("- Runs: %d. Tokens: %d. Cost: $%.2f.", cost.Runs, cost.Tokens, cost.USD)
		} else {
			text.line("- Runs: %d. Tokens: %d.", cost.Runs, cost.Tokens)
		}
	}
	if slices.ContainsFunc(runs, func(run metrics.Run) bool { return run.Estimated }) {
		text.line("- The tokens are an estimate, as a partner did not report them.")
	}
}

func wrapped(text string) string { return document.Wrap(text, 100) }

func shortened(text string) string { return document.Shorten(text, 100) }

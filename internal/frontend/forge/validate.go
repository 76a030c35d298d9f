package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/review"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// planMarker marks the comment that says what merging a pull request would do.
const planMarker = "plan"

// validatePulls keeps the status and the plan of each open pull request true to what merging it now would give.
func (r *repoPoll) validatePulls(ctx context.Context) error {
	if !r.isWorkspace() {
		return nil
	}
	tip, err := review.RemoteTip(r.view)
	if err != nil || tip == "" {
		return err
	}
	for _, pull := range inOrder(r.pulls) {
		if pull.Open {
			err = cmp.Or(err, r.validateIfChanged(ctx, pull, tip))
		}
	}
	return err
}

func (r *repoPoll) targetsWorkspace(pull *Pull) bool { return pull.Base == r.view.Head.Branch }

func (r *repoPoll) validateIfChanged(ctx context.Context, pull *Pull, tip gitrepo.ID) (err error) {
	commits := pull.Commit
	if r.targetsWorkspace(pull) {
		commits += " " + string(tip)
	}
	if r.validated[pull.Number] == commits {
		return nil
	}
	// A status belongs to a commit, so a commit that is also proposed for the workspace must not pass unchecked.
	proposesSameCommit := func(other *Pull) bool {
		return other.Open && r.targetsWorkspace(other) && other.Commit == pull.Commit
	}
	if r.targetsWorkspace(pull) {
		err = r.validate(ctx, pull, tip)
	} else if !slices.ContainsFunc(inOrder(r.pulls), proposesSameCommit) {
		err = r.client.SetStatus(pull.Commit, Status{Passed: true, Summary: "Not for the workspace's branch"})
	}
	if err == nil {
		r.validated[pull.Number] = commits
	}
	return err
}

func (r *repoPoll) validate(ctx context.Context, pull *Pull, tip gitrepo.ID) error {
	review, commit, err := review.PullRequest(ctx, r.view, pull.Number, tip)
	if err != nil {
		return err
	}
	status := Status{Passed: !review.Diagnostics.Failed(), URL: pull.URL}
	switch {
	case !status.Passed:
		status.Summary = mission.Plural(len(review.Diagnostics.Errors()), "error")
	case review.Relevant:
		status.Summary = "Valid: " + mission.Plural(len(review.Missions), "mission")
	default:
		status.Summary = "No workspace file changes"
	}
	earlier, err := r.findMarked(pull.Number, planMarker)
	if err == nil && (review.Relevant || earlier != nil) {
		err = r.putComment(pull.Number, planMarker, describeMerge(review))
	}
	return cmp.Or(r.client.SetStatus(string(commit), status), err)
}

// maxListed keeps a comment readable, and within the server's limit.
const maxListed = 50

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// describeMerge is the comment that says what merging a pull request would do.
func describeMerge(review *review.Review) string {
	var out strings.Builder
	list := func(title string, problems document.Diagnostics) {
		if len(problems) > 0 {
			fmt.Fprintf(&out, "### %s\n\n", title)
		}
		for _, d := range first(problems, maxListed) {
			fmt.Fprintf(&out, "- %s: %s\n  Hint: %s\n",
				code(fmt.Sprintf("%s:%d:%d", d.Path, d.Line, d.Column)), code(d.Message.String()), code(d.Hint.String()))
		}
		endList(&out, len(problems))
	}
	if review.Diagnostics.Failed() {
		list("The merged result has errors", review.Diagnostics.Errors())
		return out.String()
	}
	out.WriteString("### What merging this does\n\n")
	if len(review.Missions) == 0 {
		out.WriteString("No mission changes.\n")
	}
	for _, effect := range first(review.Missions, maxListed) {
		fmt.Fprintf(&out, "- %s (%s) **%s**\n", code(string(effect.ID)), code(effect.Name), effect.Outcome())
		for _, step := range first(effect.Steps, 10) {
			fmt.Fprintf(&out, "  - %s\n", code(step))
		}
		for _, task := range first(effect.Starts, 10) {
			fmt.Fprintf(&out, "  - %s can start, for %s\n", code(string(task.ID)), code(task.Assignee))
		}
	}
	endList(&out, len(review.Missions))
	if len(review.Executable) > 0 {
		out.WriteString("### It changes what can execute\n\nOn each machine this takes effect only after `mision trust`.\n\n")
	}
	for _, change := range first(review.Executable, maxListed) {
		fmt.Fprintf(&out, "- %s: %s → %s\n",
			code(change.Name), code(cmp.Or(change.Before, "none")), code(cmp.Or(change.After, "none")))
	}
	endList(&out, len(review.Executable))
	list("Warnings", review.Diagnostics)
	return out.String()
}

// endList says how many items a list left out.
func endList(out *strings.Builder, total int) {
	if total > maxListed {
		fmt.Fprintf(out, "- and %d more: `mision validate --base` lists them all\n", total-maxListed)
	}
	out.WriteString("\n")
}

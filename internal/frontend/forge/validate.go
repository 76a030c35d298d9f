package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/review"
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
		summary := r.view.Localize("Not for the workspace's branch")
		err = r.client.SetStatus(pull.Commit, Status{Passed: true, Summary: summary})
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
		status.Summary = r.view.Localize("%d errors", len(review.Diagnostics.Errors()))
	case review.Relevant:
		status.Summary = r.view.Localize("Valid: %d missions", len(review.Missions))
	default:
		status.Summary = r.view.Localize("No workspace file changes")
	}
	earlier, err := r.findMarked(pull.Number, planMarker)
	if err == nil && (review.Relevant || earlier != nil) {
		err = r.putComment(pull.Number, planMarker, r.describeMerge(review))
	}
	return cmp.Or(r.client.SetStatus(string(commit), status), err)
}

// maxListed keeps a comment readable, and within the server's limit.
const maxListed = 50

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// describeMerge is the comment that says what merging a pull request would do.
func (r *repoPoll) describeMerge(review *review.Review) string {
	var out strings.Builder
	line := func(text i18n.Text) { out.WriteString(text.In(r.view.Config.Language) + "\n") }
	heading := func(title i18n.Text) { line(i18n.Textf("### %s\n", title)) }
	endList := func(total int) {
		if total > maxListed {
			line(i18n.Textf("- and %d more: `mision validate --base` lists them all", total-maxListed))
		}
		line("")
	}
	list := func(title i18n.Text, problems document.Diagnostics) {
		if len(problems) > 0 {
			heading(title)
		}
		for _, d := range first(problems, maxListed) {
			place := code(fmt.Sprintf("%s:%d:%d", d.Path, d.Line, d.Column))
			line(i18n.Textf("- %s: %s\n  Hint: %s", place, r.quote(d.Message), r.quote(d.Hint)))
		}
		endList(len(problems))
	}
	if review.Diagnostics.Failed() {
		list("The merged result has errors", review.Diagnostics.Errors())
		return out.String()
	}
	heading("What merging this does")
	if len(review.Missions) == 0 {
		line("No mission changes.")
	}
	for _, effect := range first(review.Missions, maxListed) {
		line(i18n.Textf("- %s (%s) **%s**", code(string(effect.ID)), code(effect.Name), effect.Outcome()))
		for _, step := range first(effect.Steps, 10) {
			line(i18n.Textf("  - %s", code(step)))
		}
		for _, task := range first(effect.Starts, 10) {
			line(i18n.Textf("  - %s can start, for %s", code(string(task.ID)), code(task.Assignee)))
		}
	}
	endList(len(review.Missions))
	if len(review.Executable) > 0 {
		heading("It changes what can execute")
		line("On each machine this takes effect only after `mision trust`.\n")
	}
	none := r.view.Localize("setting|none")
	for _, change := range first(review.Executable, maxListed) {
		before, after := cmp.Or(change.Before, none), cmp.Or(change.After, none)
		line(i18n.Textf("- %s: %s → %s", code(change.Name), code(before), code(after)))
	}
	endList(len(review.Executable))
	list("Warnings", review.Diagnostics)
	return out.String()
}

// quote renders a message in the workspace's language, as code, since it may hold users' words.
func (r *repoPoll) quote(message i18n.Text) string { return code(message.In(r.view.Config.Language)) }

package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// StatusContext names the commit status of a pull request's review.
const StatusContext = "mision/validate"

const planMarker = "plan"

// reviewPulls keeps each open pull request's status and plan true to what merging it now would give.
func (v *visit) reviewPulls(ctx context.Context) (err error) {
	if !v.own {
		return nil
	}
	tip, err := v.control.RemoteTip(v.survey)
	if err != nil || tip == "" {
		return err
	}
	open := slices.DeleteFunc(inOrder(v.pulls), func(pull *sdk.PullRequest) bool { return pull.State != sdk.StateOpen })
	ours := func(pull *sdk.PullRequest) bool { return pull.Base.Ref == v.survey.Head.Branch }
	for _, pull := range open {
		key := pull.Head.Sha + " " + string(tip)
		if !ours(pull) {
			key = pull.Head.Sha
		}
		if v.reviewed[pull.Index] == key {
			continue
		}
		var failure error
		if ours(pull) {
			failure = v.reviewPull(ctx, pull, tip)
		} else if !slices.ContainsFunc(open, func(other *sdk.PullRequest) bool {
			return ours(other) && other.Head.Sha == pull.Head.Sha
		}) {
			// A status belongs to a commit, so one that is also proposed for the workspace must not pass by this way.
			failure = v.setStatus(pull.Head.Sha, sdk.StatusSuccess, "Not for the workspace's branch", "")
		}
		err = cmp.Or(err, failure)
		if failure == nil {
			v.reviewed[pull.Index] = key
		}
	}
	return err
}

func (v *visit) reviewPull(ctx context.Context, pull *sdk.PullRequest, tip gitrepo.ID) error {
	review, commit, err := v.control.ReviewPull(ctx, v.survey, pull.Index, tip)
	if err != nil {
		return err
	}
	state, summary := sdk.StatusSuccess, "Valid: "+mission.Plural(len(review.Missions), "mission")
	if errors := review.Diagnostics.Errors(); len(errors) > 0 {
		state, summary = sdk.StatusFailure, mission.Plural(len(errors), "error") // "warning" would let the merge through
	} else if !review.Relevant {
		summary = "No workspace file changes"
	}
	earlier, err := v.ours(pull.Index, planMarker)
	if err == nil && (review.Relevant || earlier != nil) {
		err = v.say(pull.Index, planMarker, plan(review))
	}
	return cmp.Or(v.setStatus(string(commit), state, summary, pull.HTMLURL), err)
}

func (v *visit) setStatus(commit string, state sdk.StatusState, summary, link string) error {
	combined, response, err := v.GetCombinedStatus(v.owner, v.name, commit)
	if err != nil {
		return v.explain("read a commit's status", status(response), err)
	}
	if slices.ContainsFunc(combined.Statuses, func(s *sdk.Status) bool {
		return s.Context == StatusContext && s.State == state && s.Description == summary
	}) {
		return nil
	}
	_, response, err = v.CreateStatus(v.owner, v.name, commit,
		sdk.CreateStatusOption{State: state, Context: StatusContext, Description: summary, TargetURL: link})
	return v.explain("set a commit's status", status(response), err)
}

// maxListed keeps a comment readable, and within the server's limit.
const maxListed = 50

func plan(review *control.Review) string {
	var out strings.Builder
	list := func(title string, problems document.Diagnostics) {
		if len(problems) > 0 {
			fmt.Fprintf(&out, "### %s\n\n", title)
		}
		for _, d := range problems[:min(len(problems), maxListed)] {
			fmt.Fprintf(&out, "- %s: %s\n  Hint: %s\n",
				code(fmt.Sprintf("%s:%d:%d", d.Path, d.Line, d.Column)), code(d.Message), code(d.Hint))
		}
		more(&out, len(problems))
	}
	if review.Diagnostics.Failed() {
		list("The merged result has errors", review.Diagnostics.Errors())
		return out.String()
	}
	out.WriteString("### What merging this does\n\n")
	if len(review.Missions) == 0 {
		out.WriteString("No mission changes.\n")
	}
	for _, effect := range review.Missions[:min(len(review.Missions), maxListed)] {
		fmt.Fprintf(&out, "- %s (%s) **%s**\n", code(string(effect.ID)), code(effect.Name), effect.Outcome())
		for _, step := range effect.Steps[:min(len(effect.Steps), 10)] {
			fmt.Fprintf(&out, "  - %s\n", code(step))
		}
		for _, task := range effect.Starts[:min(len(effect.Starts), 10)] {
			fmt.Fprintf(&out, "  - %s can start, for %s\n", code(string(task.ID)), code(task.Assignee))
		}
	}
	more(&out, len(review.Missions))
	if len(review.Executable) > 0 {
		out.WriteString("### It changes what can execute\n\nOn each machine this takes effect only after `mision trust`.\n\n")
	}
	for _, change := range review.Executable[:min(len(review.Executable), maxListed)] {
		fmt.Fprintf(&out, "- %s: %s → %s\n",
			code(change.Name), code(cmp.Or(change.Before, "none")), code(cmp.Or(change.After, "none")))
	}
	more(&out, len(review.Executable))
	list("Warnings", review.Diagnostics)
	return out.String()
}

func more(out *strings.Builder, total int) {
	if total > maxListed {
		fmt.Fprintf(out, "- and %d more: `mision validate --base` lists them all\n", total-maxListed)
	}
	out.WriteString("\n")
}

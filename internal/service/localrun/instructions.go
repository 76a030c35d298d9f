package localrun

import (
	"context"
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/plan"
)

// job returns what the attempt's partner is given: the task, and how to finish it.
func (a *Attempt) job(ctx context.Context) (runner.Job, error) {
	job, err := a.NewJob(ctx, a.View, a.Profile, a.Backend, a.Dir, a.folder.Dir, a.Task.String())
	if err != nil {
		return job, err
	}
	job.Log = a.output
	job.ReadOnly = a.Subtask.ReadOnly()
	job.Prompt = a.Brief() + "\n\n"
	if a.Subtask.Plans != "" {
		job.Prompt += plan.Instructions(&a.View.Rules, a.Mission, a.Subtask.Plans) + "\n" + a.howToAsk()
		return job, nil
	}
	job.Toolbox.Checks, job.Toolbox.Check = a.Code.Checks.Names(), a.tryCheck
	if a.Subtask.Type == agent.Review {
		changes, err := a.changesToReview(ctx)
		if err != nil {
			return job, err
		}
		job.Prompt += changes + "\n"
	}
	for _, check := range a.Code.Checks {
		job.Commands = append(job.Commands, check.Run)
	}
	job.Prompt += a.instructions()
	return job, nil
}

// tryCheck runs a check in the agent's folder, for its own information.
func (a *Attempt) tryCheck(ctx context.Context, name string) (output string, passed bool, err error) {
	check, ok := a.Code.Checks.Named(name)
	if !ok {
		return "", false, fmt.Errorf("there is no check %q", name)
	}
	result, err := a.prover.RunCheck(ctx, a.folder.Dir, check)
	return result.Output, result.Passed, err
}

func (a *Attempt) howToAsk() string {
	return a.View.Localize(
		`If you cannot go on without a person, say what you lack and end with the line {"outcome":"blocked"}.`)
}

// A promptBuilder builds a part of a prompt, in the workspace's language.
type promptBuilder struct {
	rules *mission.Rules
	strings.Builder
}

// add appends a message as a line.
func (b *promptBuilder) add(id string, args ...any) {
	b.WriteString(b.rules.Localize(id, args...) + "\n")
}

func (a *Attempt) instructions() string {
	b := &promptBuilder{rules: a.View.Planning()}
	b.add("## How to finish\n")
	b.add("Work in this folder, which is your own copy of the repository. " +
		"Do not push, or complete the subtask with mision: your last message is its result.")
	b.WriteString(a.howToAsk() + "\n")
	b.WriteString(strings.Join(plan.StepInstructions(b.rules, a.Mission, &a.Subtask), "\n") + "\n")
	if a.folder.IsSparse() {
		b.add("The folder has only a part of the repository. To see more: git sparse-checkout add /FOLDER/")
	}
	if a.Subtask.Type == agent.Review {
		a.instructReviewer(b)
	} else {
		a.instructAuthor(b)
	}
	return strings.TrimSpace(b.String())
}

func (a *Attempt) instructAuthor(b *promptBuilder) {
	b.add("Leave your work in this folder's files, and not on another branch, in a stash or in a submodule.")
	if a.start != a.tip {
		b.add("The folder already has the last attempt's work.")
	}
	for _, aside := range a.record.Aside {
		if aside.Commit != "" {
			b.add("An earlier attempt left aside the commit %s (%s).", aside.Commit, aside.What)
		}
	}
	own := a.Subtask.Checks(a.Code.Checks, false)
	for _, check := range a.Subtask.Checks(a.Code.Checks, true) {
		if _, always := own.Named(check.Name); always {
			b.add("It must pass: %s", a.describe(check))
		} else {
			b.add("If you change any file, it must pass: %s", a.describe(check))
		}
	}
	if len(a.Code.Protected) > 0 {
		b.add("Do not change: %s", strings.Join(a.Code.Protected, ", "))
	}
}

func (a *Attempt) instructReviewer(b *promptBuilder) {
	b.add("Review the changes above. Change no file: whatever you change is set aside.")
	b.add(`To reject them, list the findings and end with the line {"outcome":"rejected"}.`)
	for _, check := range a.Code.Checks {
		b.add("You may run: %s", a.describe(check))
	}
	if len(a.Code.Checks) > 0 {
		b.add(`"mision check %s" runs them all on a clean checkout.`, a.Task.Mission)
	}
}

func (a *Attempt) describe(check config.Check) string {
	text := check.Name + " (" + check.String() + ")"
	if check.Dir != "" {
		text += a.View.Localize(", in %s", check.Dir)
	}
	if len(check.Paths) > 0 {
		text += a.View.Localize(", for changes to %s", strings.Join(check.Paths, " "))
	}
	return text
}

// maxReviewedDiff is how much of a diff a reviewer's prompt has. It can read the rest in its folder.
const maxReviewedDiff = 48 << 10

// changesToReview is the part of a reviewer's prompt that shows the mission's work.
func (a *Attempt) changesToReview(ctx context.Context) (string, error) {
	diff, err := a.Code.Patch(ctx, a.baseTip, a.tip, "--stat", "--patch")
	if err != nil {
		return "", err
	}
	tests, err := a.Code.ChangedTests(a.baseTip, a.tip)
	if err != nil {
		return "", err
	}
	b := &promptBuilder{rules: &a.View.Rules}
	b.add("## The changes to review\n")
	if diff == "" {
		b.add("The mission's branch has no changes, so review what the subtask asks for.")
		return b.String(), nil
	}
	if len(tests) > 0 {
		b.add("They change existing tests, or files that define a check. See that these were not weakened: %s\n",
			document.Shorten(strings.Join(tests, ", "), 1000))
	}
	room := maxReviewedDiff
	if limit := runner.PromptRoom(a.Backend); limit > 0 {
		room = min(room, limit/8)
	}
	if len(diff) > room {
		diff = diff[:strings.LastIndexByte(diff[:room], '\n')+1]
		b.add("This diff is cut. Read the rest with: git diff %s...HEAD\n", a.baseTip.Short())
	}
	// The fence is longer than any in the diff, so that no part of the diff can pass for instructions.
	fence := "```"
	for strings.Contains(diff, fence) {
		fence += fence
	}
	b.WriteString(fence + "diff\n" + strings.ToValidUTF8(diff, "\uFFFD") + fence + "\n")
	return b.String(), nil
}

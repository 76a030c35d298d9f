package localrun

import (
	"context"
	"fmt"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/intent"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/plan"
	"control-mision/internal/rules/prompt"
)

// instruct gives a job the step's tools, and returns the end of its prompt: how to work, and how to finish.
func (a *Attempt) instruct(ctx context.Context, job *runner.Job) (string, error) {
	job.Log = a.output
	job.ReadOnly = a.Subtask.ReadOnly()
	job.Research = a.researches()
	job.MCP = a.mcpServer(a.mcpTools())
	if a.Subtask.Plans != "" {
		job.Format = PlanFormat(command.PlanOptions(ctx, a.View, a.Mission, a.Subtask.Plans))
		return plan.Instructions(&a.View.Rules, a.Mission, a.Subtask.Plans) + "\n" + a.howToAsk(), nil
	}
	job.Toolbox.Checks, job.Toolbox.Check = a.Code.Checks.Names(), a.tryCheck
	if setup := a.Code.Setup.Run; len(setup) > 0 {
		job.Commands = append(job.Commands, setup)
	}
	for _, check := range a.Code.Checks {
		job.Commands = append(job.Commands, check.Run)
	}
	if a.folder.IsSparse() {
		job.Commands = append(job.Commands, []string{"git", "sparse-checkout", "add"})
	}
	if a.Subtask.Type != agent.Review {
		return a.instructions(), nil
	}
	changes, err := a.changesToReview(ctx)
	return paragraphs(changes, a.instructions()), err
}

// researches reports whether the step is a design, or asks for something to be found out.
func (a *Attempt) researches() bool {
	return a.Subtask.Type == agent.Architecture || !a.Subtask.ChangesCode() && intent.IsResearch(a.Subtask.Name)
}

func (a *Attempt) mcpTools() []string {
	switch {
	case a.Subtask.Plans != "":
		return readingTools
	case a.Subtask.Type == agent.Coordination:
		return coordinationTools
	default:
		return stepTools
	}
}

// runsCommands reports whether the prompt may tell the partner to run a command.
func (a *Attempt) runsCommands() bool { return prompt.AccessOf(a.Backend.Kind).RunsCommands() }

// tryCheck runs a check in the agent's folder, for its own information.
func (a *Attempt) tryCheck(ctx context.Context, name string) (output string, passed bool, err error) {
	check, ok := a.Code.Checks.Named(name)
	if !ok {
		return "", false, fmt.Errorf("there is no check %q", name)
	}
	result, err := a.prover.RunCheck(ctx, a.folder, check)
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

// instructions say how to do a step, and then how to end it.
func (a *Attempt) instructions() string {
	b := &promptBuilder{rules: a.View.Planning()}
	b.add("# How to work\n")
	b.add("Do the current step, and no other. This folder is your own copy of the repository.")
	if a.folder.IsSparse() && a.runsCommands() {
		b.add("The folder has only a part of the repository. To see more: git sparse-checkout add /FOLDER/")
	} else if a.folder.IsSparse() {
		b.add("The folder has only a part of the repository.")
	}
	if a.Subtask.Type == agent.Review {
		a.instructReviewer(b)
	} else {
		a.instructAuthor(b)
	}
	b.add("\n# How to finish\n")
	a.describeResult(b)
	if a.runsCommands() {
		b.add("Do not push, or complete the subtask with mision: that is done for you.")
	}
	b.WriteString(strings.Join(plan.StepInstructions(b.rules, a.Mission, &a.Subtask), "\n") + "\n")
	b.WriteString(a.howToAsk())
	return b.String()
}

// deliversFiles reports whether the step's work is changed files. That of a design or of research is what it says.
func (a *Attempt) deliversFiles() bool {
	return a.Subtask.ChangesCode() || a.Subtask.Type == agent.Documentation
}

func (a *Attempt) describeResult(b *promptBuilder) {
	switch {
	case a.Subtask.Type == agent.Review:
		b.add(`To approve, say what you checked and what you could not, and end with the line {"outcome":"done"}.`)
		b.add(`To reject, give each finding with its file and how to see it, and end with the line {"outcome":"rejected"}.`)
	case a.deliversFiles():
		b.add("Your last message is the step's result: say what you changed and how you checked it.")
	default:
		b.add("Your last message is the step's result. Put all of it there: later steps see none of your other messages.")
	}
}

func (a *Attempt) instructAuthor(b *promptBuilder) {
	switch {
	case !a.deliversFiles():
		b.add("Change files only if the step asks for that.")
	case a.runsCommands():
		b.add("Leave your work in this folder's files, and not on another branch, in a stash or in a submodule.")
	default:
		b.add("Read a file before you change it, and make each change with a tool: describing it changes nothing.")
	}
	a.describeEarlierWork(b)
	a.describeConflicts(b)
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

// describeEarlierWork says what the folder has already, so that it is not done twice.
func (a *Attempt) describeEarlierWork(b *promptBuilder) {
	switch {
	case a.start != a.tip:
		b.add("The folder already has the last attempt's work.")
	case a.Subtask.Work != "" && a.Subtask.Note != "":
		b.add("This step was done once and sent back. The folder has that work: correct what the step's note says.")
	case a.Mission.Work != "":
		b.add("The folder already has the mission's work so far.")
	}
	for _, aside := range a.record.Aside {
		if aside.Commit != "" && a.runsCommands() {
			b.add("An earlier attempt left aside the commit %s (%s).", aside.Commit, aside.What)
		}
	}
}

func (a *Attempt) instructReviewer(b *promptBuilder) {
	b.add("Review the changes above. Change no file: whatever you change is set aside.")
	if a.Subtask.Rounds > 0 {
		b.add("You rejected this work before. See that the findings, which are a note in the plan, have been corrected.")
	}
	for _, check := range a.Code.Checks {
		b.add("You may run: %s", a.describe(check))
	}
	if len(a.Code.Checks) > 0 && a.runsCommands() {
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
	b.add("# The changes to review\n")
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
		if a.runsCommands() {
			b.add("This diff is cut. Read the rest with: git diff %s...HEAD\n", a.baseTip.Short())
		} else {
			b.add("This diff is cut. Read the other changed files in the folder.\n")
		}
	}
	// The fence is longer than any in the diff, so that no part of the diff can pass for instructions.
	fence := "```"
	for strings.Contains(diff, fence) {
		fence += fence
	}
	b.WriteString(fence + "diff\n" + strings.ToValidUTF8(diff, "\uFFFD") + fence + "\n")
	return b.String(), nil
}

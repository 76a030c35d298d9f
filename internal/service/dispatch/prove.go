package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/secret"
)

// recheck takes work that was proved on an older tip of the branch.
func (a *attempt) recheck(ctx context.Context) error {
	a.record = *a.earlier
	a.record.Checks = nil
	a.announce("merging again")
	if err := a.locate(ctx); err != nil {
		return err
	}
	if err := a.acquire(); err != nil {
		return err
	}
	changed, err := a.changedFiles(a.tip, a.record.Work)
	if err != nil {
		return err
	}
	return a.mergeAndCheck(ctx, changed)
}

// prove judges the saved work, merges the mission's branch into it, and runs the checks on the result.
func (a *attempt) prove(ctx context.Context) error {
	changed, err := a.judgeChanges()
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		a.warnOfSecrets(ctx)
	}
	return a.mergeAndCheck(ctx, changed)
}

// warnOfSecrets opens the result with the files to which the work adds a secret's value. That is no fault, since a
// password for development is often an ordinary word.
func (a *attempt) warnOfSecrets(ctx context.Context) {
	patch, _ := a.code.Patch(ctx, a.tip, a.record.Work, "--unified=0", "--no-prefix") // without it, there is no warning
	var files []string
	var file string
	for line := range strings.Lines(secret.Mask(strings.ReplaceAll(patch, secret.Masked, ""))) {
		if name, isHeader := strings.CutPrefix(line, "+++ "); isHeader {
			file = strings.TrimSpace(name)
		} else if strings.HasPrefix(line, "+") && strings.Contains(line, secret.Masked) && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	if len(files) > 0 {
		warning := "Its work has the value of a secret, in " + document.Shorten(strings.Join(files, ", "), 200) + "."
		a.Log.Warn(fmt.Sprintf("%s: %s", a.Task, warning), "hint", "look before you merge or push it")
		a.record.Text = warning + "\n" + a.record.Text
	}
}

// changes are what a commit has done since it parted from another. Two that never met are a fault.
func (a *attempt) changes(from, to gitrepo.ID) ([]gitrepo.Difference, error) {
	if to == "" || from == to {
		return nil, nil
	}
	fork, err := a.code.MergeBase(from, to)
	if err != nil {
		return nil, err
	}
	if fork == "" {
		return nil, &fault{
			"Its history has nothing in common with the branch that it was given, so it could never be merged.",
			true,
		}
	}
	return a.code.Diff(fork, to, "")
}

func (a *attempt) changedFiles(from, to gitrepo.ID) ([]string, error) {
	changes, err := a.changes(from, to)
	return pathsOf(changes), err
}

func pathsOf(changes []gitrepo.Difference) (files []string) {
	for _, change := range changes {
		files = append(files, change.Path)
	}
	return files
}

// judgeChanges returns the files that the work changes. Work that changes none is dropped from the record.
func (a *attempt) judgeChanges() ([]string, error) {
	changes, err := a.changes(a.tip, a.record.Work)
	if err != nil {
		return nil, err
	}
	if files := a.code.Forbidden(a.tip, changes); len(files) > 0 {
		return nil, &fault{
			"It changed protected files, so its work was set aside: " + document.Shorten(strings.Join(files, ", "), 500),
			true,
		}
	}
	switch {
	case len(changes) > 0:
		return pathsOf(changes), nil
	case a.Survey.Planning().MustChangeFiles(a.Mission, &a.Subtask):
		return nil, &fault{text: "It reported success, and changed no file. It said: " + document.Shorten(a.record.Text, 500)}
	case strings.TrimSpace(a.record.Text) == "":
		return nil, &fault{text: "It changed no file, and gave no result."}
	}
	a.record.Work = ""
	return nil, nil
}

// mergeAndCheck proves the commit that the branch will be at: the merged work or, with none, the tip as it is.
func (a *attempt) mergeAndCheck(ctx context.Context, changed []string) (err error) {
	checks := a.Subtask.Checks(a.code.Checks, len(changed) > 0)
	commit := a.tip
	if a.record.Work == "" {
		// A run that changed nothing, such as a review, answers for the mission's work so far.
		changed, err = a.changedFiles(a.baseTip, a.tip)
	} else {
		err = a.mergeBranch(ctx)
		commit = a.record.Work
	}
	if err != nil {
		return err
	}
	checks = a.Subtask.ChecksCovering(checks, changed)
	a.announce("running the checks")
	failure, err := a.prover.Prove(ctx, a.target(commit), checks)
	if err != nil {
		return a.cannotCheck(err)
	}
	if failure != nil {
		return a.judgeFailure(ctx, failure, checks, commit)
	}
	a.record.Checks = checks.Names()
	return nil
}

// mergeBranch waits for the run's turn, and merges into its work what others have added to the branch meanwhile.
func (a *attempt) mergeBranch(ctx context.Context) error {
	a.landing.take()
	branch := a.Task.Mission.Branch()
	tip, err := a.code.Tip(ctx, branch, true)
	if err != nil {
		return err
	}
	a.tip = cmp.Or(tip, a.tip)
	merged, err := a.folder.Merge(ctx, a.target(a.record.Work), a.tip, "Merge "+branch)
	if conflict, ok := errors.AsType[*checkout.ConflictError](err); ok {
		return &fault{
			"Its work conflicts with what others have added to the branch since, so do it again on top of theirs:\n" +
				conflict.Output,
			true,
		}
	}
	if err != nil {
		return err
	}
	a.record.Work = merged
	a.record.ChangedTests, err = a.code.ChangedTests(a.baseTip, merged)
	return err
}

// cannotCheck is for a clean checkout that could not be made, which paying for another attempt would not mend.
func (a *attempt) cannotCheck(err error) error {
	return obstacle(fmt.Sprintf("The checks could not be run. Mend this, and then: mision task unblock %s\n%v",
		a.Task, err))
}

// judgeFailure says whose a failed check is. It is not the agent's if it fails in the same way without its work.
func (a *attempt) judgeFailure(
	ctx context.Context, failure *proof.Result, checks config.Checks, commit gitrepo.ID,
) error {
	agentsFault := &fault{text: failure.Error()}
	topic := checkTopic(failure.Check)
	if a.Subtask.RequiresCheck(failure.Check) || slices.Contains(a.record.Asked, topic) {
		return agentsFault
	}
	if commit != a.tip {
		a.dir.note("trying the same without this work")
		// The checks before it may build what it needs.
		upTo := slices.IndexFunc(checks, func(check config.Check) bool { return check.Name == failure.Check })
		results, err := a.prover.RunAll(ctx, a.target(a.tip), checks[:upTo+1])
		if err != nil {
			return a.cannotCheck(err)
		}
		if len(results) == 0 || !failure.FailsLike(results[len(results)-1]) {
			return agentsFault
		}
	}
	return a.ask(topic, fmt.Sprintf("%s fails in the same way without this work, so no retry was spent. "+
		`See it with "mision check %s": a fresh checkout may need a "setup", or a file that git ignores. `+
		"Mend that, or leave it to the agent to make it pass, and then: mision task unblock %s\n%s",
		failure.Subject(), a.Task.Mission, a.Task, failure.Output))
}

package localrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/secret"
)

// recheck merges and checks again work that passed on an older tip of the branch.
func (a *Attempt) recheck(ctx context.Context) error {
	a.record = *a.Recheck
	a.record.Checks = nil
	a.announce("merging again")
	if err := a.findTips(ctx); err != nil {
		return err
	}
	a.roots = []gitrepo.ID{a.tip}
	if err := a.acquire(); err != nil {
		return err
	}
	changed, err := a.changedFiles(a.tip, a.record.Work)
	if err != nil {
		return err
	}
	return a.mergeAndCheck(ctx, changed)
}

// prove validates the saved work, merges the mission's branch and its base into it, and runs the checks on the result.
func (a *Attempt) prove(ctx context.Context) error {
	changed, err := a.validateChanges()
	if err != nil {
		return err
	}
	if err := a.checkResolved(cmp.Or(a.record.Work, a.tip)); err != nil {
		return err
	}
	if len(changed) > 0 {
		a.warnOfSecrets(ctx)
	}
	if err := a.dropUnproved(ctx); err != nil {
		return err
	}
	return a.mergeAndCheck(ctx, changed)
}

// warnOfSecrets starts the result with a warning if the work adds a secret's value to a file. The attempt does not
// fail, since a password for development is often an ordinary word.
func (a *Attempt) warnOfSecrets(ctx context.Context) {
	patch, _ := a.Code.Patch(ctx, a.tip, a.record.Work, "--unified=0", "--no-prefix") // without it, there is no warning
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
		warning := i18n.Textf("Its work has the value of a secret, in %s.", document.Shorten(strings.Join(files, ", "), 200))
		a.Log.Warn(fmt.Sprintf("%s: %s", a.Task, warning), "hint", "look before you merge or push it")
		a.record.Text = a.View.Localize("%s\n%s", warning, a.record.Text)
	}
}

// changes returns the diff from the merge base of two commits to the second. With no merge base, the attempt fails.
func (a *Attempt) changes(from, to gitrepo.ID) ([]gitrepo.Difference, error) {
	if to == "" || from == to {
		return nil, nil
	}
	fork, err := a.Code.MergeBase(from, to)
	if err != nil {
		return nil, err
	}
	if fork == "" {
		return nil, &agentError{
			text:        "Its history has nothing in common with the branch that it was given, so it could never be merged.",
			discardWork: true,
		}
	}
	return a.Code.Diff(fork, to, "")
}

func (a *Attempt) changedFiles(from, to gitrepo.ID) ([]string, error) {
	changes, err := a.changes(from, to)
	return pathsOf(changes), err
}

func pathsOf(changes []gitrepo.Difference) (files []string) {
	for _, change := range changes {
		files = append(files, change.Path)
	}
	return files
}

// ownChanges is what the subtask's attempts have changed, without what came from the base.
func (a *Attempt) ownChanges() ([]gitrepo.Difference, error) {
	if work := a.record.Work; work != "" && a.isOnRoots(work) {
		return a.Code.Diff(a.tip, work, "")
	}
	return a.changes(a.tip, a.record.Work)
}

// validateChanges returns the files that the work changes. It fails for a protected file, and for no change where one
// is needed. Work that changes none is dropped from the record.
func (a *Attempt) validateChanges() ([]string, error) {
	changes, err := a.ownChanges()
	if err != nil {
		return nil, err
	}
	if files := a.Code.Forbidden(a.tip, changes); len(files) > 0 {
		return nil, &agentError{
			text: i18n.Textf("It changed protected files, so its work was set aside: %s",
				document.Shorten(strings.Join(files, ", "), 500)),
			discardWork: true,
		}
	}
	switch {
	case len(changes) > 0:
		return pathsOf(changes), nil
	case a.View.Planning().MustChangeFiles(a.Mission, &a.Subtask):
		return nil, &agentError{
			text: i18n.Textf("It reported success, and changed no file. It said: %s", document.Shorten(a.record.Text, 500)),
		}
	case strings.TrimSpace(a.record.Text) == "":
		return nil, &agentError{text: "It changed no file, and gave no result."}
	}
	a.record.Work = ""
	return nil, nil
}

// mergeAndCheck runs the checks on the commit that the branch will be at: the merged work or, with none, the tip as it is.
func (a *Attempt) mergeAndCheck(ctx context.Context, changed []string) (err error) {
	a.announce("running the checks")
	if a.record.Work != "" {
		if err := a.mergeBranch(ctx); err != nil {
			return err
		}
	}
	proved, err := a.proveWithBase(ctx)
	if err == nil && !proved {
		err = a.checkWork(ctx, changed)
	}
	if err != nil || a.record.Work == "" {
		return err
	}
	a.record.Base, err = a.Code.MergeBase(a.baseTip, a.record.Work)
	if err != nil {
		return err
	}
	a.record.ChangedTests, err = a.Code.ChangedTests(a.baseTip, a.record.Work)
	return err
}

// checkWork runs the checks on the work as it is, with no more of the base than it started from.
func (a *Attempt) checkWork(ctx context.Context, changed []string) error {
	target := a.target(cmp.Or(a.record.Work, a.tip))
	checks, err := a.checksFor(target, changed)
	if err != nil {
		return err
	}
	failure, err := a.prover.Prove(ctx, target, checks)
	if err != nil {
		return a.cannotCheck(err)
	}
	if failure != nil {
		return a.classifyFailure(ctx, failure, checks, target.Commit)
	}
	a.record.Checks = checks.Names()
	return nil
}

func (a *Attempt) checksFor(target checkout.Target, changed []string) (_ config.Checks, err error) {
	if a.record.Work != "" && a.mergedBase() { // the base may have broken any of the mission's earlier work
		return a.workbench().checksFor(target)
	}
	checks := a.Subtask.Checks(a.Code.Checks, len(changed) > 0)
	if a.record.Work == "" {
		// A run that changed nothing, such as a review, is checked on the mission's work so far.
		changed, err = a.changedFiles(a.baseTip, a.tip)
	}
	return a.Subtask.ChecksCovering(checks, changed), err
}

// mergeBranch takes the branch's lock, and merges into the work what others have added to the branch meanwhile.
func (a *Attempt) mergeBranch(ctx context.Context) error {
	a.branchLock.Acquire()
	branch := a.Task.Mission.Branch()
	tip, err := a.Code.Tip(ctx, branch, true)
	if err != nil {
		return err
	}
	if isKnown, _ := a.Code.Contains(a.tip, tip); !isKnown { // in doubt, the merge says
		a.tip = tip
	}
	merged, err := a.folder.Merge(ctx, a.target(a.record.Work), cmp.Or(tip, a.roots[0]), "Merge "+branch)
	if conflict, ok := errors.AsType[*checkout.ConflictError](err); ok {
		return &agentError{
			text: i18n.Textf(
				"Its work conflicts with what others have added to the branch since, so do it again on top of theirs:\n%s",
				conflict.Output,
			),
			discardWork: true,
		}
	}
	if err != nil {
		return err
	}
	a.record.Work = merged
	return nil
}

// baseline is the commit that tells the agent's failure from one that was there before. A failure that comes of merging
// the base with the mission's work is for the agent to mend.
func (a *Attempt) baseline() gitrepo.ID {
	if a.mergedBase() {
		return a.roots[1]
	}
	return a.tip
}

// cannotCheck is for a clean checkout that could not be made, which paying for another attempt would not mend.
func (a *Attempt) cannotCheck(err error) error {
	return obstaclef("The checks could not be run. Mend this, and then: mision task unblock %s\n%v", a.Task, err)
}

// classifyFailure returns an obstacle for a check that fails in the same way without the work, and otherwise an agentError.
func (a *Attempt) classifyFailure(
	ctx context.Context, failure *proof.Result, checks config.Checks, commit gitrepo.ID,
) error {
	agentErr := &agentError{text: failure.Text()}
	topic := checkTopic(failure.Check)
	if a.Subtask.RequiresCheck(failure.Check) || slices.Contains(a.record.Asked, topic) {
		return agentErr
	}
	if baseline := a.baseline(); commit != baseline {
		alike, err := a.workbench().failsAlike(ctx, a.target(baseline), checks, failure)
		if err != nil {
			return a.cannotCheck(err)
		}
		if !alike {
			return agentErr
		}
	}
	return a.askOnce(topic, i18n.Textf("%s fails in the same way without this work, so no retry was spent. "+
		`See it with "mision check %s": a fresh checkout may need a "setup", or a file that git ignores. `+
		"Mend that, or leave it to the agent to make it pass, and then: mision task unblock %s\n%s",
		failure.Subject(), a.Task.Mission, a.Task, failure.Output))
}

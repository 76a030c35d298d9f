package localrun

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// prepare gets the agent's folder ready, and looks for what is sure to fail, before a model is paid.
func (a *Attempt) prepare(ctx context.Context) error {
	if err := a.findTips(ctx); err != nil {
		return err
	}
	if err := a.checkBranch(ctx); err != nil {
		return err
	}
	if err := a.acquire(); err != nil {
		return err
	}
	if err := a.findStart(ctx); err != nil {
		return err
	}
	if err := a.loadAttachments(ctx); err != nil {
		return err
	}
	target, err := a.agentTarget()
	if err != nil {
		return err
	}
	if !a.needsSetup() {
		return a.folder.Prepare(ctx, workdir.PrepareOptions{Target: target})
	}
	err = a.prover.Prepare(ctx, a.folder, target)
	if failure, ok := errors.AsType[*proof.Result](err); ok {
		return a.handleSetupFailure(ctx, failure)
	}
	if err != nil {
		return err
	}
	return a.checkPrograms(ctx)
}

// findTips finds the commits of the base and of the mission's branch.
func (a *Attempt) findTips(ctx context.Context) (err error) {
	a.tip, err = a.Code.Tip(ctx, a.Task.Mission.Branch(), true)
	if err != nil {
		return err
	}
	a.hasBranch = a.tip != ""
	a.base, a.baseTip, err = a.Code.Base(ctx, true)
	switch {
	case !a.hasBranch:
		a.tip = a.baseTip
		return err
	case err != nil: // work on a branch goes on while its base cannot be reached
		a.base, a.baseTip = "", a.tip
	}
	return nil
}

// target describes a checkout of a commit, under the name of the mission's branch.
func (a *Attempt) target(commit gitrepo.ID) checkout.Target {
	return checkout.Target{
		Commit: commit, Branch: a.Task.Mission.Branch(), Base: a.base, BaseCommit: a.baseTip, Sparse: true,
	}
}

// agentTarget is the agent's checkout. A sparse one also has the files that the subtask names, and those that the
// mission has changed.
func (a *Attempt) agentTarget() (checkout.Target, error) {
	target := a.target(a.start)
	changed, err := a.changedFiles(a.baseTip, a.start)
	target.Include = slices.Concat(a.Subtask.Files, changed)
	return target, err
}

// needsSetup is false for work that is not about code, which a setup that fails must not hold up.
func (a *Attempt) needsSetup() bool {
	isSoftware := func(s mission.Subtask) bool { return s.Type.IsBuiltIn() && s.Type != agent.Coordination }
	if a.Subtask.Plans != "" {
		return !a.View.Planning().NotAboutCode(a.Mission.Name, "")
	}
	return slices.ContainsFunc(a.Mission.Subtasks, isSoftware) || len(a.Subtask.Checks(a.Code.Checks, false)) > 0 ||
		!a.View.Planning().NotAboutCode(a.Subtask.Name, a.Agent)
}

// askOnce returns an obstacle the first time that a subtask meets a topic. After that it returns nil, as a person
// who unblocks the subtask has said to go on.
func (a *Attempt) askOnce(topic string, text i18n.Text) error {
	if slices.Contains(a.record.Asked, topic) {
		return nil
	}
	a.record.Asked = append(slices.Clone(a.record.Asked), topic)
	return obstacle{text}
}

// checkBranch refuses a branch that could not be made or merged, and asks before building on one that mision did not make.
func (a *Attempt) checkBranch(ctx context.Context) error {
	branch := a.Task.Mission.Branch()
	if !a.hasBranch {
		other, err := a.Code.ConflictingBranch(ctx, branch, a.Code.Upstream)
		if err != nil || other == "" {
			return err
		}
		return obstaclef(
			"The branch %s cannot be made, as there is a branch %s. Rename that one (git branch -m %[2]s NAME), "+
				"on the remote too if it is there, and then: mision task unblock %s", branch, other, a.Task)
	}
	fork, err := a.Code.MergeBase(a.baseTip, a.tip)
	if err != nil {
		return err
	}
	if fork == "" {
		return obstaclef("The branch %s has no history in common with %s, and could never be merged. "+
			"Rename it (git branch -m %[1]s NAME), and then: mision task unblock %[3]s", branch, a.base, a.Task)
	}
	if a.Mission.Work != "" || fork == a.tip {
		return nil
	}
	// A sibling's work is on the branch a moment before it is in the mission's file.
	author, err := a.Code.AuthorEmail(a.tip)
	hasRun := slices.ContainsFunc(a.Mission.Subtasks, func(s mission.Subtask) bool {
		return s.Run != "" && s.Run != a.Run
	})
	if err != nil || hasRun && strings.HasSuffix(author, ReservedDomain) {
		return err
	}
	return a.askOnce("branch", i18n.Textf("The branch %s is taken: it has commits that no run of this mission made. "+
		"Rename it (git branch -m %[1]s NAME), or leave it to be built on, and then: mision task unblock %s", branch, a.Task))
}

// handleSetupFailure lets the agent start only if its own last attempt, or a conflict that it is to resolve, is what
// broke the setup.
func (a *Attempt) handleSetupFailure(ctx context.Context, failure *proof.Result) error {
	if baseline := a.baseline(); a.start != baseline {
		withoutWork, err := a.prover.FirstFailure(ctx, a.target(baseline), nil)
		if withoutWork == nil {
			return err
		}
		failure = withoutWork
	}
	return obstaclef(`%s fails before any work is done. Try it with "mision check %s", mend it, `+
		"and then: mision task unblock %s\n%s", failure.Subject(), a.Task.Mission, a.Task, failure.Output)
}

// checkPrograms looks for the program of each check that this run, or the mission's code, is sure to need.
func (a *Attempt) checkPrograms(ctx context.Context) error {
	codeToCome := slices.ContainsFunc(a.Mission.Subtasks, func(s mission.Subtask) bool {
		return s.State.Open() && s.ChangesCode()
	})
	checks := a.Subtask.ChecksCovering(a.Subtask.Checks(a.Code.Checks, codeToCome), a.Subtask.Files)
	for i, check := range checks {
		if proof.Installed(ctx, check.Command, filepath.Join(a.folder.Dir, check.Dir)) {
			continue
		}
		program := proof.Program(check.Command)
		if !proof.InCheckout(program) {
			return obstaclef("The check %s needs the program %s, which is not installed where mision runs. "+
				"Install it, or correct the check in %s, and then: mision task unblock %s", check.Name, program,
				config.Path, a.Task)
		}
		// An earlier check may build it, and the subtask that names the check may be there to write it.
		if i > 0 || a.Subtask.RequiresCheck(check.Name) || !a.Subtask.ChangesCode() {
			continue
		}
		text := i18n.Textf("The check %s runs %s, which a fresh checkout lacks or cannot execute. "+
			`Commit it, or have "setup" make it, or leave it to the agent, and then: mision task unblock %s`,
			check.Name, program, a.Task)
		if err := a.askOnce(checkTopic(check.Name), text); err != nil {
			return err
		}
	}
	return nil
}

// checkTopic is the topic of askOnce for a check. Run records store it.
func checkTopic(name string) string { return "check " + name }

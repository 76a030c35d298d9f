package forge

import (
	"context"
	"errors"
	"fmt"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/review"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/merger"
	"control-mision/internal/store/gitrepo"
)

// updatePull merges the workspace's branch into that of a pull request, by meaning.
func (r *repoPoll) updatePull(ctx context.Context, o order, pull *Pull) (string, error) {
	moved, err := r.bringBaseIn(ctx, o, pull)
	if err != nil {
		return "", err
	}
	if !moved {
		return r.view.Localize("This pull request has all of %s already.", code(pull.Base)), nil
	}
	return r.view.Localize("%s is merged into this pull request, as %s.", code(pull.Base), pull.Commit), nil
}

func (r *repoPoll) bringBaseIn(ctx context.Context, o order, pull *Pull) (moved bool, err error) {
	if !pull.Open {
		return false, mission.Refuse("reopen it first", "the pull request is closed")
	}
	remote := r.view.RemoteNamed(r.view.Config.Remote)
	if pull.FromFork {
		remote.Name = r.config.Gitea.URL + "/" + string(pull.Fork) + ".git"
	} else if protected, err := r.client.IsProtected(pull.Branch); err != nil {
		return false, err
	} else if protected {
		return false, mission.Refuse("propose the change from a branch that is not", "%s is protected", pull.Branch)
	}
	author := r.view.ActorNamed(r.actor(o.Author))
	commit, moved, err := review.UpdatePull(ctx, r.view, pull.Number, gitrepo.ID(pull.Commit), author)
	if err == nil && moved {
		err = r.view.Workspace.Push(ctx, remote, commit, pull.Branch)
	}
	switch {
	case errors.Is(err, gitrepo.ErrBehind):
		return false, errLater
	case err != nil && moved && pull.FromFork:
		return false, mission.Refuse(`its author can tick "Allow edits from maintainers" beside it, or else propose the `+
			"change again from a new copy of the base", "mision may not push to the fork of this pull request")
	case err != nil:
		return false, err
	}
	pull.Commit = string(commit)
	return moved, nil
}

// mergePull merges a pull request into the workspace's branch, if the result is valid. It brings the base in only where
// that is needed, since a new commit may dismiss the approvals.
func (r *repoPoll) mergePull(ctx context.Context, o order, pull *Pull) (string, error) {
	if pull.isMerged() {
		return r.view.Localize("This pull request is merged already."), nil
	}
	if err := r.checkMayMerge(o.Author, pull.Base); err != nil {
		return "", err
	}
	found, err := r.validateNow(ctx, pull)
	if err == nil && found.NeedsUpdate {
		_, err = r.bringBaseIn(ctx, o, pull)
		if err == nil {
			found, err = r.validateNow(ctx, pull)
		}
	}
	if err != nil {
		return "", err
	}
	if found.NeedsUpdate { // the base has moved again
		return "", errLater
	}
	if found.Diagnostics.Failed() {
		return "", finalError{
			&fault.Invalid{Message: "the merged result has errors", Diagnostics: found.Diagnostics.Errors()},
		}
	}
	commit, err := r.client.MergePull(pull, Merge{
		Method: config.MergeCommit, Tip: pull.Commit,
		Body: r.view.Localize("Merged at the request of %s.", o.Author.Name),
	})
	if err != nil {
		return "", err
	}
	pull.Open, r.remoteMoved = false, true
	return r.view.Localize("This pull request is merged, as %s.", commit), nil
}

func (r *repoPoll) checkMayMerge(user User, branch string) error {
	can, err := r.canWrite(user)
	if err == nil && can {
		can, err = r.client.MayMerge(user, branch)
	}
	if err == nil && !can {
		return mission.Refuse("ask someone who may", "%s may not merge into %s of %s", user.Name, branch, r.slug)
	}
	return err
}

// A slowCommand runs a repository's checks, which may take many minutes.
type slowCommand struct {
	done    chan struct{}
	answer  string
	commits []txn.Commit
	err     error
}

// runOnBranch is "mision update" or "mision merge" for a mission's own branch.
func (r *repoPoll) runOnBranch(ctx context.Context, o order, verb string, id mission.ID) (string, error) {
	known, _ := r.background.Load(o.source)
	slow, started := known.(*slowCommand)
	if !started {
		if err := r.checkBranchCommand(o.Author, verb, id); err != nil {
			return "", err
		}
		slow = r.startOnBranch(ctx, o, verb, id)
	}
	select {
	case <-slow.done:
	default:
		return "", errLater
	}
	r.background.Delete(o.source)
	if slow.err != nil && ctx.Err() == nil {
		return "", finalError{slow.err}
	}
	return slow.answer, errors.Join(slow.err, r.reload(ctx, slow.commits))
}

// checkBranchCommand holds a person to their rights in the repository that the work is for, whichever they commented in.
func (r *repoPoll) checkBranchCommand(user User, verb string, id mission.ID) error {
	m := r.view.Lookup(id)
	if m == nil && id == "" {
		return mission.Refuse(
			"use the forge's own buttons for it",
			"this is neither a mission's work nor a change to the missions",
		)
	}
	if m == nil {
		return r.unknownTarget(mission.Ref{Mission: id})
	}
	pull := r.pullOf(m)
	if pull == nil {
		return mission.Refuse(i18n.Textf("run it where the code is: mision %s %s", verb, id), "%s has no pull request", id)
	}
	if verb == updateCommand {
		return nil
	}
	repo, _ := r.config.Repo(m.Repo) // it has a pull request
	return r.repo(repo.Gitea).checkMayMerge(user, pull.Base)
}

func (r *repoPoll) startOnBranch(ctx context.Context, o order, verb string, id mission.ID) *slowCommand {
	slow := &slowCommand{done: make(chan struct{})}
	r.background.Store(o.source, slow)
	mg := &merger.Merger{Store: r.core, MergePull: r.connect.MergePull}
	caller, text := state.As(r.actor(o.Author)), r.newPage()
	run := func() {
		defer close(slow.done)
		if verb == mergeCommand {
			slow.commits, slow.err = mergeBranch(ctx, mg, caller, id, text)
		} else {
			slow.commits, slow.err = updateBranch(ctx, mg, caller, id, text)
		}
		slow.answer = text.String()
	}
	if r.Wake == nil {
		run()
		return slow
	}
	go func() {
		run()
		r.Wake()
	}()
	return slow
}

func mergeBranch(
	ctx context.Context, mg *merger.Merger, caller state.Caller, id mission.ID, text *page,
) ([]txn.Commit, error) {
	outcomes, err := mg.Merge(ctx, merger.Request{Missions: []string{string(id)}, Caller: caller})
	if err != nil {
		return nil, err
	}
	outcome := outcomes[0]
	switch {
	case outcome.Problem != nil:
		text.paragraph("Not merged: %s", text.quote(outcome.Reason))
		describeProblem(text, outcome.Problem)
		if !outcome.Problem.BaseFails {
			text.line("To have an agent mend it, comment `/mision update`.")
		}
	case outcome.Err != nil:
		return outcome.Commits, outcome.Err
	case outcome.Commit == "":
		text.line("%s has the work of %s already.", code(outcome.Base), code(string(id)))
	default:
		text.line("%s is merged into %s. %s", code(string(id)), code(outcome.Base), checksPassed(outcome.Checks))
	}
	for _, remark := range outcome.Remarks {
		text.line("- %s", text.quote(remark))
	}
	return outcome.Commits, nil
}

func updateBranch(
	ctx context.Context, mg *merger.Merger, caller state.Caller, id mission.ID, text *page,
) ([]txn.Commit, error) {
	update, err := mg.Update(ctx, caller, string(id))
	if err != nil {
		return nil, err
	}
	if update.Subtask == nil {
		text.line("%s has all of %s now. %s", code(id.Branch()), code(update.Base), checksPassed(update.Checks))
		return update.Commits, nil
	}
	text.paragraph("%s is for %s to bring in %s.", code(update.Subtask.Ref().String()), code(update.Subtask.Assignee),
		code(update.Base))
	if update.Problem != nil {
		text.paragraph("%s", text.quote(update.Problem.Describe()))
		describeProblem(text, update.Problem)
	}
	return update.Commits, nil
}

func describeProblem(text *page, problem *mission.BaseProblem) {
	if problem.Output != "" {
		text.paragraph("%s", block("", problem.Output))
	}
}

func checksPassed(checks []string) i18n.Text {
	if len(checks) == 0 {
		return "No check applies to it."
	}
	return i18n.Textf("It passed these checks: %s", code(fmt.Sprint(mission.JoinFirstTen(checks))))
}

package merger

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
	"control-mision/internal/store/gitrepo"
)

// A job is the merge of one mission: make the commit, prove it, move the base to it, record that, and clean up.
type job struct {
	*Merger
	Outcome
	request Request

	view    *state.View
	mission *mission.Mission
	bench   *localrun.Workbench
	code    *coderepo.Repo
}

// A candidate is the commit that the base would be moved to.
type candidate struct {
	// commit is empty if the base has the work already.
	commit, baseTip, tip gitrepo.ID
	message              string
}

// maxRounds is how often a merge is proved before it gives way to whoever keeps moving the base.
const maxRounds = 8

func (j *job) run(ctx context.Context) (err error) {
	j.view, err = j.Store.Read(ctx)
	if err != nil {
		return err
	}
	j.mission, err = validMission(j.view, string(j.Mission))
	if err != nil {
		return err
	}
	if err := checkFinished(j.mission); err != nil {
		return err
	}
	bench, done, err := j.openWorkbench(ctx, j.view, j.mission)
	if err != nil {
		return err
	}
	defer done()
	j.bench, j.code = bench, bench.Code
	if !j.mission.AwaitsMerge() {
		j.Merged, j.Base = true, j.code.BaseName()
		j.cleanUp(ctx, gitrepo.ID(j.mission.Work))
		return nil
	}
	// An automatic merge that is tried again, as while it waits for an approval, does not repeat the checks each time.
	_, triedBefore := j.Store.Local.MergeFailure(j.Mission).Read()
	j.bench.Fresh = !j.request.automatic || !triedBefore
	for range maxRounds {
		if err := j.round(ctx); !errors.Is(err, gitrepo.ErrMoved) || j.Merged {
			return err
		}
		j.note("%s has moved meanwhile, so the merge is made and proved again", j.Base)
	}
	return &gitrepo.BusyError{Message: i18n.Textf("%s keeps moving while the checks run", j.Base), Hint: "try again"}
}

func checkFinished(m *mission.Mission) error {
	why := i18n.Textf(`"mision why %s" says what it waits for`, m.ID)
	switch {
	case m.State == mission.Cancelled:
		return mission.Refuse(i18n.Textf("to take it up again: mision reopen %s", m.ID), "%s is %s", m.ID, m.State)
	case m.State != mission.Completed:
		return mission.Refuse(why, "%s is not finished", m.ID)
	case m.Work == "":
		return mission.Refuse("there is nothing to do", "%s has no work on a branch", m.ID)
	}
	return nil
}

// round fails with gitrepo.ErrMoved if the base or the branch moves before it ends.
func (j *job) round(ctx context.Context) error {
	c, err := j.makeCandidate(ctx)
	if err != nil {
		return err
	}
	var landed gitrepo.Range
	if c.commit != "" {
		if err := j.prove(ctx, c); err != nil {
			return err
		}
		end := j.Store.Local.Landing(j.Mission).Begin()
		defer end()
		landed, err = j.land(ctx, c)
		if err != nil {
			return err
		}
	}
	// Should the process die here, the next pass finds the work in the base and records it.
	ctx = context.WithoutCancel(ctx)
	j.Merged, j.Commit = true, landed.To
	merge := runs.Merge{Mission: j.mission, Base: j.Base, Commits: landed}
	if string(c.tip) != j.mission.Work {
		merge.Tip = c.tip
	}
	if c.commit != "" {
		merge.Checks = cmp.Or(strings.Join(j.Checks, ", "), coderepo.Unverified)
	}
	j.Commits, err = runs.RecordMerge(ctx, j.Store, j.request.Caller, merge)
	if err != nil {
		return err
	}
	j.cleanUp(ctx, c.tip)
	return j.recheckForge(ctx, c, landed)
}

func (j *job) method() config.MergeMethod { return cmp.Or(j.request.Method, j.code.Merge.Method) }

func (j *job) target(commit gitrepo.ID, c candidate) checkout.Target {
	return checkout.Target{Commit: commit, Branch: j.Mission.Branch(), Base: j.Base, BaseCommit: c.baseTip, Sparse: true}
}

func (j *job) makeCandidate(ctx context.Context) (c candidate, err error) {
	c.baseTip, c.tip, err = j.findTips(ctx)
	if err != nil {
		return c, err
	}
	actor := j.view.ActorNamed(j.request.Caller.Name).Author
	combined, err := j.bench.CatchUp(ctx, j.target(c.tip, c), actor)
	if err != nil {
		return c, err
	}
	if len(combined.Conflicts) > 0 {
		return c, refuseFor(j.Mission, mission.BaseProblem{Base: j.Base, Conflicts: combined.Conflicts})
	}
	changes, err := j.code.Diff(c.baseTip, combined.Commit, "")
	if err != nil || len(changes) == 0 {
		return c, err
	}
	authors, err := j.code.Authors(gitrepo.Since(c.baseTip, c.tip))
	if err != nil {
		return c, err
	}
	c.message = message(j.mission, actor, coAuthors(j.view, j.mission, authors))
	commit := gitrepo.NewCommit{
		FilesOf: combined.Commit, Parents: []gitrepo.ID{c.baseTip}, Message: c.message, Author: actor, AsUser: true,
	}
	if j.method() == config.MergeCommit {
		commit.Parents = append(commit.Parents, c.tip)
	}
	c.commit, err = j.code.CommitTree(ctx, commit)
	return c, err
}

func (j *job) findTips(ctx context.Context) (baseTip, tip gitrepo.ID, err error) {
	j.Base, baseTip, err = j.code.Base(ctx, true)
	if err == nil && j.inForge() { // it merges into its own base, which lacks what has not been pushed
		baseTip, err = j.code.Fetch(ctx, *j.code.Upstream, gitrepo.BranchRef(j.Base),
			gitrepo.TrackingRef(*j.code.Upstream, j.Base))
	}
	if err != nil {
		return "", "", err
	}
	j.baseTip = baseTip
	tip, err = j.code.WorkTip(ctx, j.mission, baseTip)
	if err == nil && j.request.automatic && string(tip) != j.mission.Work {
		err = mission.Refuse(i18n.Textf("merge it yourself: mision merge %s", j.Mission),
			"%s has commits that its review did not see", j.Mission.Branch())
	}
	if err == nil && j.request.Reviewed != "" && tip != j.request.Reviewed {
		err = unreviewedError{mission.Refuse("look at its changes again", "%s has commits that you have not seen",
			j.Mission.Branch())}
	}
	return baseTip, tip, err
}

// An unreviewedError is about the request, and so is not kept as a failure of the mission's work.
type unreviewedError struct{ error }

func (e unreviewedError) Unwrap() error { return e.error }

// prove runs the checks on the candidate, unless it could not be put on the base in any case.
func (j *job) prove(ctx context.Context, c candidate) error {
	if err := j.checkCheckout(ctx, c.commit); err != nil {
		return err
	}
	j.note("%s: checking its merge with %s at %s", j.Mission, j.Base, c.baseTip.Short())
	verdict, err := j.bench.Prove(ctx, j.target(c.commit, c))
	if err != nil {
		return err
	}
	if verdict.Problem != nil {
		return refuseFor(j.Mission, *verdict.Problem)
	}
	if len(verdict.Checks) == 0 && j.request.automatic {
		return mission.Refuse(i18n.Textf("merge it yourself: mision merge %s", j.Mission), "no check applies to its work")
	}
	j.Checks = verdict.Checks.Names()
	return j.checkUnchanged(ctx)
}

// checkUnchanged refuses if someone has asked for more work, or taken the mission back, while the checks ran.
func (j *job) checkUnchanged(ctx context.Context) error {
	s, err := j.Store.Read(ctx)
	if err != nil {
		return err
	}
	now := s.Lookup(j.Mission)
	if now == nil || now.State != mission.Completed || now.Work != j.mission.Work || now.Base != j.mission.Base {
		return mission.Refuse(i18n.Textf("see: mision why %s", j.Mission), "%s has changed while the checks ran", j.Mission)
	}
	return nil
}

// cleanUp removes what a merged mission no longer needs.
func (j *job) cleanUp(ctx context.Context, merged gitrepo.ID) {
	_ = j.bench.RemoveConversations() // one that stays is removed once it is idle
	err := j.code.DeleteBranch(ctx, j.Mission, merged)
	if err != nil {
		j.Remarks = append(j.Remarks, i18n.Textf(`%s stays until "mision clean": %v`, j.Mission.Branch(), err))
	}
}

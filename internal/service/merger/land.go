package merger

import (
	"context"
	"errors"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// Each way of landing moves the base in one step, and only from the commit that was proved on.

func (j *job) inForge() bool { return j.code.Gitea != "" && j.code.Upstream != nil }

// land moves the base to a proved candidate, and returns where it was and where it is.
func (j *job) land(ctx context.Context, c candidate) (gitrepo.Range, error) {
	if j.code.BaseIsWorkspace() {
		// The workspace commits to that branch too, and is held still for this moment.
		unlock, err := j.Store.Lock(ctx)
		if err != nil {
			return gitrepo.Range{}, err
		}
		defer unlock()
	}
	c, err := j.refresh(ctx, c)
	if err != nil {
		return gitrepo.Range{}, err
	}
	ctx = context.WithoutCancel(ctx)
	if j.code.Upstream == nil {
		return gitrepo.Range{From: c.baseTip, To: c.commit}, j.code.MoveBranch(ctx, j.Base, c.baseTip, c.commit)
	}
	land := j.push
	if j.inForge() {
		land = j.mergePull
	}
	landed, err := land(ctx, c)
	if err == nil {
		j.followUpstream(ctx, landed.To)
	}
	return landed, err
}

// refresh fails with gitrepo.ErrMoved if the code of the base or of the branch is no longer what was proved. If only the
// workspace's own files have changed, it makes the candidate again on top of those.
func (j *job) refresh(ctx context.Context, c candidate) (candidate, error) {
	baseTip, tip, err := j.findTips(ctx)
	if err != nil || baseTip == c.baseTip && tip == c.tip {
		return c, err
	}
	if !j.code.BaseIsWorkspace() {
		return c, gitrepo.ErrMoved
	}
	fresh, err := j.makeCandidate(ctx)
	if err != nil {
		return c, err
	}
	changed, err := j.code.BaseChanged(c.baseTip, fresh.baseTip)
	if err == nil && (changed || fresh.tip != c.tip) {
		err = gitrepo.ErrMoved
	}
	return fresh, err
}

// checkCheckout fails if the person has the base checked out, with uncommitted work in the way of a commit.
func (j *job) checkCheckout(ctx context.Context, commit gitrepo.ID) error {
	tree := j.code.CheckoutOf(j.Base)
	if tree == nil {
		return j.code.CheckNotRebasing(j.Base)
	}
	defer tree.Close()
	head, err := tree.Head()
	if err != nil {
		return err
	}
	if isBehind, err := tree.Contains(commit, head.Commit); err != nil || !isBehind {
		return err
	}
	return tree.MayFastForward(ctx, head.Commit, commit)
}

func (j *job) push(ctx context.Context, c candidate) (gitrepo.Range, error) {
	err := j.code.Push(ctx, j.Base, c.commit)
	if errors.Is(err, gitrepo.ErrBehind) {
		err = gitrepo.ErrMoved
	}
	return gitrepo.Range{From: c.baseTip, To: c.commit}, err
}

func (j *job) mergePull(ctx context.Context, c candidate) (gitrepo.Range, error) {
	if err := j.code.Push(ctx, j.Mission.Branch(), c.tip); err != nil {
		return gitrepo.Range{}, err
	}
	commit, err := j.MergePull(ctx, j.view, PullMerge{
		Repo: j.code.Gitea, Mission: j.mission, Base: j.Base, Tip: c.tip, Method: j.method(), Message: c.message,
		MayOpen: !j.request.automatic,
	})
	if err != nil {
		return gitrepo.Range{}, err
	}
	landed := gitrepo.Range{From: c.baseTip, To: commit}
	_, _ = j.code.Tip(ctx, j.Base, true) // it is merged whether or not that can be fetched
	if latest, err := j.code.Latest(ctx, commit, 1); err == nil {
		landed = latest[0]
	}
	return landed, nil
}

// followUpstream brings the person's own copy of the base to a commit that the upstream has taken.
func (j *job) followUpstream(ctx context.Context, commit gitrepo.ID) {
	_, _ = j.code.Tip(ctx, j.Base, true) // the next fetch does it otherwise
	local, err := j.code.Ref(gitrepo.BranchRef(j.Base))
	if err == nil && local != "" {
		err = j.code.MoveBranch(ctx, j.Base, local, commit)
	}
	if err != nil && !j.code.BaseIsWorkspace() { // the workspace's next sync merges it
		j.Remarks = append(j.Remarks,
			i18n.Textf("your own %s was left as it is; bring the merge into it with git pull", j.Base))
	}
}

// recheckForge checks the commit that a forge has made, if that is not what was proved. A forge cannot be told from which
// commit to move the base, so a push in the instant before the merge goes in unseen.
func (j *job) recheckForge(ctx context.Context, c candidate, landed gitrepo.Range) error {
	if !j.inForge() || !j.code.HasCommit(landed.To) {
		return nil
	}
	if changed, err := j.code.BaseChanged(c.baseTip, landed.From); err != nil || !changed {
		return err
	}
	j.note("%s moved just before the merge, so the result is checked now", j.Base)
	verdict, err := j.bench.Prove(ctx, j.target(landed.To, candidate{baseTip: landed.From}))
	if err != nil || verdict.Problem == nil {
		return err
	}
	return mission.Refuse(i18n.Textf(`revert %s, or mend it: mision rework %s "…"`, landed.To.Short(), j.Mission),
		"it is merged, but someone pushed to %s at the same moment, and the result fails its checks", j.Base)
}

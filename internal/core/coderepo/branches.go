package coderepo

import (
	"context"
	"errors"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// branchPrefixes are those of the refs of missions' branches: the local ones, and the upstream's as last fetched.
func (code *Repo) branchPrefixes() []string {
	prefixes := []string{gitrepo.BranchRef(mission.BranchPrefix)}
	if code.Upstream != nil {
		prefixes = append(prefixes, gitrepo.TrackingRef(*code.Upstream, mission.BranchPrefix))
	}
	return prefixes
}

// MissionBranches has the commits of each mission's branch, here and upstream.
func (code *Repo) MissionBranches() (map[mission.ID][]gitrepo.ID, error) {
	prefixes := code.branchPrefixes()
	refs, err := code.Refs(prefixes...)
	branches := map[mission.ID][]gitrepo.ID{}
	for name, tip := range refs {
		for _, prefix := range prefixes {
			if id, ok := strings.CutPrefix(name, prefix); ok {
				branches[mission.ID(id)] = append(branches[mission.ID(id)], tip)
			}
		}
	}
	return branches, err
}

// WorkTip is the commit of a mission's branch or, if that was deleted, of its work. It refuses one that no longer has
// anything to do with the work or with the base.
func (code *Repo) WorkTip(ctx context.Context, m *mission.Mission, baseTip gitrepo.ID) (gitrepo.ID, error) {
	work := gitrepo.ID(m.Work)
	tip, err := code.Tip(ctx, m.ID.Branch(), true)
	if err != nil {
		return "", err
	}
	if tip == "" && code.HasCommit(work) {
		tip = work
	}
	restore := i18n.Textf("restore it: git branch -f %s %s", m.ID.Branch(), work.Short())
	if tip == "" {
		return "", mission.Refuse("fetch it from the clone that did the work", "there is no branch %s", m.ID.Branch())
	}
	fork, err := code.MergeBase(baseTip, tip)
	if err != nil {
		return "", err
	}
	if fork == "" {
		return "", mission.Refuse(restore, "%s has no history in common with its base", m.ID.Branch())
	}
	if hasWork, _ := code.Contains(tip, work); fork == tip && !hasWork { // git fails on a commit that is not here
		return "", mission.Refuse(restore, "%s was reset, and no longer has the mission's work", m.ID.Branch())
	}
	return tip, nil
}

// DeleteBranch deletes a mission's branch here and upstream, wherever it has nothing that a merged commit lacks.
func (code *Repo) DeleteBranch(ctx context.Context, id mission.ID, merged gitrepo.ID) error {
	if tree := code.CheckoutOf(id.Branch()); tree != nil {
		tree.Close()
		return gitrepo.ErrCheckedOut
	}
	local := map[string]gitrepo.ID{}
	for _, prefix := range code.branchPrefixes() {
		tip, err := code.Ref(prefix + string(id))
		if err != nil {
			return err
		}
		if isMerged, _ := code.Contains(merged, tip); isMerged && tip != "" { // in doubt, it stays
			local[prefix+string(id)] = tip
		}
	}
	var remoteErr error
	if code.Upstream != nil {
		ref := gitrepo.BranchRef(id.Branch())
		var remote map[string]gitrepo.ID
		remote, remoteErr = code.RemoteRefs(ctx, *code.Upstream, ref)
		if isMerged, _ := code.Contains(merged, remote[ref]); isMerged && remote[ref] != "" {
			remoteErr = code.DeleteRemoteRefs(ctx, *code.Upstream, map[string]gitrepo.ID{ref: remote[ref]})
			delete(local, gitrepo.TrackingRef(*code.Upstream, id.Branch())) // the push has deleted it
		}
	}
	return errors.Join(remoteErr, code.DeleteRefs(ctx, local))
}

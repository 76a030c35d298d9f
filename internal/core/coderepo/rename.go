package coderepo

import (
	"cmp"
	"context"
	"errors"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// CheckRename refuses a rename whose new branch would take the place of other work.
func (code *Repo) CheckRename(ctx context.Context, rename mission.Rename) error {
	taken, err := code.Tip(ctx, rename.To.Branch(), true)
	if err == nil && taken != "" {
		return mission.Refuse("delete that branch, or choose another id", "there is already a branch %s", rename.To.Branch())
	}
	return err
}

// RenameBranch gives a mission's branch its new name, here and upstream. Every clone may do so: what another has
// renamed already is left as it is.
func (code *Repo) RenameBranch(ctx context.Context, rename mission.Rename) error {
	from, to := rename.From.Branch(), rename.To.Branch()
	err := code.renameLocally(ctx, from, to)
	if err == nil && code.Upstream != nil {
		err = code.renameUpstream(ctx, from, to)
	}
	if err != nil {
		return i18n.Errorf("the branch %s was not renamed to %s, so do that with git: %w", from, to, err)
	}
	return nil
}

func (code *Repo) renameLocally(ctx context.Context, from, to string) error {
	tip, err := code.Ref(gitrepo.BranchRef(from))
	if err != nil || tip == "" {
		return err
	}
	// git also updates a work tree that has it checked out, and refuses to overwrite another branch.
	_, err = gitrepo.Program{Dir: code.Root}.Run(ctx, "branch", "--move", "--", from, to)
	return err
}

func (code *Repo) renameUpstream(ctx context.Context, from, to string) error {
	ref := gitrepo.BranchRef(from)
	tip, err := code.Fetch(ctx, *code.Upstream, ref, gitrepo.TrackingRef(*code.Upstream, from))
	if err != nil || tip == "" {
		return err
	}
	if err := code.Push(ctx, to, tip); err != nil && !errors.Is(err, gitrepo.ErrBehind) {
		return err
	}
	renamed, err := code.Tip(ctx, to, true)
	if err != nil {
		return err
	}
	if kept, err := code.Contains(renamed, tip); err != nil || !kept {
		return cmp.Or(err, gitrepo.ErrBehind)
	}
	return code.DeleteRemoteRefs(ctx, *code.Upstream, map[string]gitrepo.ID{ref: tip})
}

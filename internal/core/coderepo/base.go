package coderepo

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// isMirror reports whether the repository is mision's own copy of one that the config gives by its address.
func (code *Repo) isMirror() bool { return code.Bare() && code.Upstream != nil }

// BaseName is the branch that work starts from and is merged into. It is empty where only the remote can say.
//
// Where neither the mission nor the config names one, the first guess is kept, so that it does not follow the checkout.
func (code *Repo) BaseName() string {
	if code.base != "" {
		return code.base
	}
	note := code.local.GuessedBase(code.CommonDir())
	guess, _ := note.Read()
	if code.isMirror() {
		return guess
	}
	if tip, _ := code.Ref(gitrepo.BranchRef(cmp.Or(guess, code.own))); guess != "" && tip != "" {
		return guess
	}
	guess = code.DefaultBranch(code.own)
	if guess == "" || strings.HasPrefix(guess, mission.BranchPrefix) {
		return code.own
	}
	note.Write(guess)
	return guess
}

// SuggestBase sets the base branch, unless the config names one. A worker needs it, as its clone may have only the
// workspace's branch.
func (code *Repo) SuggestBase(branch string) {
	if code.base == "" && config.IsBranchName(branch) {
		code.base = branch
	}
}

// Base returns the branch that work starts from, and its tip. With fetch, that is the upstream's if it is ahead.
func (code *Repo) Base(ctx context.Context, fetch bool) (branch string, tip gitrepo.ID, err error) {
	code.base = code.BaseName()
	if code.base == "" && code.isMirror() && fetch {
		code.base, err = code.RemoteHead(ctx, *code.Upstream)
		if err != nil {
			return "", "", err
		}
		code.local.GuessedBase(code.CommonDir()).Write(code.base)
	}
	if config.IsBranchName(code.base) {
		tip, err = code.Tip(ctx, code.base, fetch)
	}
	if err == nil && tip == "" {
		err = mission.Refuse(`give it a first commit, or correct "base" in the mission or in `+config.Path,
			"the repository %s has no branch %s", code.Root, document.Quote(code.base))
	}
	return code.base, tip, err
}

// CheckedOut is the branch that the person is on in their own checkout of the code. It is empty if there is none.
func (code *Repo) CheckedOut() string {
	dir := code.userDir()
	if dir == "" {
		return ""
	}
	tree, err := gitrepo.Open(dir)
	if err != nil {
		return ""
	}
	defer tree.Close()
	head, _ := tree.Head() // one that cannot be read is on no branch
	return head.Branch
}

// BaseIsWorkspace reports whether the base is also the branch on which the workspace commits.
func (code *Repo) BaseIsWorkspace() bool { return code.own != "" && code.BaseName() == code.own }

// BaseChanged reports whether the base's code differs between two of its commits. The workspace's own commits do not
// count, or a base that shares its branch with them would never stand still.
func (code *Repo) BaseChanged(from, to gitrepo.ID) (bool, error) {
	if from == to || !code.BaseIsWorkspace() {
		return from != to, nil
	}
	before, err := code.Top(from)
	if err != nil {
		return false, err
	}
	after, err := code.Top(to)
	for _, dir := range workspace.Dirs {
		delete(before, dir)
		delete(after, dir)
	}
	return err == nil && !maps.Equal(before, after), err
}

// IsBehind reports whether the base has code that some work lacks.
func (code *Repo) IsBehind(work, baseTip gitrepo.ID) (bool, error) {
	fork, err := code.MergeBase(baseTip, work)
	if err != nil {
		return false, err
	}
	return code.BaseChanged(fork, baseTip)
}

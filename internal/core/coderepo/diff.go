package coderepo

import (
	"context"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/proof"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A WorkDiff is what a mission's branch changes.
type WorkDiff struct {
	Repo   string     `json:"repo"`
	Branch string     `json:"branch"`
	Base   string     `json:"base"`
	Commit gitrepo.ID `json:"commit"`
	Files  []string   `json:"files"`
	Diff   string     `json:"diff"`
	// Unverified are the subtasks on whose work no check ran.
	Unverified []mission.SubtaskID `json:"unverified,omitempty"`
	// ChangedTests are the existing tests, and the files that define a check, which it edits or deletes.
	ChangedTests []string `json:"changed_tests,omitempty"`
}

// Diff shows the work of a mission that is not in its base branch.
func Diff(ctx context.Context, s *state.View, id string) (*WorkDiff, error) {
	it, err := s.ReadableMission(id)
	if err != nil {
		return nil, err
	}
	code, err := Open(s, it.Current)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	d := &WorkDiff{Repo: code.Root, Branch: it.ID().Branch(), Unverified: it.Current.UnverifiedWork()}
	var base gitrepo.ID
	d.Base, base, err = code.Base(ctx, true)
	if err != nil {
		return nil, err
	}
	d.Commit, err = code.Tip(ctx, d.Branch, true)
	if err == nil && d.Commit == "" {
		hint := i18n.Textf(`"mision why %s" says what it waits for`, it.ID())
		for _, sub := range it.Current.Subtasks {
			if r, _ := code.ReadRecord(sub.Run); r != nil && r.Work != "" { // one that cannot be read is not offered
				hint = i18n.Textf("the unproved work of %s is saved: git diff %s...%s^", sub.ID, base.Short(), RunRef(sub.Run))
			}
		}
		err = mission.Refuse(hint, "%s has no work yet: there is no branch %s", it.ID(), d.Branch)
	}
	if err != nil {
		return nil, err
	}
	d.ChangedTests, err = code.ChangedTests(base, d.Commit)
	if err != nil {
		return nil, err
	}
	names, err := code.Patch(ctx, base, d.Commit, "--name-only", "-z")
	d.Files = append([]string{}, strings.FieldsFunc(names, func(r rune) bool { return r == 0 })...)
	if err == nil {
		d.Diff, err = code.Patch(ctx, base, d.Commit)
	}
	return d, err
}

// ChangedTests lists the existing tests, and the files that define a check, which some work changes from its base.
func (code *Repo) ChangedTests(base, work gitrepo.ID) ([]string, error) {
	fork, err := code.MergeBase(base, work)
	if err != nil || fork == "" {
		return nil, err
	}
	return proof.ChangedTests(code.Repo, fork, work, code.Checks)
}

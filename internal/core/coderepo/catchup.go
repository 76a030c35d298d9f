package coderepo

import (
	"context"
	"errors"
	"fmt"

	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A Combined is a mission's work with its base merged in.
type Combined struct {
	// Commit has conflict markers in the files of Conflicts, if there are any.
	Commit    gitrepo.ID
	Conflicts []string
}

// CatchUp merges a target's base into its commit, which has a mission's work. The folder must be reset afterwards.
func (code *Repo) CatchUp(
	ctx context.Context, folder *workdir.Folder, m *mission.Mission, target checkout.Target,
) (Combined, error) {
	message := fmt.Sprintf("Merge %s into %s", target.Base, target.Branch)
	base := target.BaseCommit
	copied, err := code.copiedWork(ctx, m, target.Commit, base)
	if err != nil {
		return Combined{}, err
	}
	if copied != "" {
		// git does not know of a squash or a rebase, and would apply that work again. This commit tells it.
		base, err = code.CommitTree(ctx, gitrepo.NewCommit{
			FilesOf: base, Parents: []gitrepo.ID{copied, base}, Author: folder.Author,
			Message: message + "\n\nIt has the earlier work already, as other commits.",
		})
		if err != nil {
			return Combined{}, err
		}
	}
	merged, err := folder.Merge(ctx, target, base, message)
	if conflict, ok := errors.AsType[*checkout.ConflictError](err); ok {
		return Combined{conflict.Marked, conflict.Files}, nil
	}
	return Combined{Commit: merged}, err
}

// copiedWork returns the newest part of a branch that the base has taken by a squash or a rebase since the two last met.
func (code *Repo) copiedWork(ctx context.Context, m *mission.Mission, tip, base gitrepo.ID) (gitrepo.ID, error) {
	works := []gitrepo.ID{tip}
	for _, work := range m.WorkCommits() {
		if code.HasCommit(gitrepo.ID(work)) {
			works = append(works, gitrepo.ID(work))
		}
	}
	comparisons, err := code.Compare(ctx, base, works)
	if err != nil {
		return "", err
	}
	branch := comparisons[tip]
	for _, work := range works {
		c := comparisons[work]
		// A forge or a person may have said that it is merged, where the files do not show it.
		recorded := string(work) == m.Work && !m.MergedAt.IsZero()
		if !branch.hasOwn(work) || !recorded && (!c.Merged || len(c.Files) == 0) {
			continue
		}
		if c.Fork == branch.Fork {
			return work, nil
		}
		earlier, err := code.Compare(ctx, branch.Fork, []gitrepo.ID{work})
		if err != nil || earlier[work].Merged {
			return "", err
		}
		return work, nil
	}
	return "", nil
}

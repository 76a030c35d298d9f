package review

import (
	"context"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// These are the ways in which changes come up for review: a pull request, a branch, the index, and a push.

const codeConflict document.Code = "merge-conflict"

func changesOf(differences []gitrepo.Difference) map[string]gitrepo.Change {
	changes := map[string]gitrepo.Change{}
	for _, d := range differences {
		changes[d.Path] = gitrepo.Change{Path: d.Path, Entry: d.After}
	}
	return changes
}

// reviewMerge reviews what merging a commit, with some edits on top, into another would give. It merges by
// line, as a server does: that result can be clean and wrong, and is the one to judge.
func reviewMerge(
	ctx context.Context, repo *gitrepo.Repo, into, commit gitrepo.ID, edits []gitrepo.Change,
) (*Review, error) {
	base, err := repo.MergeBase(into, commit)
	if err != nil {
		return nil, err
	}
	differences, err := repo.Diff(base, commit, "")
	if err != nil {
		return nil, err
	}
	tree := workspace.Tree{Repo: repo, Commit: into, Changes: changesOf(differences)}
	for _, change := range edits {
		tree.Changes[change.Path] = change
	}
	differences, err = repo.Diff(base, into, "")
	if err != nil {
		return nil, err
	}
	var conflicts document.Diagnostics
	for _, moved := range differences {
		change, both := tree.Changes[moved.Path]
		if !both || !workspace.Contains(moved.Path) {
			continue
		}
		delete(tree.Changes, moved.Path)
		if change.Data == nil && change.Entry == moved.After {
			continue
		}
		merged, clean, err := mergeByLine(ctx, tree, moved, change)
		if err != nil {
			return nil, err
		}
		if clean {
			tree.Changes[moved.Path] = gitrepo.Change{Path: moved.Path, Data: merged}
			continue
		}
		before, _, _ := strings.Cut(string(merged), "<<<<<<<")
		conflicts = append(conflicts,
			document.Diagnostics{document.Position{Line: strings.Count(before, "\n") + 1, Column: 1}.Error(codeConflict,
				"the file conflicts with what has changed on the base branch since",
				`merge the base branch into this one; after "mision hooks install", git merges missions by meaning`)}.In(
				moved.Path)...)
	}
	return review(ctx, tree, conflicts)
}

func mergeByLine(
	ctx context.Context, tree workspace.Tree, moved gitrepo.Difference, change gitrepo.Change,
) ([]byte, bool, error) {
	var sides [3][]byte
	for i, side := range []gitrepo.Change{{Entry: moved.Before}, {Entry: moved.After}, change} {
		source, err := tree.Read(side)
		if err != nil || source.Data == nil && i > 0 {
			return nil, false, err
		}
		sides[i] = source.Data
	}
	return gitrepo.MergeText(ctx, sides[0], sides[1], sides[2])
}

// reviewBranch reviews the merge of HEAD, with the uncommitted edits, into a revision.
func reviewBranch(ctx context.Context, s *state.View, revision string) (*Review, error) {
	into, err := s.Workspace.Resolve(revision)
	if err != nil {
		return nil, err
	}
	var edits []gitrepo.Change
	for _, e := range s.Deleted {
		edits = append(edits, gitrepo.Change{Path: e.Path})
	}
	for _, it := range s.Items {
		if it.Origin != nil {
			edits = append(edits, gitrepo.Change{Path: it.Origin.Path})
		}
		if it.Stale != nil {
			edits = append(edits, gitrepo.Change{Path: it.Path, Data: it.Stale.Merged.Data})
		} else if it.Dirty() && it.Blob != "" {
			edits = append(edits, gitrepo.Change{Path: it.Path, Data: s.Workspace.ReadFile(it.Path).Data})
		}
	}
	files := s.HookScripts()
	for _, f := range s.Files {
		files[f.Path] = f.Data
	}
	for file, data := range files {
		committed, err := s.Workspace.Find(s.Head.Commit, file)
		if err != nil {
			return nil, err
		}
		if blob, err := s.Workspace.Hash(file, data, committed.ID); err != nil {
			return nil, err
		} else if data != nil && blob != committed.ID {
			edits = append(edits, gitrepo.Change{Path: file, Data: data})
		}
	}
	return reviewMerge(ctx, s.Workspace.Repo, into, s.Head.Commit, edits)
}

// reviewStaged reviews what a commit of an index would do.
func reviewStaged(ctx context.Context, c *state.Store, index string) (*Review, error) {
	head, err := c.Workspace.Head()
	if err != nil {
		return nil, err
	}
	staged, err := c.Workspace.Staged(index)
	if err != nil {
		return nil, err
	}
	return review(ctx, workspace.Tree{Repo: c.Workspace.Repo, Commit: head.Commit, Changes: changesOf(staged)}, nil)
}

// Push reviews one ref of a push to the repository in a folder. Only the workspace's own branch is judged:
// on the others, work may be half done.
func Push(ctx context.Context, dir, ref string, old, commit gitrepo.ID) (*Review, error) {
	repo, err := gitrepo.OpenBare(dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	isOwn := false
	for _, at := range []gitrepo.ID{old, commit} {
		entry, err := repo.Find(at, config.Path)
		if err != nil {
			return nil, err
		}
		if source, _ := (workspace.Tree{Repo: repo}).Read(gitrepo.Change{Entry: entry}); source.Exists() {
			c, _ := config.Parse(source.Data)
			isOwn = isOwn || c == nil && old == "" && strings.HasPrefix(ref, gitrepo.BranchRef("")) ||
				c != nil && (c.Branch == "" || gitrepo.BranchRef(c.Branch) == ref)
		}
	}
	if !isOwn || commit == "" {
		return &Review{}, nil
	}
	differences, err := repo.Diff(old, commit, "")
	if err != nil {
		return nil, err
	}
	return review(ctx, workspace.Tree{Repo: repo, Commit: old, Changes: changesOf(differences)}, nil)
}

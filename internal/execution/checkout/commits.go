package checkout

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/secret"
)

// repositoryIn runs commands in the repository at the top of a folder, and never in one above it.
func (s *saver) repositoryIn(dir string) gitrepo.Program {
	env := []string{"GIT_DIR=" + filepath.Join(dir, ".git"), "GIT_WORK_TREE=" + dir}
	return gitrepo.Program{Dir: dir, Env: env, Launcher: s.launcher}
}

// isDirty reports whether a work tree has changes that are not committed, or cannot be read.
func isDirty(ctx context.Context, git gitrepo.Program) bool {
	status, err := git.Run(ctx, "status", "--porcelain", "--untracked-files=normal")
	return err != nil || status != ""
}

// hasCommitsBeyond reports whether a repository's HEAD, branches or stash have a commit that some revisions lack.
func hasCommitsBeyond(ctx context.Context, git gitrepo.Program, revisions ...string) bool {
	args := []string{"rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--branches", "refs/stash", "--not"}
	commit, err := git.Run(ctx, slices.Concat(args, revisions, []string{"--"})...)
	return err != nil || commit != ""
}

// A tip is the newest of a line of commits made in the folder, with a description for people.
type tip struct {
	what   i18n.Text
	commit gitrepo.ID
}

// fetchCommits copies to the source the commits that were made in the folder's own repository. It returns the one
// that is checked out, if it is to be built on, and the others.
func (s *saver) fetchCommits(ctx context.Context) (head gitrepo.ID, sides []tip, err error) {
	if s.agentRepo == nil {
		return "", nil, nil
	}
	sides, err = s.sideTips(ctx)
	if err != nil {
		return "", nil, err
	}
	// It fails on a new orphan branch, which has no commit yet.
	checkedOut, _ := s.agentRepo.Run(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	head = gitrepo.ID(checkedOut)
	sides = slices.DeleteFunc(sides, func(side tip) bool { return side.commit == head })
	var wanted []string
	for _, side := range sides {
		wanted = append(wanted, string(side.commit))
	}
	if head != "" && head != s.layout.Commit {
		wanted = append(wanted, string(head))
	}
	if len(wanted) == 0 {
		return head, nil, nil
	}
	leaks, err := s.containSecrets(ctx, wanted)
	if err != nil || leaks {
		// The commits are not copied. The files are still saved, as one new commit.
		if len(sides) > 0 {
			s.leaveInFolder(i18n.Textf("commits that hold a secret, with %s", sides[0].what), ".git")
		}
		return "", nil, err
	}
	git := s.Source.git()
	git.Config = append(git.Config, "protocol.version=2", "protocol.file.allow=always")
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"}
	if _, err := git.Run(ctx, slices.Concat(fetch, s.uploadPack(), []string{"--", s.Dir}, wanted)...); err != nil {
		return "", nil, err
	}
	gitDir, err := s.agentRepo.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", nil, err
	}
	return head, sides, s.saveLargeFiles(gitDir)
}

// containSecrets reports whether any new commit has a secret in its message, or a file that must never be committed.
func (s *saver) containSecrets(ctx context.Context, tips []string) (bool, error) {
	commits := strings.Join(tips, "\n") + "\n^" + string(s.layout.Commit) + "\n"
	messages, err := s.agentRepo.RunWithInput(ctx, commits, "rev-list", "--no-commit-header", "--format=%B", "--stdin")
	if err != nil || secret.Mask(messages) != messages {
		return true, err
	}
	if len(s.options.Secrets) == 0 {
		return false, nil
	}
	input := commits + "--\n" + strings.Join(s.options.Secrets, "\n") + "\n"
	found, err := s.agentRepo.RunWithInput(ctx, input, "--literal-pathspecs", "rev-list", "--max-count=1",
		"--full-history", "--stdin")
	return found != "", err
}

// sideTips lists the new commits that are not at HEAD: on branches and tags, in stashes, abandoned, or in other work
// trees.
func (s *saver) sideTips(ctx context.Context) ([]tip, error) {
	tips, err := s.movedRefs(ctx)
	if err != nil {
		return nil, err
	}
	tips = slices.Concat(tips, s.stashes(ctx), s.abandonedCommits(), s.addedWorktrees(ctx))
	if len(tips) == 0 {
		return nil, nil
	}
	var input strings.Builder
	for _, t := range tips {
		input.WriteString(string(t.commit) + "\n")
	}
	// Leave out commits that were fetched, or were there from the start.
	listed, err := s.agentRepo.RunWithInput(ctx, input.String(), "rev-list", "--stdin", "--not", "--remotes",
		string(s.layout.Commit))
	made := map[gitrepo.ID]bool{}
	for commit := range strings.FieldsSeq(listed) {
		made[gitrepo.ID(commit)] = true
	}
	var sides []tip
	for _, t := range tips {
		if made[t.commit] {
			sides = append(sides, t)
			delete(made, t.commit)
		}
	}
	return sides, err
}

// movedRefs lists the branches and tags that are new, or have moved.
func (s *saver) movedRefs(ctx context.Context) (tips []tip, err error) {
	initial := map[string]bool{}
	for line := range strings.Lines(readText(s.refsPath())) {
		initial[strings.TrimSpace(line)] = true
	}
	listed, err := s.agentRepo.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(*objectname)",
		"refs/heads", "refs/tags")
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		if initial[fields[0]+" "+fields[1]] {
			continue
		}
		commit := fields[0]
		if len(fields) > 2 { // an annotated tag
			commit = fields[2]
		}
		what := i18n.Textf("commits on the branch %s", strings.TrimPrefix(fields[1], "refs/heads/"))
		if tag, ok := strings.CutPrefix(fields[1], "refs/tags/"); ok {
			what = i18n.Textf("commits on the tag %s", tag)
		}
		tips = append(tips, tip{what, gitrepo.ID(commit)})
	}
	return tips, err
}

func (s *saver) stashes(ctx context.Context) (tips []tip) {
	listed, _ := s.agentRepo.Run(ctx, "rev-list", "--walk-reflogs", "refs/stash", "--") // it fails if there is none
	for commit := range strings.FieldsSeq(listed) {
		tips = append(tips, tip{"a stash", gitrepo.ID(commit)})
	}
	return tips
}

// abandonedCommits lists the commits at which HEAD was detached when something else was checked out.
func (s *saver) abandonedCommits() (tips []tip) {
	for line := range strings.Lines(s.readInside(".git/logs/HEAD")) {
		before, _, _ := strings.Cut(line, " ")
		_, move, _ := strings.Cut(line, "\tcheckout: moving from ")
		if strings.HasPrefix(move, before+" ") {
			tips = append(tips, tip{"commits on no branch", gitrepo.ID(before)})
		}
	}
	return tips
}

// addedWorktrees lists the commits of the work trees that "git worktree add" made, and notes those that have changes.
func (s *saver) addedWorktrees(ctx context.Context) (tips []tip) {
	added, _ := os.ReadDir(s.path(".git/worktrees")) // most runs add none
	for _, entry := range added {
		private := s.path(".git/worktrees/" + entry.Name())
		link := strings.TrimSpace(s.readInside(".git/worktrees/" + entry.Name() + "/gitdir"))
		if !filepath.IsAbs(link) {
			link = filepath.Join(private, link)
		}
		dir := filepath.Dir(link)
		if filepath.Base(link) != ".git" || !exists(link) {
			continue
		}
		if inside, err := filepath.Rel(s.Dir, dir); err == nil {
			s.nestedRepos[filepath.ToSlash(inside)] = true
		}
		git := s.repositoryIn(dir)
		if isDirty(ctx, git) {
			s.aside = append(s.aside, Aside{What: "changes in another work tree", Path: dir})
		}
		if head, err := git.Run(ctx, "rev-parse", "--verify", "HEAD"); err == nil {
			tips = append(tips, tip{"commits in another work tree", gitrepo.ID(head)})
		}
	}
	return tips
}

// hasContentOf reports whether a commit has all that another changed: it descends from it, or has the same files.
func (s Source) hasContentOf(ctx context.Context, commit, other gitrepo.ID) bool {
	git := s.git()
	fork, err := git.Run(ctx, "merge-base", string(commit), string(other))
	if err != nil || gitrepo.ID(fork) == other {
		return err == nil
	}
	differing := func(args ...string) []string {
		files, listErr := git.List(ctx, append([]string{"diff-tree", "-r", "-z", "--name-only", "--no-renames"}, args...)...)
		if listErr != nil {
			err = listErr
		}
		return files
	}
	changed := differing(fork, string(other))
	different := differing(string(commit), string(other))
	// A stash has its untracked files in a third parent, which has nothing else.
	untracked, _ := git.Run(ctx, "rev-parse", "--quiet", "--verify", string(other)+"^3")
	if untracked != "" && len(differing("--diff-filter=d", string(commit), untracked)) > 0 {
		return false
	}
	return err == nil && !slices.ContainsFunc(changed, func(file string) bool { return slices.Contains(different, file) })
}

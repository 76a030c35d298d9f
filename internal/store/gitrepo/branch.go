package gitrepo

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
)

// A NewCommit is a commit to make with the files of another.
type NewCommit struct {
	FilesOf ID
	Parents []ID
	Message string
	Author  Identity
	// AsUser makes git's user the committer, who signs it if their config says so. Otherwise the author is.
	AsUser bool
}

// CommitTree makes a commit, to which no ref points yet.
func (r *Repo) CommitTree(ctx context.Context, c NewCommit) (ID, error) {
	git := gitCall{
		args:  []string{"-c", "core.fsync=objects", "commit-tree", string(c.FilesOf) + "^{tree}"},
		stdin: []byte(strings.TrimSpace(c.Message) + "\n"),
		env:   c.Author.Env(),
	}
	for _, parent := range c.Parents {
		git.args = append(git.args, "-p", string(parent))
	}
	if c.AsUser {
		committer, _ := r.identity("committer")
		git.env = append(git.env, committer.env("COMMITTER")...)
		if settings, err := r.config(); err == nil && settings.enabled("commit.gpgsign") {
			git.args = append(git.args, "--gpg-sign")
			git.mayPrompt = true
		}
	}
	out, err := git.run(ctx, r.Root)
	return ID(strings.TrimSpace(string(out))), err
}

// Authors lists who wrote the commits of a history, apart from merges, each once.
func (r *Repo) Authors(commits ID) (authors []Identity, err error) {
	out, err := r.git("log", "--no-merges", "--reverse", "--no-show-signature", "--format=%aE %aN", string(commits), "--")
	for line := range strings.Lines(out) {
		email, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if author := (Identity{name, email}); !slices.Contains(authors, author) {
			authors = append(authors, author)
		}
	}
	return authors, err
}

// CheckoutOf opens the work tree that has a branch checked out, or returns nil. Close it after use.
func (r *Repo) CheckoutOf(branch string) *Repo {
	for _, root := range append(r.Siblings(), r.Root) {
		tree, err := Open(root)
		if err != nil { // a bare repository, or a work tree that was deleted
			continue
		}
		if head, err := tree.Head(); err == nil && head.Branch == branch {
			return tree
		}
		tree.Close()
	}
	return nil
}

// CheckNotRebasing fails with a BusyError if some work tree is rebasing a branch. Its HEAD is detached meanwhile, so
// CheckoutOf does not find it.
func (r *Repo) CheckNotRebasing(branch string) error {
	for _, root := range append(r.Siblings(), r.Root) {
		tree, err := Open(root)
		if err != nil { // a bare repository, or a work tree that was deleted
			continue
		}
		tree.Close()
		for _, dir := range []string{"rebase-merge", "rebase-apply"} {
			if readLine(filepath.Join(tree.gitDir, dir, "head-name")) == branchPrefix+branch {
				return underWay("rebase", tree.Root)
			}
		}
	}
	return nil
}

func underWay(operation, root string) error {
	return &BusyError{
		i18n.Textf("a git %s is under way in %s", operation, root),
		`finish or abort it; "git status" says how`,
	}
}

// MayFastForward fails with a BusyError if a person's work is in the way of moving the checked-out branch to a commit.
// It changes no file.
func (r *Repo) MayFastForward(ctx context.Context, from, to ID) error {
	if operation := r.Operation(); operation != "" {
		return underWay(operation, r.Root)
	}
	changes, err := r.Diff(from, to, "")
	if err != nil {
		return err
	}
	args := []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules"}
	status, err := gitCall{args: args}.run(ctx, r.Root)
	if err != nil {
		return err
	}
	uncommitted := map[string]bool{}
	for entry := range strings.SplitSeq(string(status), "\x00") {
		uncommitted[entry[min(len("XY "), len(entry)):]] = true
	}
	for _, change := range changes {
		if uncommitted[change.Path] {
			return &BusyError{
				i18n.Textf("%s has uncommitted changes in %s, and the merge would overwrite them", change.Path, r.Root),
				"commit or stash them, and merge again",
			}
		}
	}
	return nil
}

// MoveBranch moves a branch forward from a commit to another, and fails with ErrMoved if it is no longer at the first.
// A work tree that has it checked out is updated by "git merge --ff-only", which overwrites nothing.
func (r *Repo) MoveBranch(ctx context.Context, branch string, from, to ID) error {
	isAtStart := func() bool {
		now, err := r.Ref(branchPrefix + branch)
		return err == nil && now == from
	}
	if !isAtStart() {
		return ErrMoved
	}
	err := r.CheckNotRebasing(branch)
	if err != nil {
		return err
	}
	if tree := r.CheckoutOf(branch); tree != nil {
		defer tree.Close()
		err = tree.fastForwardWhenFree(ctx, Head{branch, from}, to)
	} else {
		err = r.Advance(branch, to)
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrBehind) || !isAtStart() {
		return ErrMoved
	}
	return &BusyError{
		i18n.Textf("%s cannot be moved: %v", branch, err),
		"commit, stash or move what is in the way, and merge again",
	}
}

// fastForwardWhenFree waits a little for the index, which an editor's "git status" takes for a moment.
func (r *Repo) fastForwardWhenFree(ctx context.Context, head Head, to ID) error {
	const tries, pause = 20, 100 * time.Millisecond
	for try := 1; ; try++ {
		err := r.FastForwardWithGit(ctx, head, to)
		if err == nil || try == tries || !strings.Contains(err.Error(), "index.lock") {
			return err
		}
		time.Sleep(pause)
	}
}

// DeleteRemoteRefs deletes refs of a remote, each if it is still at the commit that it is given.
func (r *Repo) DeleteRemoteRefs(ctx context.Context, remote Remote, refs map[string]ID) error {
	const perPush = 200 // a command line's length is limited
	for names := range slices.Chunk(slices.Sorted(maps.Keys(refs)), perPush) {
		args := []string{"push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--delete"}
		for _, name := range names {
			args = append(args, "--force-with-lease="+name+":"+string(refs[name]))
		}
		if _, err := r.network(ctx, remote, slices.Concat(args, []string{"--", remote.Name}, names)...); err != nil {
			return err
		}
	}
	return nil
}

// RemoteRefs lists the refs of a remote that match some patterns, by full name.
func (r *Repo) RemoteRefs(ctx context.Context, remote Remote, patterns ...string) (map[string]ID, error) {
	out, err := r.network(ctx, remote, slices.Concat([]string{"ls-remote", "--refs", "--", remote.Name}, patterns)...)
	refs := map[string]ID{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		refs[name] = ID(id)
	}
	return refs, err
}

// FetchBranches fetches every branch of a remote whose name starts with a prefix.
func (r *Repo) FetchBranches(ctx context.Context, remote Remote, prefix string) error {
	_, err := r.network(ctx, remote, "fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head",
		"--no-recurse-submodules", "--no-auto-gc", "--", remote.Name,
		"+"+branchPrefix+prefix+"*:"+TrackingRef(remote, prefix)+"*")
	return err
}

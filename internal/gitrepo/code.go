package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// OpenAny opens a work tree or a bare repository.
func OpenAny(dir string) (*Repo, error) {
	if r, err := Open(dir); err == nil {
		return r, nil
	}
	return OpenBare(dir)
}

// Mirror opens a bare repository whose remote "origin" is an address, and makes it if need be.
func Mirror(dir, address string) (*Repo, error) {
	if !exists(filepath.Join(dir, "HEAD")) {
		if _, err := (call{args: []string{"init", "--quiet", "--bare", "--", dir}}).run(context.Background(), ""); err != nil {
			return nil, err
		}
	}
	r, err := OpenBare(dir)
	if err == nil && r.RemoteURL("origin") != address {
		_, err = r.git("config", "remote.origin.url", address)
		r.Refresh()
	}
	return r, err
}

// DefaultBranch guesses where a repository's code is, other than on one branch. It is empty if there is none, or if that branch is the main checkout's.
func (r *Repo) DefaultBranch(except string) string {
	first := strings.TrimPrefix(readLine(filepath.Join(r.commonDir, "HEAD")), "ref: "+branchPrefix)
	upstream := strings.TrimPrefix(readLine(filepath.Join(r.commonDir, "refs/remotes/origin/HEAD")), "ref: refs/remotes/origin/")
	for _, branch := range []string{upstream, "main", "master", "trunk", first} {
		if branch != "" && branch != except && first != except {
			if id, _ := r.Ref(branchPrefix + branch); id != "" {
				return branch
			}
		}
	}
	return ""
}

// RemoteHead is the branch that a remote has as its default.
func (r *Repo) RemoteHead(ctx context.Context, remote Remote) (string, error) {
	out, err := r.network(ctx, remote, "ls-remote", "--symref", "--", remote.Name, "HEAD")
	branch, _, _ := strings.Cut(strings.TrimPrefix(out, "ref: "+branchPrefix), "\t")
	return branch, err
}

// Advance moves a branch forward, or creates it. git refuses one that is checked out, so a person's files never change.
func (r *Repo) Advance(branch string, commit ID) error {
	_, err := call{
		args: []string{"-c", "core.fsync=reference", "fetch", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", ".", string(commit) + ":" + branchPrefix + branch},
		env:  []string{"LC_ALL=C"},
	}.run(context.Background(), r.Root)
	if err != nil && strings.Contains(err.Error(), "non-fast-forward") {
		return ErrBehind
	}
	return err
}

// A Note is a text, kept as a commit on top of some work, which it thereby keeps too.
type Note struct {
	Commit, Work ID
	Text         string
}

// WriteNote keeps a text under a ref, and returns its commit.
func (r *Repo) WriteNote(ref string, work ID, text string) (ID, error) {
	root, err := r.rootOf(work)
	if err != nil {
		return "", err
	}
	w, parent := r.newObjectWriter(), ""
	if work == "" {
		root.ID = w.put(treeKind, nil)
	} else {
		parent = "parent " + string(work) + "\n"
	}
	const who = "mision <mision@mision.invalid> 0 +0000"
	id := w.put(commitKind, fmt.Appendf(nil, "tree %s\n%sauthor %s\ncommitter %s\n\n%s", root.ID, parent, who, who, text))
	if err := w.flush(); err != nil {
		return "", err
	}
	_, err = r.git("-c", "core.fsync=reference", "update-ref", ref, string(id))
	return id, err
}

// ReadNote returns what is under a ref. It is the zero value if there is nothing.
func (r *Repo) ReadNote(ref string) (Note, error) {
	id, err := r.Ref(ref)
	if id == "" {
		return Note{}, err
	}
	data, err := r.objects.read(id, maxObject)
	header, text, _ := strings.Cut(string(data), "\n\n")
	_, parent, _ := strings.Cut(header, "\nparent ")
	parent, _, _ = strings.Cut(parent, "\n")
	return Note{id, ID(parent), text}, err
}

// Absorbed reports whether a branch has some work: by a merge, or by a squash or a rebase that made the same change.
func (r *Repo) Absorbed(ctx context.Context, tip, work ID) (bool, error) {
	base, err := r.MergeBase(tip, work)
	if err != nil || base == work || base == tip || base == "" {
		return base == work, err
	}
	changes, err := r.Diff(base, work, "")
	if err != nil {
		return false, err
	}
	differing, err := r.Diff(tip, work, "")
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(differing, func(d Difference) bool {
		return slices.ContainsFunc(changes, func(c Difference) bool { return c.Path == d.Path })
	}) {
		return true, nil
	}
	// The branch has changed those files again since, so look for the same patch.
	own, err := r.patchIDs(ctx, "diff", "--no-ext-diff", "--no-color", "--unified=0", string(base), string(work))
	if err != nil || len(own) == 0 {
		return false, err
	}
	landed, err := r.patchIDs(ctx, "log", "--patch", "--no-ext-diff", "--no-color", "--unified=0", "--no-merges", "--max-count=500", "--format=commit %H", string(Since(base, tip)))
	if err != nil || slices.Contains(landed, own[0]) {
		return err == nil, err
	}
	missing, err := r.git("rev-list", "--cherry-pick", "--right-only", "--no-merges", string(tip+"..."+work))
	return err == nil && missing == "", err
}

func (r *Repo) patchIDs(ctx context.Context, args ...string) (ids []string, err error) {
	patches, err := call{args: args}.run(ctx, r.Root)
	if err != nil {
		return nil, err
	}
	out, err := call{args: []string{"patch-id", "--stable"}, stdin: append([]byte{}, patches...)}.run(ctx, r.Root)
	for line := range strings.Lines(string(out)) {
		ids = append(ids, strings.Fields(line)[0])
	}
	return ids, err
}

// Patch is what a commit changes since it parted from another.
func (r *Repo) Patch(ctx context.Context, from, to ID, flags ...string) (string, error) {
	out, err := call{args: slices.Concat([]string{"diff", "--no-ext-diff", "--no-color"}, flags, []string{string(from + "..." + to), "--"})}.run(ctx, r.Root)
	return string(out), err
}

// A Clone is an attempt's own copy of a repository. A worktree would share .git with whoever works in it.
type Clone struct {
	Dir    string
	Author Identity
}

// git runs nothing that the clone's own config or hooks name, since an agent has had the run of them.
func (c Clone) git(ctx context.Context, args ...string) (string, error) {
	quiet := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "commit.gpgsign=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	env := slices.Concat(c.Author.env("AUTHOR"), c.Author.env("COMMITTER"), []string{"LC_ALL=C", "GIT_DIR=" + filepath.Join(c.Dir, ".git"), "GIT_WORK_TREE=" + c.Dir})
	out, err := call{args: append(quiet, args...), env: env}.run(ctx, c.Dir)
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Output = strings.TrimSpace(string(out) + failure.Output)
	}
	return string(bytes.TrimSpace(out)), err
}

// Create clones a local repository, with no remote to push to, and a branch at a commit.
func (c Clone) Create(ctx context.Context, from *Repo, branch string, commit ID) error {
	if err := c.create(ctx, from, branch, commit); err == nil || ctx.Err() != nil {
		return err
	}
	// Linking the object files is quick, but fails if one goes meanwhile, as in a commit or a gc. git's transport does not.
	if err := os.RemoveAll(c.Dir); err != nil {
		return failed("clone again", err)
	}
	return c.create(ctx, from, branch, commit, "--no-local")
}

func (c Clone) create(ctx context.Context, from *Repo, branch string, commit ID, flags ...string) error {
	_, err := call{args: slices.Concat([]string{"clone"}, flags, []string{
		"--quiet", "--no-checkout", "--template=", "--origin=origin", "--config=user.name=" + c.Author.clean().Name, "--config=user.email=" + c.Author.clean().Email,
		"--", from.commonDir, c.Dir,
	})}.run(ctx, from.Root)
	if err == nil {
		_, err = c.git(ctx, "config", "--remove-section", "remote.origin")
	}
	if err == nil {
		err = c.obtain(ctx, from, commit)
	}
	if err == nil {
		_, err = c.git(ctx, "checkout", "--quiet", "--force", "-B", branch, string(commit))
	}
	return err
}

// obtain fetches a commit that the clone lacks: one made since, or one that no branch has.
func (c Clone) obtain(ctx context.Context, from *Repo, commit ID) error {
	if exists(filepath.Join(c.Dir, ".git", "objects", string(commit[:2]), string(commit[2:]))) {
		return nil
	}
	_, err := c.git(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow", from.commonDir, string(commit))
	return err
}

// Save commits all that has changed, and returns the commit that is checked out.
func (c Clone) Save(ctx context.Context, message string) (ID, error) {
	// A killed run may have left a lock, or a merge half done.
	if err := remove(filepath.Join(c.Dir, ".git", "index.lock")); err != nil {
		return "", failed("save the work", err)
	}
	status, err := c.git(ctx, "status", "--porcelain", "--untracked-files=normal")
	if err == nil && status != "" {
		if _, err = c.git(ctx, "add", "--all"); err == nil {
			_, err = c.git(ctx, "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--message", message)
		}
	}
	if err != nil {
		return "", err
	}
	return c.head()
}

func (c Clone) head() (ID, error) {
	r, err := Open(c.Dir)
	if err != nil {
		return "", failed("save the work", err)
	}
	head, err := r.Head()
	return head.Commit, err
}

// A ConflictError is a merge that git could not finish. The clone is as it was before.
type ConflictError struct{ Output string }

func (e *ConflictError) Error() string { return e.Output }

// Merge brings a commit of the repository into the clone, and returns the result.
func (c Clone) Merge(ctx context.Context, from *Repo, commit ID, message string) (ID, error) {
	if err := c.obtain(ctx, from, commit); err != nil {
		return "", err
	}
	if out, err := c.git(ctx, "merge", "--no-edit", "--ff", "--message", message, string(commit)); err != nil {
		if _, aborted := c.git(ctx, "merge", "--abort"); aborted != nil {
			return "", err
		}
		return "", &ConflictError{out}
	}
	return c.head()
}

// Take copies a clone's commit into the repository, under a ref.
func (r *Repo) Take(ctx context.Context, c Clone, ref string) error {
	_, err := call{args: []string{
		"-c", "core.fsync=objects,reference", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--", c.Dir, "+HEAD:" + ref,
	}}.run(ctx, r.Root)
	return err
}

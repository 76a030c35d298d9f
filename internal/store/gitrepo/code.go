package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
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
		if _, err := (gitCall{args: []string{"init", "--quiet", "--bare", "--", dir}}).run(context.Background(),
			""); err != nil {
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

// DefaultBranch guesses where a repository's code is, other than on one branch. It is empty if there is none, or if
// that branch is the main checkout's.
func (r *Repo) DefaultBranch(except string) string {
	first := strings.TrimPrefix(r.symbolicRef("HEAD"), branchPrefix)
	upstream := strings.TrimPrefix(r.symbolicRef("refs/remotes/origin/HEAD"), "refs/remotes/origin/")
	for _, branch := range []string{upstream, "main", "master", "trunk", first, "develop"} {
		if branch != "" && branch != except && first != except {
			if id, _ := r.Ref(branchPrefix + branch); id != "" {
				return branch
			}
		}
	}
	return ""
}

// symbolicRef is where a symbolic ref of the main work tree points, or "". One in a file needs no process.
func (r *Repo) symbolicRef(name string) string {
	if !exists(filepath.Join(r.commonDir, "reftable")) {
		return strings.TrimPrefix(readLine(filepath.Join(r.commonDir, name)), "ref: ")
	}
	target, _ := r.git("--git-dir="+r.commonDir, "symbolic-ref", "--quiet", name) // it fails for any other ref
	return target
}

// ConflictingBranch names a branch that keeps another from being made, as "a" does "a/b" and "a/b" does "a".
// It asks a remote too, if it is given one that answers.
func (r *Repo) ConflictingBranch(ctx context.Context, branch string, remote *Remote) (string, error) {
	top, _, _ := strings.Cut(branch, "/")
	refs, err := r.git("for-each-ref", "--format=%(refname)", branchPrefix+top)
	if remote != nil {
		// One that is away says so when the work is pushed.
		theirs, _ := r.network(ctx, *remote, "ls-remote", "--heads", "--", remote.Name, branchPrefix+top,
			branchPrefix+branch+"/*")
		refs += "\n" + theirs
	}
	for word := range strings.FieldsSeq(refs) {
		other, isBranch := strings.CutPrefix(word, branchPrefix)
		if isBranch && (strings.HasPrefix(branch, other+"/") || strings.HasPrefix(other, branch+"/")) {
			return other, nil
		}
	}
	return "", err
}

// AuthorEmail is that of a commit.
func (r *Repo) AuthorEmail(commit ID) (string, error) {
	return r.git("log", "--max-count=1", "--no-show-signature", "--format=%ae", string(commit), "--")
}

// RemoteHead is the branch that a remote has as its default.
func (r *Repo) RemoteHead(ctx context.Context, remote Remote) (string, error) {
	out, err := r.network(ctx, remote, "ls-remote", "--symref", "--", remote.Name, "HEAD")
	branch, _, _ := strings.Cut(strings.TrimPrefix(out, "ref: "+branchPrefix), "\t")
	return branch, err
}

// Advance moves a branch forward, or creates it. git refuses one that is checked out, so a person's files never change.
func (r *Repo) Advance(branch string, commit ID) error {
	_, err := gitCall{
		args: []string{
			"-c", "core.fsync=reference", "fetch", "--no-tags", "--no-write-fetch-head", "--no-auto-gc",
			"--no-recurse-submodules", ".", string(commit) + ":" + branchPrefix + branch,
		},
		env: []string{"LC_ALL=C"},
	}.run(context.Background(), r.Root)
	if err != nil && strings.Contains(err.Error(), "non-fast-forward") {
		return ErrBehind
	}
	if err != nil && strings.Contains(err.Error(), "checked out") {
		return ErrCheckedOut
	}
	return err
}

// ErrCheckedOut means that a branch cannot be moved, because some work tree has it checked out.
var ErrCheckedOut = errors.New("the branch is checked out")

// A Note is a text, kept as a commit on top of some work, which it thereby keeps too.
type Note struct {
	Commit, Work ID
	Text         string
}

// WriteNote keeps a text under a ref, and returns its commit.
//
// The commit is dated at. To push or fetch a commit, git walks all the history that is newer than it, so a fixed date
// would cost a walk of the whole repository each time.
func (r *Repo) WriteNote(ref string, work ID, text string, at time.Time) (ID, error) {
	root, err := r.rootOf(work)
	if err != nil {
		return "", err
	}
	w, note := r.newObjectWriter(), commitObject{root.ID, []ID{work}, text}
	if work == "" {
		note.tree, note.parents = w.put(treeKind, nil), nil
	}
	who := fmt.Sprintf("mision <mision@mision.invalid> %d +0000", max(at.Unix(), 0))
	id := w.putCommit(note, who, who)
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
	c, err := r.readCommit(id)
	return Note{id, cmp.Or(c.parents...), c.message}, err
}

// Patch is what a commit changes since it parted from another.
func (r *Repo) Patch(ctx context.Context, from, to ID, flags ...string) (string, error) {
	out, err := gitCall{
		args: slices.Concat([]string{"diff", "--no-ext-diff", "--no-color"}, flags,
			[]string{string(from + "..." + to), "--"}),
	}.run(ctx, r.Root)
	return string(out), err
}

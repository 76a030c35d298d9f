package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"
)

// Head is what is checked out. Branch is empty when it is detached, and Commit before the first commit.
type Head struct {
	Branch string
	Commit ID
}

const branchPrefix = "refs/heads/"

// Head reads HEAD. A ref in a file, the usual case, needs no process.
func (r *Repo) Head() (Head, error) {
	line := readLine(filepath.Join(r.gitDir, "HEAD"))
	ref, symbolic := strings.CutPrefix(line, "ref: ")
	if !symbolic && validID(line) {
		return Head{Commit: ID(line)}, nil
	}
	if !symbolic || ref == branchPrefix+".invalid" { // the refs are in a reftable
		ref, _ = r.git("symbolic-ref", "--quiet", "HEAD") // it fails when HEAD is detached
	}
	head := Head{Branch: strings.TrimPrefix(ref, branchPrefix)}
	if id := r.readRef(ref); validID(id) {
		head.Commit = ID(id)
		return head, nil
	}
	id, err := r.Resolve("HEAD")
	if errors.Is(err, ErrUnknownRevision) {
		return head, nil
	}
	head.Commit = id
	return head, err
}

// readRef looks in git's own order, which holds while the refs are being packed.
func (r *Repo) readRef(ref string) string {
	loose, err := os.ReadFile(filepath.Join(r.commonDir, filepath.FromSlash(ref)))
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.TrimSpace(string(loose))
	}
	packed, _ := os.ReadFile(filepath.Join(r.commonDir, "packed-refs")) // what is not found here is left to git
	if before, _, found := bytes.Cut(packed, []byte(" "+ref+"\n")); found {
		return string(before[bytes.LastIndexByte(before, '\n')+1:])
	}
	return ""
}

func validID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

// ErrUnknownRevision means that a name is not a commit's.
var ErrUnknownRevision = errors.New("unknown revision")

// Resolve finds the commit that a revision names.
func (r *Repo) Resolve(revision string) (ID, error) {
	unknown := fmt.Errorf("%w %q", ErrUnknownRevision, revision)
	if strings.ContainsFunc(revision, unicode.IsControl) { // no name has one, and no argument can hold a NUL
		return "", unknown
	}
	out, err := r.git("rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	exit, exited := errors.AsType[*exec.ExitError](err)
	// Git dies, rather than say no, for a reflog that is too short, a branch with no upstream and a path outside the
	// tree.
	dies := strings.Contains(revision, "@{") || strings.Contains(revision, ":")
	if exited && (exit.ExitCode() == 1 || dies) || err == nil && !validID(out) {
		return "", unknown
	}
	return ID(out), err
}

// MergeBase finds the commit at which two histories parted. It is empty if they never met.
func (r *Repo) MergeBase(a, b ID) (ID, error) {
	if a == b || r.isJustBehind(b, a) {
		return b, nil
	}
	if r.isJustBehind(a, b) {
		return a, nil
	}
	out, err := r.git("merge-base", string(a), string(b))
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && exit.ExitCode() == 1 {
		return "", nil
	}
	return ID(out), err
}

// Operation names what a person has under way in the work tree, or is empty.
func (r *Repo) Operation() string {
	for _, mark := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(r.gitDir, mark[0])) && (mark[0] != "MERGE_HEAD" || !r.merged()) {
			return mark[1]
		}
	}
	return ""
}

// merged reports whether a merge is committed already, as it is while git runs the post-merge hook.
func (r *Repo) merged() bool {
	parent, err := r.Resolve("HEAD^2")
	return err == nil && parent == ID(readLine(filepath.Join(r.gitDir, "MERGE_HEAD")))
}

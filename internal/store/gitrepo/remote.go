package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Remote is another repository.
type Remote struct {
	// Name is a remote of git's config, or an address.
	Name string
	// Token, if set, is sent with the requests to addresses under Server, and to no other.
	Server, Token string
}

// Credentials are the variables by which git sends the token. There it is not on show in the list of processes.
func (remote Remote) Credentials() []string {
	if remote.Token == "" || remote.Server == "" {
		return nil
	}
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	return []string{
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s/.extraHeader", n, remote.Server),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=Authorization: token %s", n, remote.Token),
	}
}

// networkTimeout bounds one fetch or push.
const networkTimeout = 60 * time.Second

// ErrBehind means that the remote branch has commits that the pushed one lacks.
var ErrBehind = errors.New("the remote branch has moved")

// A RefusedError is a push that the server would not take.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return "the remote refused the push: " + e.Reason }

func (r *Repo) network(ctx context.Context, remote Remote, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	env := append(remote.Credentials(), "LC_ALL=C") // the answers are read
	out, err := gitCall{args: args, env: env}.run(ctx, r.Root)
	if failure, ok := errors.AsType[*Error](err); ok && ctx.Err() != nil {
		failure.Output, failure.Err = "", ctx.Err()
	}
	return string(out), err
}

// RemoteURL is the address of a remote. It is empty if git has none by that name.
func (r *Repo) RemoteURL(name string) string {
	s, err := r.config()
	if err != nil {
		return ""
	}
	return s.values["remote."+name+".url"]
}

// TrackingRef is where git keeps its last sight of a remote's branch.
func TrackingRef(remote Remote, branch string) string {
	return "refs/remotes/" + remote.Name + "/" + branch
}

// Fetch brings a ref of the remote into one of ours, and returns its commit. That is empty if the remote has no such
// ref.
func (r *Repo) Fetch(ctx context.Context, remote Remote, theirs, ours string) (ID, error) {
	for try := 0; ; try++ {
		_, err := r.network(ctx, remote, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
			"--no-recurse-submodules", "--no-auto-gc",
			"--", remote.Name, "+"+theirs+":"+ours)
		switch {
		case err == nil:
			return r.Ref(ours)
		case strings.Contains(err.Error(), "couldn't find remote ref"):
			return "", nil
		case try == 3 || !strings.Contains(err.Error(), "cannot lock ref"): // another fetch was at it
			return "", err
		}
	}
}

// Push moves a remote's branch forward to a commit. It never forces.
func (r *Repo) Push(ctx context.Context, remote Remote, commit ID, branch string) error {
	return r.push(ctx, remote, commit, branchPrefix+branch)
}

// PushRef points a remote's ref at a commit, if it is still at an old one or, with none, does not exist. It is not for
// branches.
func (r *Repo) PushRef(ctx context.Context, remote Remote, ref string, old, commit ID) error {
	return r.push(ctx, remote, commit, ref, "--force-with-lease="+ref+":"+string(old))
}

func (r *Repo) push(ctx context.Context, remote Remote, commit ID, ref string, flags ...string) error {
	out, err := r.network(ctx, remote,
		slices.Concat([]string{"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"}, flags,
			[]string{"--", remote.Name, string(commit) + ":" + ref})...)
	failure, _ := errors.AsType[*Error](err)
	if failure == nil {
		return err
	}
	said := out + failure.Output
	for _, race := range []string{
		"(fetch first)", "(stale info)", "(non-fast-forward)", "cannot lock ref", "(failed to update ref)",
		"incorrect old value",
	} {
		if strings.Contains(said, race) {
			return ErrBehind
		}
	}
	if !strings.Contains(out, "[remote rejected]") {
		return err
	}
	var reasons []string
	for line := range strings.Lines(failure.Output) {
		if text, ok := strings.CutPrefix(line, "remote:"); ok && strings.Trim(text,
			" \r\n") != "" && strings.TrimSpace(text) != "error:" {
			reasons = append(reasons, strings.TrimSpace(text))
		}
	}
	if _, why, _ := strings.Cut(out, "[remote rejected]"); len(reasons) == 0 {
		reasons = strings.SplitN(strings.TrimSpace(why), "\n", 2)[:1]
	}
	return &RefusedError{strings.Join(reasons, " ")}
}

// BranchRef is the full name of a branch.
func BranchRef(branch string) string { return branchPrefix + branch }

// Ref returns the commit of a ref, by its full name. It is empty if there is none.
func (r *Repo) Ref(name string) (ID, error) {
	if id := r.readRef(name); validID(id) {
		return ID(id), nil
	}
	id, err := r.Resolve(name)
	if errors.Is(err, ErrUnknownRevision) {
		return "", nil
	}
	return id, err
}

// SetRef points a ref that is not checked out at a commit. With none, it deletes it.
func (r *Repo) SetRef(name string, commit ID) error {
	if now, err := r.Ref(name); err != nil || now == commit {
		return err
	}
	args := []string{
		"-c", "core.fsync=reference", "-c", "core.filesRefLockTimeout=3000", "update-ref", name, string(commit),
	}
	if commit == "" {
		args = []string{"update-ref", "-d", name}
	}
	_, err := r.git(args...)
	return err
}

// Contains reports whether a commit's history has another. Every history has the empty one.
func (r *Repo) Contains(commit, ancestor ID) (bool, error) {
	if ancestor == "" || commit == ancestor || commit == "" {
		return ancestor == "" || commit == ancestor, nil
	}
	base, err := r.MergeBase(commit, ancestor)
	return base == ancestor, err
}

// nearby is how many commits are read before starting git is the quicker way.
const nearby = 24

// isJustBehind reports whether a commit is among the nearest ancestors of another, as it is in most syncs.
func (r *Repo) isJustBehind(ancestor, commit ID) bool {
	queue := []ID{commit}
	for i := 0; i < min(len(queue), nearby); i++ {
		parents := r.parents(queue[i])
		if slices.Contains(parents, ancestor) {
			return true
		}
		queue = append(queue, parents...)
	}
	return false
}

// parents are none for a commit that cannot be read.
func (r *Repo) parents(commit ID) []ID {
	if !validID(string(commit)) {
		return nil
	}
	c, _ := r.readCommit(commit)
	return c.parents
}

// Since stands for the commits of a history that an earlier one lacks, wherever a log takes a commit.
func Since(old, commit ID) ID {
	if old == "" {
		return commit
	}
	return old + ".." + commit
}

// Count is how many commits a history has.
func (r *Repo) Count(commits ID) (int, error) {
	out, err := r.git("rev-list", "--count", string(commits), "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

package checkout

import (
	"context"
	"strings"

	"control-mision/internal/store/gitrepo"
)

// A ConflictError is a merge that git could not finish.
type ConflictError struct {
	Output string
	Files  []string
	// Marked is the merge as git left it, with conflict markers in those files. No ref points at it.
	Marked gitrepo.ID
}

func (e *ConflictError) Error() string { return e.Output }

// Merge resets the folder to a target, merges another commit into that, and returns the result.
// The folder must be reset again before it is used.
func (c Checkout) Merge(ctx context.Context, ours Target, theirs gitrepo.ID, message string) (gitrepo.ID, error) {
	if c.Source.contains(ctx, ours.Commit, theirs) {
		return ours.Commit, nil
	}
	if c.Source.contains(ctx, theirs, ours.Commit) {
		return theirs, nil
	}
	if err := c.Reset(ctx, ours); err != nil {
		return "", err
	}
	l, err := c.readLayout()
	if err != nil {
		return "", err
	}
	git := c.git(l)
	out, mergeErr := git.Run(ctx, "merge", "--no-edit", "--ff", "--no-verify-signatures", "--message", message,
		string(theirs))
	if mergeErr == nil {
		return headOf(ctx, git)
	}
	files, err := git.List(ctx, "diff", "--name-only", "-z", "--diff-filter=U")
	if err != nil || len(files) == 0 {
		return "", mergeErr
	}
	marked, err := commitAsItIs(ctx, git, files, message)
	if err != nil {
		return "", err
	}
	return "", &ConflictError{strings.TrimSpace(out), files, marked}
}

// commitAsItIs ends a merge that has conflicts, without resolving them.
func commitAsItIs(ctx context.Context, git gitrepo.Program, files []string, message string) (gitrepo.ID, error) {
	input := strings.Join(files, "\x00") + "\x00"
	if _, err := git.RunWithInput(ctx, input, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	if _, err := git.Run(ctx, "commit", "--quiet", "--message", message+", with its conflicts"); err != nil {
		return "", err
	}
	return headOf(ctx, git)
}

func headOf(ctx context.Context, git gitrepo.Program) (gitrepo.ID, error) {
	commit, err := git.Run(ctx, "rev-parse", "HEAD")
	return gitrepo.ID(commit), err
}

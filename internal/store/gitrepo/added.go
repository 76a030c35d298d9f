package gitrepo

import (
	"context"
	"strings"
)

// SinceAdded stands for a history from the commit that last added a file, wherever a log takes a commit. Without such a
// bound, git walks the whole history to learn that no older commit has the file.
func (r *Repo) SinceAdded(ctx context.Context, head ID, file string) (ID, error) {
	out, err := gitCall{
		args: []string{
			"-c", "log.follow=false", "log", "--max-count=1", "--diff-filter=A", "--no-renames", "--no-patch",
			"--no-show-signature", "--format=%P", string(head), "--", file,
		},
		env: []string{"GIT_LITERAL_PATHSPECS=1"},
	}.run(ctx, r.Root)
	parent := strings.TrimSpace(string(out))
	if !validID(parent) { // the first commit added it
		return head, err
	}
	return Since(ID(parent), head), err
}

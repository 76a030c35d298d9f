package gitrepo

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// FastForward moves the branch that is checked out to a commit that descends from
// it, with the same care as Commit. Seen is as in a Batch: the working files
// that it does not name are not touched. The caller holds Lock.
func (r *Repo) FastForward(ctx context.Context, head Head, to ID, seen map[string][]byte) error {
	changes, err := r.Diff(head.Commit, to, "")
	if err != nil {
		return err
	}
	tx := &commitTx{
		repo: r, seen: seen, content: map[string][]byte{},
		journal: journal{Branch: head.Branch, Old: head.Commit, New: to, Reason: forwardReason},
	}
	tx.Committer, _ = r.identity("committer")
	for _, change := range changes {
		tx.Entries = append(tx.Entries, indexEntry{change.Path, change.After})
		if _, ok := seen[change.Path]; !ok {
			continue
		}
		tx.content[change.Path] = nil
		if change.After.ID != "" {
			data, err := r.Content(change.Path, change.After.ID)
			if err != nil {
				return err
			}
			tx.content[change.Path] = append([]byte{}, data...)
		}
	}
	return tx.run(ctx)
}

// FastForwardWithGit is FastForward for any kind of change, links and submodules included. git refuses to overwrite an
// edit.
func (r *Repo) FastForwardWithGit(ctx context.Context, head Head, to ID) error {
	r.unreserve()
	if now, err := r.Head(); err != nil || now != head {
		return errors.Join(err, ErrMoved)
	}
	committer, _ := r.identity("committer")
	_, err := gitCall{
		args: []string{"merge", "--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore", string(to)},
		env:  append(committer.env("COMMITTER"), inHook+"=1"),
	}.run(context.WithoutCancel(ctx), r.Root)
	return err
}

// MergeText merges by line, as a server does. If the result is not clean, it has conflict markers.
func MergeText(ctx context.Context, base, ours, theirs []byte) (merged []byte, clean bool, err error) {
	dir, err := os.MkdirTemp("", "mision-merge-")
	if err != nil {
		return nil, false, wrapError("merge", err)
	}
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout", "-L", "ours", "-L", "base", "-L", "theirs"}
	for i, data := range [][]byte{ours, base, theirs} {
		args = append(args, strconv.Itoa(i))
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), data, 0o600); err != nil {
			return nil, false, wrapError("merge", err)
		}
	}
	merged, err = gitCall{args: args}.run(ctx, dir)
	// Its exit code counts the conflicts, and is 255 for a binary file.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return merged, false, nil
	}
	return append([]byte{}, merged...), err == nil, err
}

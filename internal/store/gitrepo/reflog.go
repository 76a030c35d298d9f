package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A ReflogEntry is one change of HEAD in this work tree. The first has no old commit.
type ReflogEntry struct {
	Old, New ID
	reason   string
}

// A Reflog is the last changes of HEAD, oldest first.
type Reflog []ReflogEntry

// maxReflogEntries is how far back the reflog is read.
const maxReflogEntries = 1000

// Reflog reads git's reflog. It is empty where git keeps none, or keeps it in a reftable.
func (r *Repo) Reflog() Reflog {
	data, _ := os.ReadFile(filepath.Join(r.gitDir, "logs", "HEAD"))
	lines := bytes.Split(data, []byte("\n"))
	var moves Reflog
	for _, line := range lines[max(len(lines)-maxReflogEntries, 0):] {
		about, reason, _ := strings.Cut(string(line), "\t")
		ids := strings.SplitN(about, " ", 3)
		if len(ids) == 3 && validID(ids[0]) && validID(ids[1]) {
			move := ReflogEntry{ID(ids[0]), ID(ids[1]), reason}
			if strings.Trim(ids[0], "0") == "" {
				move.Old = ""
			}
			moves = append(moves, move)
		}
	}
	return moves
}

// Rebased lists the commits at which rebases began, newest first.
func (moves Reflog) Rebased() (commits []ID) {
	for _, move := range slices.Backward(moves) {
		if action, _, _ := strings.Cut(move.reason, ":"); strings.HasSuffix(action, "(start)") {
			commits = append(commits, move.Old)
		}
	}
	return commits
}

// commits reports whether the move made its commits, as opposed to bringing them from elsewhere.
func (m ReflogEntry) commits() bool {
	byGit := strings.HasPrefix(m.reason, "commit") || strings.HasPrefix(m.reason, "revert")
	return byGit || strings.HasPrefix(m.reason, reasonPrefix) && m.reason != forwardReason
}

// The reasons that mision gives in the reflog.
const (
	reasonPrefix  = "mision: "
	forwardReason = reasonPrefix + "sync"
)

// MadeHere reports whether one of some moves made a commit in this work tree.
func (r *Repo) MadeHere(moves Reflog, commit ID) bool {
	for _, move := range slices.Backward(moves) {
		for at := move.New; move.commits() && at != "" && at != move.Old; at = cmp.Or(r.parents(at)...) {
			if at == commit {
				return true
			}
		}
	}
	return false
}

// StagedBlob is the blob that the index has for a file, or is empty.
// It first waits for the git commands under way, since a checkout writes the file before the index.
func (r *Repo) StagedBlob(ctx context.Context, file string) (ID, error) {
	awaitGit(r.Root, runningGitTimeout, 0)
	list := gitCall{args: []string{"ls-files", "--stage", "-z", "--", file}, env: []string{"GIT_LITERAL_PATHSPECS=1"}}
	out, err := list.run(ctx, r.Root)
	if fields := strings.Fields(string(out)); len(fields) > 1 {
		return ID(fields[1]), err
	}
	return "", err
}

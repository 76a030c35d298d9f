package coderepo

import (
	"cmp"
	"context"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A Proof is what the history says was last checked of a mission's work.
type Proof struct {
	// Commit is empty if no work is on record.
	Commit gitrepo.ID
	// Checks are those that passed on it.
	Checks []string
}

// LastProof finds the newest record of a mission's work: that of a run, an update or a merge.
func LastProof(ctx context.Context, s *state.View, it *state.Item) (Proof, error) {
	paths, err := s.History.Paths(ctx, s.Head.Commit, it.Path)
	if err != nil {
		return Proof{}, err
	}
	for rev, err := range s.Workspace.Log(ctx, s.Head.Commit, paths...) {
		if err != nil {
			return Proof{}, err
		}
		trailers := history.ParseTrailers(rev.Message)
		proof := Proof{Commit: gitrepo.ID(cmp.Or(trailers[history.MergeCommit], trailers[history.WorkCommit]))}
		checks := trailers[history.Checks]
		if proof.Commit == "" || checks == "" {
			continue
		}
		if checks != Unverified {
			proof.Checks = strings.Split(checks, ", ")
		}
		return proof, nil
	}
	return Proof{}, nil
}

package gitsync

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/store/gitrepo"
)

// turnRef is on the remote while one clone does what no two may do at once, and no commit can decide.
const turnRef = "refs/mision/turn"

// maxTurn is how long a turn lasts if its clone never ends it.
const maxTurn = 2 * time.Minute

// TakeTurn reports false if another clone has its turn. Otherwise the caller has one until it calls end. A remote that
// will not take the ref gives everyone a turn.
func TakeTurn(ctx context.Context, s *state.View) (end func(), taken bool) {
	remote, err := OpenRemote(s)
	if err != nil {
		return func() {}, true
	}
	repo, now := s.Workspace.Repo, s.Store.Now()
	own, err := repo.WriteNote(turnRef, "", now.Format(time.RFC3339)+" "+rand.Text(), now)
	if err == nil {
		err = repo.PushRef(ctx, remote.Remote, turnRef, "", own)
	}
	if errors.Is(err, gitrepo.ErrBehind) {
		_, _ = repo.Fetch(ctx, remote.Remote, turnRef, turnRef) // if it has just ended, the note is still this clone's
		other, _ := repo.ReadNote(turnRef)
		began, _ := time.Parse(time.RFC3339, strings.Split(other.Text, " ")[0]) // one with no time is over
		if now.Sub(began).Abs() < maxTurn || repo.PushRef(ctx, remote.Remote, turnRef, other.Commit, own) != nil {
			return nil, false
		}
	}
	return func() {
		// If this fails, the turn runs out.
		_ = repo.DeleteRemoteRefs(context.WithoutCancel(ctx), remote.Remote, map[string]gitrepo.ID{turnRef: own})
	}, true
}

// Package runs claims a subtask for a run, and records the result. It starts no process.
package runs

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
)

// An Attempt is a claim with all that its run needs, as that stood and was trusted when the claim was made.
type Attempt struct {
	coderepo.Claim
	View    *state.View
	Mission *mission.Mission
	// Subtask is as it was before the claim: its Run is the last attempt's.
	Subtask mission.Subtask
	Profile *agent.Agent
	Backend *partner.Partner
	Commits []txn.Commit
}

const runStamp = "20060102T150405Z"

func newRun(c *state.Store) string {
	return c.Now().UTC().Format(runStamp) + "-" + strings.ToLower(rand.Text()[:10])
}

func claimTime(claim coderepo.Claim) time.Time {
	made, _ := time.Parse(runStamp, strings.Split(claim.Run, "-")[0])
	return made
}

// InDoubt reports whether a claim that this clone's history lacks may yet arrive: it is pushed before it is
// committed here, and its process may have died between the two.
func InDoubt(ctx context.Context, c *state.Store, claim coderepo.Claim) (bool, error) {
	s, err := c.Read(ctx)
	if err != nil || s.Config.Remote == "" || claim.Attempt == 0 || coderepo.Holds(s, claim) ||
		c.Now().Sub(claimTime(claim)) > s.Config.Timeouts.Attempt {
		return false, err
	}
	runs, err := s.Runs(ctx)
	return !slices.ContainsFunc(runs, func(run metrics.Run) bool { return run.ID == claim.Run }), err
}

// MayDispatch reports, without reading the workspace, whether this machine has trusted any partner.
func MayDispatch(c *state.Store) bool {
	for name := range trust.Load(c.Workspace.Root) {
		if strings.HasPrefix(name, state.PartnerSetting("")) {
			return true
		}
	}
	return false
}

// ClaimNext claims the best subtask that a partner can start now, of one mission or of any, and reserves its budget. It
// calls begin before the claim is committed. With nothing to start, it returns when to ask again, if ever.
func ClaimNext(
	ctx context.Context, c *state.Store, only mission.ID, debouncer *reconcile.Debouncer, begin func(*Attempt) error,
) (taken *Attempt, again time.Time, err error) {
	err = txn.Update(ctx, c, txn.Options{NoView: true}, func(tx *txn.Tx) error {
		taken, again = nil, time.Time{}
		tx, err := tx.Read(ctx, state.Scope{})
		if err != nil {
			return err
		}
		s := tx.View
		if !s.Dispatches() || s.Held() != nil {
			return nil //nolint:nilerr // being held is no failure: nothing is dispatched meanwhile
		}
		if schedule.WorkersUnknown(s) {
			again = time.Now().Add(time.Second)
			return nil
		}
		q, err := schedule.NewQueue(ctx, s)
		if err != nil {
			return err
		}
		again = q.NextChange
		for _, it := range s.InOrder(func(it *state.Item) bool {
			return it.Current.Active() && !it.Invalid() && (only == "" || it.ID() == only)
		}) {
			// A list that is still being typed may be about to get the dependency that holds a subtask back.
			if _, reshaping := debouncer.StillTyping(it.Path, c.Now(), s.Config.Timeouts.Settle); reshaping || it.Dirty() {
				continue
			}
			m := it.Current
			again = state.Earliest(again, s.NextTimer(m, c.Now()))
			for i := range m.Subtasks {
				if sub := &m.Subtasks[i]; s.Board.Ready(m, sub) {
					if r := q.Decide(m, sub); r.Partner != nil {
						taken, err = claim(ctx, tx, it, sub, r, begin)
						return err
					}
				}
			}
		}
		return nil
	})
	return taken, again, err
}

func claim(
	ctx context.Context, tx *txn.Tx, it *state.Item, sub *mission.Subtask, r schedule.Decision, begin func(*Attempt) error,
) (*Attempt, error) {
	c, s := tx.Store, tx.View
	a := &Attempt{View: s, Mission: it.Current, Subtask: *sub, Profile: s.Agents.Named(sub.Assignee), Backend: r.Partner}
	a.Claim = coderepo.Claim{
		Run: newRun(
			c,
		),
		Task:     mission.Ref{Mission: it.ID(), Subtask: sub.ID},
		Attempt:  sub.Attempt + 1,
		Agent:    a.Profile.Name,
		Partner:  r.Partner.Name,
		Tier:     r.Partner.Tier,
		Reserved: r.Reserve,
	}
	p, err := command.CatchUp(ctx, tx, it)
	if err != nil {
		return nil, err
	}
	if len(p.Commits) > 0 { // what was due may change what is ready
		_, err := tx.Commit(ctx, p)
		return nil, fault.RetryUnless(err)
	}
	o := command.Operation{By: s.ActorNamed(a.Agent), Trailers: a.ReservationTrailers(),
		Act: func(mc *mission.Machine) (mission.SubtaskID, error) {
			return sub.ID, mc.Run().Claim(sub.ID, a.Run, a.Partner, fmt.Sprintf("By %s: %s.", a.Partner, r.Reason))
		}}
	if r.Partner.Kind == partner.Outbox {
		o.Files = append(o.Files, brief(a))
	} else if err := begin(a); err != nil {
		return nil, err
	}
	out, err := command.Perform(ctx, tx, p, p.File.Mission, o)
	if err != nil {
		return nil, err
	}
	a.Commits = out.Commits
	return a, nil
}

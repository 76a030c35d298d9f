// Package runs claims a subtask for a run, and records the result. It starts no process.
package runs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/history"
	"control-mision/internal/store/trust"
)

// An Attempt is a claim, with all that its run needs as it stood, trusted, when the claim was made.
type Attempt struct {
	coderepo.Claim
	Survey  *state.View
	Mission *mission.Mission
	// Subtask is as it was before the claim: its Run is the last attempt's.
	Subtask mission.Subtask
	Profile *agent.Agent
	Backend *partner.Partner
	Made    []txn.Commit
}

const runStamp = "20060102T150405Z"

func newRun(c *state.Store) string {
	return c.Now().UTC().Format(runStamp) + "-" + strings.ToLower(rand.Text()[:10])
}

func made(cl coderepo.Claim) time.Time {
	made, _ := time.Parse(runStamp, strings.Split(cl.Run, "-")[0])
	return made
}

// InDoubt reports whether a claim that this clone's history lacks may yet arrive: it is pushed before it is
// committed here, and its process may have died between the two.
func InDoubt(ctx context.Context, c *state.Store, cl coderepo.Claim) (bool, error) {
	s, err := c.Read(ctx)
	if err != nil || s.Config.Remote == "" || cl.Attempt == 0 || coderepo.Holds(s, cl) ||
		c.Now().Sub(made(cl)) > s.Config.Timeouts.Attempt {
		return false, err
	}
	runs, err := s.Runs(ctx)
	return !slices.ContainsFunc(runs, func(run metrics.Run) bool { return run.ID == cl.Run }), err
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

// ClaimNext claims the best subtask that a partner can start now, of one mission or of any, and reserves its budget.
// Before the claim is committed, begin is told of it. With nothing to start, it returns when to ask again, if ever.
func ClaimNext(
	ctx context.Context, c *state.Store, only mission.ID, patience *reconcile.Debouncer, begin func(*Attempt) error,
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
			if _, reshaping := patience.StillTyping(it.Path, c.Now(), s.Config.Timeouts.Settle); reshaping || it.Dirty() {
				continue
			}
			m := it.Current
			again = state.Sooner(again, s.NextTimer(m, c.Now()))
			for i := range m.Subtasks {
				if sub := &m.Subtasks[i]; s.Board.Ready(m, sub) {
					if r := q.Decide(m, sub); r.Partner != nil {
						taken, err = take(ctx, tx, it, sub, r, begin)
						return err
					}
				}
			}
		}
		return nil
	})
	return taken, again, err
}

func take(
	ctx context.Context, tx *txn.Tx, it *state.Item, sub *mission.Subtask, r schedule.Decision, begin func(*Attempt) error,
) (*Attempt, error) {
	c, s := tx.Store, tx.View
	a := &Attempt{Survey: s, Mission: it.Current, Subtask: *sub, Profile: s.Agents.Named(sub.Assignee), Backend: r.Partner}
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
		return nil, gitsync.StartOver(err)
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
	a.Made = out.Commits
	return a, nil
}

// A Consultation is a run that answers a question, and holds no subtask.
type Consultation struct {
	coderepo.Claim
	Survey  *state.View
	Profile *agent.Agent
	Backend *partner.Partner
	// Mission is the one that it is about, or nil.
	Mission *mission.Mission
}

// ErrAnswered means that a question has had its run already.
var ErrAnswered = errors.New("the question has been taken already")

// Consult chooses a partner to speak as an agent, and reserves its budget in an empty commit. A source makes it happen once.
func Consult(
	ctx context.Context, c *state.Store, agentName string, about mission.ID, text, source string,
) (found *Consultation, err error) {
	err = txn.Update(ctx, c, txn.Options{}, func(tx *txn.Tx) (err error) {
		s := tx.View
		if source != "" {
			acted, err := c.HasActed(ctx, source)
			if err != nil {
				return err
			}
			if acted {
				return ErrAnswered
			}
		}
		found, err = consultant(ctx, s, agentName, about, text)
		if err != nil {
			return err
		}
		p := txn.NewChangeset(s)
		record := usageRecord(found.Claim, "reserve for an answer by "+found.Agent)
		record.More = append(found.ReservationTrailers(), history.Trailer{Key: history.Source, Value: source})
		p.Add(record, s.ActorNamed(found.Agent))
		_, err = tx.Commit(ctx, p)
		return err
	})
	return found, err
}

func consultant(
	ctx context.Context, s *state.View, agentName string, about mission.ID, text string,
) (*Consultation, error) {
	a := s.Agents.Named(agentName)
	if a == nil {
		return nil, mission.Refuse(`"mision agent list" shows them`, "%s is not an agent", agentName)
	}
	speaking := schedule.AsLocal(s)
	q, err := schedule.NewQueue(ctx, speaking)
	if err != nil {
		return nil, err
	}
	if q.Untrusted {
		return nil, mission.Refuse(`"mision trust" shows it`,
			"runs are paused, as a change is not trusted on this machine yet")
	}
	// A partner that works on its own cannot be talked to.
	speaking.Partners = slices.DeleteFunc(slices.Clone(s.Partners), func(p *partner.Partner) bool {
		return p.Kind == partner.Outbox
	})
	found := &Consultation{Survey: s, Profile: a, Mission: s.Lookup(about)}
	m, sub := found.Mission, &mission.Subtask{Description: text}
	if m == nil {
		m = &mission.Mission{}
	}
	if len(a.Handles) > 0 {
		sub.Type = a.Handles[0]
	}
	r := q.Choose(m, sub, a, nil)
	if r.Code == partner.CodeZone && m.ID == "" {
		r.Hint = `"mision partner status" says when it resets`
	}
	if r.Partner == nil {
		return nil, mission.Refuse(r.Hint, "nobody can answer as %s: %s", a.Name, r.Reason)
	}
	found.Backend = r.Partner
	found.Claim = coderepo.Claim{
		Run: newRun(s.Store), Task: mission.Ref{Mission: m.ID}, Agent: a.Name, Partner: r.Partner.Name, Tier: r.Partner.Tier,
		Reserved: r.Reserve,
	}
	return found, nil
}

// Unanswered lists the unread questions to agents that a partner could answer now, and that have had no run.
func Unanswered(
	ctx context.Context, s *state.View, only mission.ID, source func(state.Message) string,
) (questions []state.Message, err error) {
	s.Store.WithCache(func() {
		questions, err = s.Messages(state.MailFilter{Mission: string(only), Unread: true})
		questions = slices.DeleteFunc(questions, func(m state.Message) bool {
			if err != nil || m.Kind != message.Question || !s.IsAgent(m.To) || m.Path == "" {
				return true
			}
			var taken bool
			taken, err = s.Store.HasActed(ctx, source(m))
			if taken || err != nil {
				return true
			}
			_, refusal := consultant(ctx, s, m.To, m.Mission, m.Body)
			return refusal != nil
		})
	})
	return questions, err
}

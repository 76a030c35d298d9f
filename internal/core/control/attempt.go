package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/history"
	"control-mision/internal/store/trust"
)

// A Claim is what a run must remember to be settled, even by another process after a crash.
type Claim struct {
	Run      string       `json:"run"`
	Task     mission.Ref  `json:"task"`
	Attempt  int          `json:"attempt"`
	Agent    string       `json:"agent"`
	Partner  string       `json:"partner"`
	Tier     partner.Tier `json:"tier"`
	Reserved int64        `json:"reserved_tokens"`
}

func (cl Claim) trailers() []history.Trailer {
	trailers := []history.Trailer{{Key: history.Run, Value: cl.Run}, {Key: history.Partner, Value: cl.Partner},
		{Key: history.Tier, Value: string(cl.Tier)}}
	if cl.Attempt > 0 {
		trailers = append(trailers, history.Trailer{Key: history.Attempt, Value: strconv.Itoa(cl.Attempt)})
	}
	return trailers
}

func (cl Claim) reservation() []history.Trailer {
	return append(cl.trailers(), history.Trailer{Key: history.ReservedTokens, Value: strconv.FormatInt(cl.Reserved, 10)})
}

// An Attempt is a claim, with all that its run needs as it stood, trusted, when the claim was made.
type Attempt struct {
	Claim
	Survey  *Survey
	Mission *mission.Mission
	// Subtask is as it was before the claim: its Run is the last attempt's.
	Subtask mission.Subtask
	Profile *agent.Agent
	Backend *partner.Partner
	Made    []Made
}

const runStamp = "20060102T150405Z"

func (c *Control) newRun() string {
	return c.Now().UTC().Format(runStamp) + "-" + strings.ToLower(rand.Text()[:10])
}

func (cl Claim) made() time.Time {
	made, _ := time.Parse(runStamp, strings.Split(cl.Run, "-")[0])
	return made
}

// InDoubt reports whether a claim that this clone's history lacks may yet arrive: it is pushed before it is
// committed here, and its process may have died between the two.
func (c *Control) InDoubt(ctx context.Context, cl Claim) (bool, error) {
	s, err := c.Survey(ctx)
	if err != nil || s.Config.Remote == "" || cl.Attempt == 0 || s.Holds(cl) ||
		c.Now().Sub(cl.made()) > s.Config.Timeouts.Attempt {
		return false, err
	}
	runs, err := s.Runs(ctx)
	return !slices.ContainsFunc(runs, func(run metrics.Run) bool { return run.ID == cl.Run }), err
}

// MayDispatch reports, without reading the workspace, whether this machine has trusted any partner.
func (c *Control) MayDispatch() bool {
	for name := range trust.Load(c.ws.Root) {
		if strings.HasPrefix(name, partnerSetting("")) {
			return true
		}
	}
	return false
}

// Take claims the best subtask that a partner can start now, of one mission or of any, and reserves its budget.
// Before the claim is committed, begin is told of it. With nothing to start, it returns when to ask again, if ever.
func (c *Control) Take(
	ctx context.Context, only mission.ID, patience *Patience, begin func(*Attempt) error,
) (taken *Attempt, again time.Time, err error) {
	err = Update(ctx, c, TxOptions{NoView: true}, func(tx *Tx) error {
		taken, again = nil, time.Time{}
		tx, err := tx.Read(ctx, Scope{})
		if err != nil {
			return err
		}
		s := tx.View
		if !s.Dispatches() || s.held() != nil {
			return nil //nolint:nilerr // being held is no failure: nothing is dispatched meanwhile
		}
		if c.unmustered(s) {
			again = time.Now().Add(time.Second)
			return nil
		}
		q, err := c.queue(ctx, s)
		if err != nil {
			return err
		}
		again = q.again
		for _, it := range s.inOrder(func(it *Item) bool {
			return it.Current.Active() && !it.Invalid() && (only == "" || it.ID() == only)
		}) {
			// A list that is still being typed may be about to get the dependency that holds a subtask back.
			if _, reshaping := patience.waiting(it.Path, c.Now(), s.Config.Timeouts.Settle); reshaping || it.Dirty() {
				continue
			}
			m := it.Current
			again = sooner(again, s.NextTimer(m, c.Now()))
			for i := range m.Subtasks {
				if sub := &m.Subtasks[i]; s.Board.Ready(m, sub) {
					if r := q.rule(m, sub); r.Partner != nil {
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
	ctx context.Context, tx *Tx, it *Item, sub *mission.Subtask, r ruling, begin func(*Attempt) error,
) (*Attempt, error) {
	c, s := tx.Store, tx.View
	a := &Attempt{Survey: s, Mission: it.Current, Subtask: *sub, Profile: s.Agents.Named(sub.Assignee), Backend: r.Partner}
	a.Claim = Claim{
		c.newRun(), mission.Ref{Mission: it.ID(), Subtask: sub.ID}, sub.Attempt + 1, a.Profile.Name, r.Partner.Name,
		r.Partner.Tier, r.reserve,
	}
	p, err := catchUp(ctx, tx, it)
	if err != nil {
		return nil, err
	}
	if len(p.commits) > 0 { // what was due may change what is ready
		_, err := tx.land(ctx, p)
		return nil, startOver(err)
	}
	o := order{by: s.actor(a.Agent), trailers: a.reservation(),
		act: func(mc *mission.Machine) (mission.SubtaskID, error) {
			return sub.ID, mc.Run().Claim(sub.ID, a.Run, a.Partner, fmt.Sprintf("By %s: %s.", a.Partner, r.Reason))
		}}
	if r.Partner.Kind == partner.Outbox {
		o.files = append(o.files, brief(a))
	} else if err := begin(a); err != nil {
		return nil, err
	}
	out, err := perform(ctx, tx, p, p.file.Mission, o)
	if err != nil {
		return nil, err
	}
	a.Made = out.Made
	return a, nil
}

// Holds reports whether a claim is still the current one. A mission whose file is invalid for a moment keeps its runs.
func (s *Survey) Holds(cl Claim) bool {
	it := s.byID[cl.Task.Mission]
	if it == nil {
		// An editor removes a file for an instant when it saves, so only a committed deletion counts.
		return s.isGone(cl.Task.Mission)
	}
	current := it.Current
	if it.Dirty() && it.prev != nil {
		current = it.prev.Mission
	}
	sub := current.Subtask(cl.Task.Subtask)
	return sub != nil && sub.Running() && sub.Run == cl.Run
}

func (s *Survey) isGone(id mission.ID) bool {
	for _, e := range s.gone {
		if e.ID() == id {
			return true
		}
	}
	return false
}

// A Consultation is a run that answers a question, and holds no subtask.
type Consultation struct {
	Claim
	Survey  *Survey
	Profile *agent.Agent
	Backend *partner.Partner
	// Mission is the one that it is about, or nil.
	Mission *mission.Mission
}

// ErrAnswered means that a question has had its run already.
var ErrAnswered = errors.New("the question has been taken already")

// Consult chooses a partner to speak as an agent, and reserves its budget in an empty commit. A source makes it happen once.
func (c *Control) Consult(
	ctx context.Context, agentName string, about mission.ID, text, source string,
) (found *Consultation, err error) {
	err = Update(ctx, c, TxOptions{}, func(tx *Tx) (err error) {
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
		found, err = c.consultant(ctx, s, agentName, about, text)
		if err != nil {
			return err
		}
		p := newPlan(s)
		record := usageRecord(found.Claim, "reserve for an answer by "+found.Agent)
		record.More = append(found.reservation(), history.Trailer{Key: history.Source, Value: source})
		p.add(record, s.actor(found.Agent))
		_, err = tx.land(ctx, p)
		return err
	})
	return found, err
}

func (c *Control) consultant(
	ctx context.Context, s *Survey, agentName string, about mission.ID, text string,
) (*Consultation, error) {
	a := s.Agents.Named(agentName)
	if a == nil {
		return nil, mission.Refuse(`"mision agent list" shows them`, "%s is not an agent", agentName)
	}
	speaking := s.here()
	q, err := c.queue(ctx, speaking)
	if err != nil {
		return nil, err
	}
	if q.untrusted {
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
	r := q.choose(m, sub, a, nil)
	if r.Code == partner.CodeZone && m.ID == "" {
		r.Hint = `"mision partner status" says when it resets`
	}
	if r.Partner == nil {
		return nil, mission.Refuse(r.Hint, "nobody can answer as %s: %s", a.Name, r.Reason)
	}
	found.Backend = r.Partner
	found.Claim = Claim{
		Run: c.newRun(), Task: mission.Ref{Mission: m.ID}, Agent: a.Name, Partner: r.Partner.Name, Tier: r.Partner.Tier,
		Reserved: r.reserve,
	}
	return found, nil
}

package runs

import (
	"context"
	"errors"
	"slices"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/history"
)

// A Consultation is a run that answers a question, and holds no subtask.
type Consultation struct {
	coderepo.Claim
	View    *state.View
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
	found := &Consultation{View: s, Profile: a, Mission: s.Lookup(about)}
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
func Unanswered(ctx context.Context, s *state.View, only mission.ID) (questions []state.Message, err error) {
	s.Store.WithCache(func() {
		questions, err = s.Messages(state.MailFilter{Mission: string(only), Unread: true})
		questions = slices.DeleteFunc(questions, func(m state.Message) bool {
			if err != nil || m.Kind != message.Question || !s.IsAgent(m.To) || m.Path == "" ||
				m.ForRun(&s.Rules, s.Lookup(m.Mission), s.Partners) {
				return true
			}
			var taken bool
			taken, err = s.Store.HasActed(ctx, AnswerSource(m))
			if taken || err != nil {
				return true
			}
			_, refusal := consultant(ctx, s, m.To, m.Mission, m.Body)
			return refusal != nil
		})
	})
	return questions, err
}

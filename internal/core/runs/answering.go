package runs

import (
	"context"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
)

// AnswerSource is the source that the history records for the run that answers a question.
func AnswerSource(question state.Message) string { return "question/" + string(question.ID) }

// An AnswerStage is how far an agent's answer has come.
type AnswerStage string

// The stages.
const (
	// AnswerDue means that a partner is answering, or is about to.
	AnswerDue AnswerStage = "due"
	// AnswerByRun means that the run of the question's subtask will answer, when it ends.
	AnswerByRun AnswerStage = "by-run"
	// AnswerStuck means that no partner can answer now. One will, once it can.
	AnswerStuck AnswerStage = "stuck"
	// AnswerFailed means that the question's run gave no answer. Only sending it again gets it another.
	AnswerFailed AnswerStage = "failed"
	// AnswerElsewhere means that the question has had its run, of which this machine knows nothing more.
	AnswerElsewhere AnswerStage = "elsewhere"
)

// An AnswerStatus says why a question to an agent has no answer yet.
type AnswerStatus struct {
	Stage        AnswerStage
	Reason, Hint i18n.Text
}

// StatusOfAnswer explains an unread question to an agent.
func StatusOfAnswer(ctx context.Context, s *state.View, question state.Message) (AnswerStatus, error) {
	if question.ForRun(&s.Rules, s.Lookup(question.Mission), s.Partners) {
		return AnswerStatus{Stage: AnswerByRun}, nil
	}
	var taken bool
	var err error
	s.Store.WithCache(func() { taken, err = s.Store.HasActed(ctx, AnswerSource(question)) })
	answering := s.Store.Local.Answering(question.ID)
	if err != nil || answering.UnderWay() {
		return AnswerStatus{Stage: AnswerDue}, err
	}
	if failure, failed := answering.Failure().Read(); failed && taken {
		return AnswerStatus{AnswerFailed, failure.Message, failure.Hint}, nil
	}
	if taken {
		return AnswerStatus{Stage: AnswerElsewhere}, nil
	}
	refusal := s.HeldError()
	if refusal == nil {
		_, refusal = consultant(ctx, s, question.To, question.Mission, question.Body)
	}
	if refusal != nil {
		_, hint := fault.Explain(refusal)
		return AnswerStatus{AnswerStuck, i18n.Of(refusal), hint}, nil
	}
	return AnswerStatus{Stage: AnswerDue}, nil
}

// The most of a conversation that an agent is reminded of.
const maxRememberedMessages, maxRememberedBytes = 20, 16 << 10

// Earlier returns the newest of what a question's sender and its agent have said to each other on the same topic, oldest
// first. That includes the answers that came while the question waited for its turn.
func Earlier(s *state.View, question state.Message) ([]state.Message, error) {
	name := s.CurrentNames()
	pair := [2]string{name(question.From), name(question.To)}
	said, err := s.MessagesWhere(func(m *message.Message) bool {
		from, to := name(m.From), name(m.To)
		asked := m.Kind == message.Question && m.Repeats == "" && m.ID != question.Original() &&
			message.Compare(m, &question.Message) < 0
		return m.Mission == question.Mission && (asked || m.Kind == message.Answer) &&
			(pair == [2]string{from, to} || pair == [2]string{to, from})
	})
	first, size := len(said), 0
	for first > 0 && len(said)-first < maxRememberedMessages && size < maxRememberedBytes {
		first--
		if body := said[first].Body; len(body) > maxRememberedBytes/2 {
			said[first].Body = strings.ToValidUTF8(body[:maxRememberedBytes/2], "") + "…"
		}
		size += len(said[first].Body)
	}
	return said[first:], err
}

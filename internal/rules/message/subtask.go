package message

import (
	"slices"

	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// About lists what people and agents have written about a subtask, without the messages that the rules generate.
// It leaves out comments, which are not instructions.
func (b Box) About(sub mission.SubtaskID) []*Message {
	topics := b.Topics()
	return slices.DeleteFunc(slices.Clone(b.Messages), func(m *Message) bool {
		return m.ID.Caused() || m.Kind == Comment || topics[m] != sub
	})
}

// Steers reports whether an agent must see a message about its subtask before it finishes. Another agent's answer is
// left out: the agent asked for it, and reads it by itself.
func (m *Message) Steers(r *mission.Rules, agent string) bool {
	to, _ := r.Member(m.To)
	from, _ := r.Member(m.From)
	return to == agent && from != agent && (m.Kind != Answer || !r.IsAgent(m.From))
}

// ForRun reports whether a question is for the run that has its subtask, or for the one that is about to try again.
// Nobody else answers it meanwhile, and it is not overdue.
func (m *Message) ForRun(r *mission.Rules, about *mission.Mission, partners []*partner.Partner) bool {
	sub := about.Subtask(m.Subtask)
	if sub == nil || sub.Run == "" || !r.IsAgent(sub.Assignee) {
		return false
	}
	if p := partner.Find(partners, sub.Partner); p == nil || p.Kind == partner.Outbox {
		return false
	}
	assignee, _ := r.Member(sub.Assignee)
	return m.Steers(r, assignee) && (sub.Running() || sub.AwaitsRetry())
}

// Text is all that a message says.
func (m *Message) Text() string {
	var text string
	for _, part := range []string{m.State, m.Context, m.Expectation, m.Block, m.Request, m.Body} {
		if part != "" {
			text += part + "\n"
		}
	}
	return mission.Clean(text)
}

package message

import (
	"cmp"
	"slices"
	"time"

	"control-mision/internal/rules/mission"
)

// A Box is the messages of one mission or, with no Mission, those that belong to none.
type Box struct {
	Mission  *mission.Mission
	Messages []*Message
}

// Compare orders messages from the oldest. One that is not dated yet is the newest.
func Compare(a, b *Message) int {
	if a.SentAt.IsZero() != b.SentAt.IsZero() {
		return b.SentAt.Compare(a.SentAt)
	}
	rank := func(m *Message) int { return min(len(m.ReplyTo)+len(m.Repeats)+len(m.Escalates), 1) }
	return cmp.Or(a.SentAt.Compare(b.SentAt), rank(a)-rank(b), cmp.Compare(a.ID, b.ID))
}

// Original is the id that a reply should name: for a reminder or an escalation, that of its question.
func (m *Message) Original() ID { return cmp.Or(m.Repeats, m.Escalates, m.ID) }

// A Thread holds the messages that followed one. Each is nil if there is none.
type Thread struct{ Reply, Reminder, Escalation *Message }

// Threads indexes a box by the message that each thread follows.
func (b Box) Threads() map[ID]Thread {
	threads := map[ID]Thread{}
	originals := map[ID]ID{}
	for _, m := range b.Messages {
		if m.Original() == m.ID {
			continue
		}
		t := threads[m.Original()]
		originals[m.ID] = m.Original()
		if m.Repeats != "" {
			t.Reminder = m
		} else {
			t.Escalation = m
		}
		threads[m.Original()] = t
	}
	for _, m := range b.Messages {
		if id := cmp.Or(originals[m.ReplyTo], m.ReplyTo); id != "" && threads[id].Reply == nil {
			t := threads[id]
			t.Reply = m
			threads[id] = t
		}
	}
	return threads
}

// Topics gives the subtask that each message names or else, that of the message that it answers.
func (b Box) Topics() map[*Message]mission.SubtaskID {
	named := make(map[ID]mission.SubtaskID, len(b.Messages))
	for _, m := range slices.Backward(b.Messages) { // of two with one id, the first counts
		named[m.ID] = m.Subtask
	}
	topics := make(map[*Message]mission.SubtaskID, len(b.Messages))
	for _, m := range b.Messages {
		topics[m] = cmp.Or(m.Subtask, named[m.ReplyTo])
	}
	return topics
}

// isOpen reports whether the mission and one of its subtasks, which may be nil, are still open.
func (b Box) isOpen(s *mission.Subtask) bool {
	return (b.Mission == nil || b.Mission.State.Open()) && (s == nil || s.State.Open())
}

// askedAfterEnd reports whether a message is a question about the mission, sent when the mission had already ended.
func (b Box) askedAfterEnd(m *Message) bool {
	if b.isOpen(nil) || m.Kind != Question || m.Subtask != "" {
		return false
	}
	end := cmp.Or(b.Mission.CancelledAt, b.Mission.CompletedAt)
	return !end.IsZero() && m.SentAt.After(end)
}

// Unread returns the messages that still ask something of their recipient. Reading leaves no record, so
// a message counts as read when it is answered, or when the work that it is about has moved on.
func (b Box) Unread(r *mission.Rules) map[*Message]bool {
	threads, subtasks := b.Threads(), b.Mission.SubtasksByID()
	lastSent := map[string]time.Time{}
	unread := map[*Message]bool{}
	name := func(typed string) string { member, _ := r.Member(typed); return member }
	for _, m := range b.Messages {
		if m.Kind != Comment && m.Original() == m.ID && m.SentAt.After(lastSent[name(m.From)]) {
			lastSent[name(m.From)] = m.SentAt
		}
	}
	for _, m := range b.Messages {
		s := subtasks[m.Subtask]
		switch {
		case m.Kind == Comment || threads[m.Original()].Reply != nil:
		case !b.isOpen(s) && !b.askedAfterEnd(m):
		case m.Kind == Question || m.Escalates != "":
			unread[m] = true
		case m.Kind == Order:
			unread[m] = m.Subtask == "" || s != nil && name(s.Assignee) == name(m.To)
		case m.Kind == Report && s != nil:
			unread[m] = s.State == mission.Blocked
		default:
			unread[m] = m.SentAt.IsZero() || !lastSent[name(m.To)].After(m.SentAt)
		}
	}
	return unread
}

// A Wait is a question with no answer.
type Wait struct {
	Question *Message
	Thread
}

// Waits lists the questions with no answer, about work that is still open.
func (b Box) Waits() (waits []Wait) {
	asks := func(m *Message) bool { return m.Kind == Question && m.Repeats == "" && !m.SentAt.IsZero() }
	if !b.isOpen(nil) || !slices.ContainsFunc(b.Messages, asks) {
		return nil
	}
	threads, subtasks := b.Threads(), b.Mission.SubtasksByID()
	for _, m := range b.Messages {
		if asks(m) && b.isOpen(subtasks[m.Subtask]) && threads[m.ID].Reply == nil {
			waits = append(waits, Wait{m, threads[m.ID]})
		}
	}
	return waits
}

// Due is when a question is next sent again or escalated. It is zero once it has been escalated.
func (w Wait) Due(limit time.Duration) time.Time {
	if w.Escalation != nil {
		return time.Time{}
	}
	// Times are kept to the second, and the limit must pass in full.
	return cmp.Or(w.Reminder, w.Question).SentAt.Add(limit).Truncate(time.Second).Add(time.Second)
}

// Chase returns the reminder of a question or, after that, its escalation. Its id has the question's time, on which
// every clone agrees. Its text has the real time, since the next wait counts from it.
func (d Desk) Chase(w Wait) *Message {
	q := w.Question
	label := "reenvio"
	m := &Message{
		Mission: q.Mission, Subtask: q.Subtask, From: q.From, To: q.To, Kind: Question, Repeats: q.ID, Body: q.Body,
	}
	if w.Reminder != nil {
		label = "escalado"
		m.To = d.Coordinator()
		m.Kind = Report
		m.Repeats, m.Escalates = "", q.ID
		m.State = d.Localize("waiting for an answer")
		m.Block = d.Localize("%s has not answered a question that was sent twice.", q.To)
		m.Request = d.Localize("Answer it, or get the answer.")
	}
	d.stamp(m, label, string(q.ID))
	m.ID = Name(q.SentAt, q.From, d.suffix(label, string(q.Mission), string(q.ID)))
	return m
}

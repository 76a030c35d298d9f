package command

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// compose writes the request's message, and says what it is about: "ID", "ID/SUB" or nothing.
func (request Request) compose(s *state.View, sender string) (about string, m message.Message, err error) {
	switch request.Verb {
	case DoReply:
		to, err := s.Message(request.Target)
		if err != nil {
			return "", m, err
		}
		return string(to.Mission), message.Message{
			To: to.From, Kind: message.Answer, Subtask: to.Subtask, ReplyTo: to.Original(), Body: request.Text,
		}, nil
	case DoResend:
		return request.resending(s, sender)
	case DoSteer:
		return request.steering(s)
	case DoDecide:
		// It goes to whoever has the subtask, or else to the coordinator.
		_, err := s.Mission(string(mission.ParseRef(request.Target).Mission))
		return request.Target, message.Message{Kind: message.Decision, Body: request.Text}, err
	}
	m = request.Message
	m.Kind, err = messageKind(m.Kind)
	if err != nil {
		return "", m, err
	}
	if m.To == "" && m.Kind == message.Comment {
		m.To, err = commentRecipient(s, request.Target)
		return request.Target, m, err
	}
	if m.To == "" && m.Kind == message.Report {
		m.To = s.Coordinator()
	} else if m.To == "" {
		return "", m, mission.Refuse("name an agent or a person with --to", "a message needs a recipient")
	}
	if _, known := s.Member(m.To); !known && m.Kind == message.Order && partner.Find(s.Partners, m.To) != nil {
		return request.Target, m, nil
	}
	m.To, err = s.Recipient(m.To, sender)
	return request.Target, m, err
}

// resending repeats a question. The repeat gets a run of its own, and an answer to either settles both.
func (request Request) resending(s *state.View, sender string) (about string, m message.Message, err error) {
	q, err := s.Message(request.Target)
	switch {
	case err != nil:
		return "", m, err
	case q.Kind != message.Question || s.CurrentNames()(q.From) != sender:
		return "", m, mission.Refuse("ask one of your own", "%s is not a question of yours", q.ID)
	case !q.Unread:
		return "", m, mission.Refuse("there is nothing to do", "%s no longer waits for an answer", q.ID)
	}
	m = message.Message{To: q.To, Kind: message.Question, Repeats: q.Original(), Body: q.Body}
	return mission.Ref{Mission: q.Mission, Subtask: q.Subtask}.String(), m, nil
}

// commentRecipient is the owner of the mission that a comment is about. Every message needs a recipient, and a subtask's
// agent would take it for an instruction.
func commentRecipient(s *state.View, about string) (string, error) {
	it, err := s.ReadableMission(string(mission.ParseRef(about).Mission))
	if err != nil {
		return "", err
	}
	return cmp.Or(it.Current.Responsible(), s.Coordinator()), nil
}

func messageKind(typed message.Kind) (message.Kind, error) {
	if typed == "" {
		return "", nil
	}
	kinds, err := state.CanonicalNames("type of message", []string{string(typed)}, message.Kinds)
	return message.Kind(strings.Join(kinds, "")), err
}

// send commits the request's message with some trailers, and what follows from it.
func (request Request) send(ctx context.Context, tx *txn.Tx, trailers []history.Trailer) (*Result, error) {
	s, by, now := tx.View, tx.Actor, tx.Store.Now()
	about, m, err := request.compose(s, by.Name)
	if err != nil {
		return nil, err
	}
	p, box, err := address(ctx, tx, mission.ParseRef(about), &m)
	if err != nil {
		return nil, err
	}
	m.From = by.Name
	m.To = cmp.Or(m.To, s.Coordinator())
	m.Body = mission.Clean(m.Body)
	m.SentAt = now.UTC().Truncate(time.Second)
	if refusal := m.Complete(); refusal != nil {
		return nil, refusal
	}
	// The milliseconds keep one sender's messages of one second in order.
	m.ID = message.Name(m.SentAt, m.From, fmt.Sprintf("%03d%05x", now.Nanosecond()/1e6, rand.IntN(1<<20)))
	change := p.AddMessage(box, &m)
	written, problems := message.Parse(m.ID, m.Mission, change.Data, s.Config.Calendar)
	if written == nil {
		return nil, mission.Refuse(problems.Errors()[0].Hint, "the message cannot be written: %s",
			problems.Errors()[0].Message)
	}
	p.Trailers = trailers
	p.Add(txn.MessageRecord(s, written), by, change)
	if p.File != nil && txn.Unblocks(s, written, p.File.Subtask(written.Subtask)) {
		if err := p.Resume(written, written.Subtask); err != nil {
			return nil, err
		}
	}
	made, err := tx.Commit(ctx, p)
	sent := s.MessageOf(written, change.Path, written.Kind != message.Comment)
	return &Result{Message: &sent, Commits: made, Warnings: p.Warnings()}, err
}

// address finds a message's folder, and starts its changeset with the mission's pending edit.
func address(ctx context.Context, tx *txn.Tx, about mission.Ref, m *message.Message) (*txn.Changeset, string, error) {
	s := tx.View
	if about.Mission == "" {
		return txn.NewChangeset(s), workspace.CommonMessagesDir, nil
	}
	it, err := s.ReadableMission(string(about.Mission))
	if err != nil {
		return nil, "", err
	}
	// People must be able to talk about a mission whose file is broken.
	p, current := txn.NewChangeset(s), it.Current
	if !it.Invalid() {
		p, err = CatchUp(ctx, tx, it)
		if err != nil {
			return nil, "", err
		}
		current = p.File.Mission
	}
	m.Mission = it.ID()
	if about.Subtask != "" {
		sub, err := state.FindSubtask(current, about.Subtask)
		if err != nil {
			return nil, "", err
		}
		m.Subtask, m.To = sub.ID, cmp.Or(m.To, sub.Assignee)
	}
	return p, workspace.MessagesDirOf(it.Path), nil
}

// Await waits for the reply to a message, until the context ends. It reads only that message's folder.
func Await(ctx context.Context, c *state.Store, question state.Message) (*state.Message, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		var boxes []*state.Mailbox
		c.WithCache(func() { boxes, err = s.ReadMailboxes(path.Dir(question.Path)) })
		if err != nil {
			return nil, err
		}
		for _, box := range boxes {
			reply := box.Threads()[question.ID].Reply
			if i := slices.IndexFunc(box.Files, func(file *workspace.MessageFile) bool {
				return file.Message == reply
			}); reply != nil {
				return new(s.MessageOf(reply, box.Files[i].Path, true)), nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick.C:
		}
	}
}

package control

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// compose writes the request's message, and says what it is about: "ID", "ID/SUB" or nothing.
func (e Errand) compose(s *Survey, sender string) (about string, m message.Message, err error) {
	switch e.Verb {
	case DoReply:
		to, err := s.Message(e.Target)
		if err != nil {
			return "", m, err
		}
		return string(to.Mission), message.Message{
			To: to.From, Kind: message.Answer, Subtask: to.Subtask, ReplyTo: to.Original(), Body: e.Text,
		}, nil
	case DoDecide:
		// It goes to whoever has the subtask, or else to the coordinator.
		_, err := s.Mission(string(mission.ParseRef(e.Target).Mission))
		return e.Target, message.Message{Kind: message.Decision, Body: e.Text}, err
	}
	m = e.Message
	m.Kind, err = messageKind(m.Kind)
	if err != nil {
		return "", m, err
	}
	if m.To == "" && m.Kind == message.Report {
		m.To = s.Coordinator()
	} else if m.To == "" {
		return "", m, mission.Refuse("name an agent or a person with --to", "a message needs a recipient")
	}
	if _, known := s.Member(m.To); !known && m.Kind == message.Order && partner.Find(s.Partners, m.To) != nil {
		return e.Target, m, nil
	}
	m.To, err = s.recipient(m.To, sender)
	return e.Target, m, err
}

func messageKind(typed message.Kind) (message.Kind, error) {
	if typed == "" {
		return "", nil
	}
	kinds, err := canonical("type of message", []string{string(typed)}, message.Kinds)
	return message.Kind(strings.Join(kinds, "")), err
}

// send commits the request's message with some trailers, and what follows from it.
func (e Errand) send(ctx context.Context, tx *Tx, trailers []history.Trailer) (*Receipt, error) {
	s, by, now := tx.View, tx.Actor, tx.Store.Now()
	about, m, err := e.compose(s, by.name)
	if err != nil {
		return nil, err
	}
	p, box, err := address(ctx, tx, mission.ParseRef(about), &m)
	if err != nil {
		return nil, err
	}
	m.From = by.name
	m.To = cmp.Or(m.To, s.Coordinator())
	m.Body = mission.Clean(m.Body)
	m.SentAt = now.UTC().Truncate(time.Second)
	if refusal := m.Complete(); refusal != nil {
		return nil, refusal
	}
	// The milliseconds keep one sender's messages of one second in order.
	m.ID = message.Name(m.SentAt, m.From, fmt.Sprintf("%03d%05x", now.Nanosecond()/1e6, rand.IntN(1<<20)))
	change := p.post(box, &m)
	written, problems := message.Parse(m.ID, m.Mission, change.Data, s.Config.Calendar)
	if written == nil {
		return nil, mission.Refuse(problems.Errors()[0].Hint, "the message cannot be written: %s",
			problems.Errors()[0].Message)
	}
	p.trailers = trailers
	p.add(messageRecord(written), by, change)
	if p.file != nil && s.unblocks(written, p.file.Subtask(written.Subtask)) {
		if err := p.resume(written, written.Subtask); err != nil {
			return nil, err
		}
	}
	made, err := tx.land(ctx, p)
	sent := s.viewMessage(written, change.Path, true)
	return &Receipt{Message: &sent, Made: made, Warnings: p.warnings()}, err
}

// unblocks reports whether a message is a person's answer to an agent whose subtask, which may be nil, waits for one.
func (s *Survey) unblocks(m *message.Message, sub *mission.Subtask) bool {
	return m.Kind == message.Answer && !s.IsAgent(m.From) && s.IsAgent(m.To) &&
		sub != nil && sub.State == mission.Blocked && sub.BlockKind != mission.OwnFailure &&
		s.IsAgent(cmp.Or(sub.StartedBy, sub.Assignee))
}

// resume unblocks a subtask in the name of whoever replied, and leaves the reply as its note.
func (p *plan) resume(reply *message.Message, sub mission.SubtaskID) error {
	s := p.view
	m, by := p.file.Mission, s.actor(reply.From)
	mc := mission.NewMachine(m, s.env(by.name))
	// The block's reason goes with the block, and the next attempt needs the question as well as the answer.
	if err := mc.UnblockTask(sub, fmt.Sprintf("%s\n%s: %s", m.Subtask(sub).Block, by.name, reply.Body)); err != nil {
		return err
	}
	mc.Follow(m)
	return p.addSteps(mc.Steps())
}

// address finds a message's folder, and starts its plan with the mission's pending edit.
func address(ctx context.Context, tx *Tx, about mission.Ref, m *message.Message) (*plan, string, error) {
	s := tx.View
	if about.Mission == "" {
		return newPlan(s), workspace.CommonMessagesDir, nil
	}
	it, err := s.readable(string(about.Mission))
	if err != nil {
		return nil, "", err
	}
	// People must be able to talk about a mission whose file is broken.
	p, current := newPlan(s), it.Current
	if !it.Invalid() {
		p, err = catchUp(ctx, tx, it)
		if err != nil {
			return nil, "", err
		}
		current = p.file.Mission
	}
	m.Mission = it.ID()
	if about.Subtask != "" {
		sub, err := findSubtask(current, about.Subtask)
		if err != nil {
			return nil, "", err
		}
		m.Subtask, m.To = sub.ID, cmp.Or(m.To, sub.Assignee)
	}
	return p, workspace.MessagesDirOf(it.Path), nil
}

func messageRecord(m *message.Message) history.Record {
	record := history.Record{
		Mission: m.Mission, Topic: workspace.MessagesDirName,
		Transition: mission.Transition{Subtask: m.Subtask, Event: mission.Message},
		Summary:    fmt.Sprintf("%s from %s to %s", m.Kind, m.From, m.To), Body: cmp.Or(m.Body, m.Gist()),
	}
	switch {
	case m.Kind == message.Decision:
		record.Event, record.Summary = mission.Decide, "decide: "+document.Shorten(m.Body, 60)
	case m.Repeats != "":
		record.Summary += ", again"
	case m.Escalates != "":
		record.Event, record.Summary, record.Body = mission.Escalate, "escalate an unanswered question", m.Block+"\n\n"+m.Body
	}
	return record
}

// Await waits for the reply to a message, until the context ends. It reads only that message's folder.
func (c *Control) Await(ctx context.Context, question Message) (*Message, error) {
	s, err := c.Survey(ctx)
	if err != nil {
		return nil, err
	}
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		var boxes []*mailbox
		c.WithCache(func() { boxes, err = s.readBoxes(path.Dir(question.Path)) })
		if err != nil {
			return nil, err
		}
		for _, box := range boxes {
			reply := box.Threads()[question.ID].Reply
			if i := slices.IndexFunc(box.letters, func(l *workspace.MessageFile) bool {
				return l.Message == reply
			}); reply != nil {
				return new(s.viewMessage(reply, box.letters[i].Path, true)), nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick.C:
		}
	}
}

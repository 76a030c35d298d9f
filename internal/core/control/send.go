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

// A Sent is a message with the commits that sending it made.
type Sent struct {
	Message
	Made []Made `json:"-"`
}

// A composer writes a message under the write lock. About is "ID", "ID/SUB" or empty.
type composer func(*Survey, actor) (about string, m message.Message, err error)

// Send commits a message from an actor. About is "ID", "ID/SUB" or empty. A report goes to the coordinator by default.
func (c *Control) Send(ctx context.Context, as, about string, m message.Message) (*Sent, error) {
	return c.send(ctx, as, composeNew(about, m))
}

func composeNew(about string, m message.Message) composer {
	return func(s *Survey, by actor) (_ string, _ message.Message, err error) {
		m := m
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
			return about, m, nil
		}
		m.To, err = s.recipient(m.To, by.name)
		return about, m, err
	}
}

func messageKind(typed message.Kind) (message.Kind, error) {
	if typed == "" {
		return "", nil
	}
	kinds, err := canonical("type of message", []string{string(typed)}, message.Kinds)
	return message.Kind(strings.Join(kinds, "")), err
}

// Reply answers a message, in the same folder.
func (c *Control) Reply(ctx context.Context, as, id, text string) (*Sent, error) {
	return c.send(ctx, as, composeReply(id, text))
}

func composeReply(id, text string) composer {
	return func(s *Survey, _ actor) (string, message.Message, error) {
		to, err := s.Message(id)
		if err != nil {
			return "", message.Message{}, err
		}
		return string(to.Mission), message.Message{
			To: to.From, Kind: message.Answer, Subtask: to.Subtask, ReplyTo: to.Original(), Body: text,
		}, nil
	}
}

// Decide records a decision on "ID" or "ID/SUB". It is addressed to whoever has the subtask, or else to the coordinator.
func (c *Control) Decide(ctx context.Context, as, target, text string) (*Sent, error) {
	return c.send(ctx, as, func(s *Survey, _ actor) (string, message.Message, error) {
		_, err := s.Mission(string(mission.ParseRef(target).Mission))
		return target, message.Message{Kind: message.Decision, Body: text}, err
	})
}

func (c *Control) send(ctx context.Context, as string, compose composer) (sent *Sent, err error) {
	err = c.writeAs(ctx, as, func(s *Survey, by actor) (err error) {
		sent, err = c.deliver(ctx, s, by, compose)
		return err
	})
	return sent, err
}

// deliver commits a message with some trailers, and what follows from it.
func (c *Control) deliver(
	ctx context.Context, s *Survey, by actor, compose composer, trailers ...history.Trailer,
) (*Sent, error) {
	about, m, err := compose(s, by)
	if err != nil {
		return nil, err
	}
	p, box, err := c.address(ctx, s, mission.ParseRef(about), &m)
	if err != nil {
		return nil, err
	}
	m.From, m.To, m.Body, m.SentAt = by.name, cmp.Or(m.To, s.Coordinator()), mission.Clean(m.Body),
		c.Now().UTC().Truncate(time.Second)
	if refusal := m.Complete(); refusal != nil {
		return nil, refusal
	}
	// The milliseconds keep one sender's messages of one second in order.
	m.ID = message.Name(m.SentAt, m.From, fmt.Sprintf("%03d%05x", c.Now().Nanosecond()/1e6, rand.IntN(1<<20)))
	change := c.post(p, box, &m)
	written, problems := message.Parse(m.ID, m.Mission, change.Data, s.Config.Calendar)
	if written == nil {
		return nil, mission.Refuse(problems.Errors()[0].Hint, "the message cannot be written: %s",
			problems.Errors()[0].Message)
	}
	p.trailers = trailers
	p.add(messageRecord(written), by, change)
	if p.file != nil && s.unblocks(written, p.file.Subtask(written.Subtask)) {
		if err := c.resume(s, p, written, written.Subtask); err != nil {
			return nil, err
		}
	}
	made, err := c.land(ctx, s.Head, p)
	return &Sent{s.viewMessage(written, change.Path, true), made}, err
}

// unblocks reports whether a message is a person's answer to an agent whose subtask, which may be nil, waits for one.
func (s *Survey) unblocks(m *message.Message, sub *mission.Subtask) bool {
	return m.Kind == message.Answer && !s.IsAgent(m.From) && s.IsAgent(m.To) &&
		sub != nil && sub.State == mission.Blocked && sub.BlockKind != mission.OwnFailure &&
		s.IsAgent(cmp.Or(sub.StartedBy, sub.Assignee))
}

// resume unblocks a subtask in the name of whoever replied, and leaves the reply as its note.
func (c *Control) resume(s *Survey, p *plan, reply *message.Message, sub mission.SubtaskID) error {
	m, by := p.file.Mission, c.actor(&s.Rules, reply.From)
	mc := mission.NewMachine(m, c.env(s, by.name))
	// The block's reason goes with the block, and the next attempt needs the question as well as the answer.
	if err := mc.UnblockTask(sub, fmt.Sprintf("%s\n%s: %s", m.Subtask(sub).Block, by.name, reply.Body)); err != nil {
		return err
	}
	mc.Follow(m)
	return c.addSteps(s, p, mc.Steps())
}

// address finds a message's folder, and starts its plan with the mission's pending edit.
func (c *Control) address(
	ctx context.Context, s *Survey, about mission.Ref, m *message.Message,
) (*plan, string, error) {
	if about.Mission == "" {
		return &plan{seen: map[string][]byte{}}, workspace.CommonBox, nil
	}
	it, err := s.readable(string(about.Mission))
	if err != nil {
		return nil, "", err
	}
	// People must be able to talk about a mission whose file is broken.
	p, current := &plan{seen: map[string][]byte{}}, it.Current
	if !it.Invalid() {
		p, err = c.catchUp(ctx, s, it)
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
	return p, workspace.BoxOf(it.Path), nil
}

func messageRecord(m *message.Message) history.Record {
	record := history.Record{
		Mission: m.Mission, Topic: workspace.BoxName,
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
		c.mu.Lock()
		boxes, err := s.readBoxes(path.Dir(question.Path))
		c.mu.Unlock()
		if err != nil {
			return nil, err
		}
		for _, box := range boxes {
			reply := box.Threads()[question.ID].Reply
			if i := slices.IndexFunc(box.letters, func(l *workspace.Letter) bool { return l.Message == reply }); reply != nil {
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

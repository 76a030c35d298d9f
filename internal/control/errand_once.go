package control

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"control-mision/internal/gitrepo"
	"control-mision/internal/history"
	"control-mision/internal/message"
	"control-mision/internal/mission"
	"control-mision/internal/workspace"
)

// A KeyReusedError refuses an errand whose key another has used.
type KeyReusedError struct{ *mission.Refusal }

func (e KeyReusedError) Unwrap() error { return e.Refusal }

// errClaims sends an errand the way of a claim, which reaches the remote first and carries no source.
// The rules refuse a second start in any case.
var errClaims = errors.New("the errand claims a subtask")

// source is the key and a digest of what was asked, so that a repeat can be told from a reuse.
func (e Errand) source() string {
	data, _ := json.Marshal(e) // it is plain data
	return fmt.Sprintf("%s/%.6x", e.Key, sha256.Sum256(data))
}

// doOnce looks for the key in the history and acts, both under the write lock.
func (c *Control) doOnce(ctx context.Context, e Errand) (receipt *Receipt, err error) {
	err = c.write(ctx, func() error {
		s, err := c.writable(ctx)
		if err != nil {
			return err
		}
		if err := c.updateSources(ctx); err != nil {
			return err
		}
		if _, acted := c.sources.Acted[e.source()]; acted {
			receipt, err = s.recall(ctx, e)
			return err
		}
		for source := range c.sources.Acted {
			if path.Dir(source) == e.Key {
				return KeyReusedError{mission.Refuse("give each request a key of its own", "the key was used for another request")}
			}
		}
		o := order{by: c.actor(&s.Rules, e.As), source: e.source()}
		if e.Verb == DoSend || e.Verb == DoReply {
			receipt, err = receiptOfSent(c.sendOnce(ctx, s, e, o))
		} else {
			receipt, err = receiptOf(c.commandOnce(ctx, s, e, o))
		}
		return err
	})
	return receipt, err
}

func (c *Control) commandOnce(ctx context.Context, s *Survey, e Errand, o order) (*Outcome, error) {
	switch {
	case e.Verb == DoCreate:
		m, err := e.Draft.mission(c.freeID(s, e.Draft.Name), s)
		if err != nil {
			return nil, err
		}
		o.act = s.strictly(nil, func(mc *mission.Machine) (mission.SubtaskID, error) {
			if err := mc.Create(); err != nil || !e.Draft.Approve {
				return "", err
			}
			return "", mc.Approve()
		})
		return c.perform(ctx, s, newPlan(missionPath(m.ID), nil), m, o)
	case e.Verb == DoNext && s.Config.Remote != "":
		return nil, mission.Refuse("ask for it with no key, or start a subtask by its name", "with a remote, taking the next subtask cannot carry a key")
	case e.Verb == DoNext:
		ready := s.Ready(o.by.name)
		if len(ready) == 0 {
			return nil, nil
		}
		e.Verb, e.Target = DoStart, ready[0].Ref().String()
	}
	it, act, err := e.choose(s)
	if err != nil {
		return nil, err
	}
	if it.Invalid() {
		return nil, &InvalidError{fmt.Sprintf("%s is frozen until its file is mended", it.ID()), it.Findings.Errors()}
	}
	p, err := c.catchUp(ctx, s, it)
	if err != nil {
		return nil, err
	}
	o.act = s.strictly(p.file.Mission, act)
	return c.perform(ctx, s, p, p.file.Mission, o)
}

// strictly holds an order with a source to the rules of a command, and not to the looser ones of a fact.
func (s *Survey) strictly(prev *mission.Mission, act Action) Action {
	return func(mc *mission.Machine) (mission.SubtaskID, error) {
		sub, err := act(mc)
		if err != nil {
			return "", err
		}
		for _, step := range mc.Steps() {
			if step.Event == mission.Start && s.Config.Remote != "" {
				return "", errClaims
			}
		}
		s.Board.Put(mc.Mission().ID, mc.Mission())
		if refusal := mission.Forbidden(mission.Check(prev, mc.Mission(), &s.Rules, s.Board)); refusal != nil {
			return "", refusal
		}
		return sub, nil
	}
}

func (c *Control) sendOnce(ctx context.Context, s *Survey, e Errand, o order) (_ *Sent, err error) {
	about, m := e.Target, e.Message
	if e.Verb == DoReply {
		to, err := s.Message(e.Target)
		if err != nil {
			return nil, err
		}
		about, m = string(to.Mission), message.Message{To: to.From, Kind: message.Answer, Subtask: to.Subtask, ReplyTo: to.Original(), Body: e.Text}
	} else if m.Kind, err = messageKind(m.Kind); err != nil {
		return nil, err
	} else if m.To == "" && m.Kind == message.Report {
		m.To = s.Coordinator()
	} else if m.To, err = s.recipient(m.To, o.by.name); err != nil {
		return nil, err
	}
	p, box, err := c.address(ctx, s, mission.ParseRef(about), &m)
	if err != nil {
		return nil, err
	}
	m.From, m.Body, m.SentAt = o.by.name, mission.Clean(m.Body), c.Now().UTC().Truncate(time.Second)
	if refusal := m.Complete(); refusal != nil {
		return nil, refusal
	}
	m.ID = message.Name(m.SentAt, m.From, fmt.Sprintf("%03d%.3x", c.Now().Nanosecond()/1e6, sha256.Sum256([]byte(o.source))))
	change := c.post(p, box, &m)
	written, problems := message.Parse(m.ID, m.Mission, change.Data, s.Config.Calendar)
	if written == nil {
		return nil, &InvalidError{"the message cannot be written", problems.Errors()}
	}
	p.add(messageRecord(written), o.by, change)
	p.annotate(len(p.commits)-1, history.Trailer{Key: history.Source, Value: o.source})
	made, err := c.land(ctx, s.Head, p)
	return &Sent{s.viewMessage(written, change.Path, true), made}, err
}

// recall answers a repeated errand with what it acted on, as that is now.
func (s *Survey) recall(ctx context.Context, e Errand) (*Receipt, error) {
	receipt := &Receipt{Repeated: true}
	for rev, err := range s.ws.Grep(ctx, s.Head.Commit, "^Source: "+regexp.QuoteMeta(e.source())+"$") {
		if err != nil {
			return nil, err
		}
		t := history.ParseTrailers(rev.Message)
		step := mission.Transition{Subtask: mission.SubtaskID(t[history.Subtask]), Event: mission.Event(t[history.Event]), From: mission.State(t[history.From]), To: mission.State(t[history.To])}
		receipt.Made = []Made{{rev.ID, history.Record{Mission: mission.ID(t[history.Mission]), Transition: step, Actor: t[history.Actor]}}}
		if e.Verb == DoSend || e.Verb == DoReply {
			receipt.Message, err = s.sentBy(rev)
			return receipt, err
		}
		it, err := s.readable(t[history.Mission])
		if err != nil {
			return nil, err
		}
		receipt.Mission = s.viewItem(it)
		if sub := receipt.Mission.Subtask(step.Subtask); sub != nil {
			receipt.Task = newTask(receipt.Mission.Mission, sub)
		}
		break
	}
	return receipt, nil
}

func (s *Survey) sentBy(rev gitrepo.Revision) (*Message, error) {
	changes, err := s.ws.Diff(cmp.Or(rev.Parents...), rev.ID, path.Dir(workspace.MissionsDir))
	for _, change := range changes {
		if _, ok := workspace.MessageOwner(change.Path); ok {
			return s.Message(strings.TrimSuffix(path.Base(change.Path), ".md"))
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("commit %s holds no message", rev.ID.Short()))
}

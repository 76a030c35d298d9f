package control

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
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

// requestTrailer holds an errand's key. It is not a Source: an errand is held to the rules of a command, and not to the looser ones of a fact.
const requestTrailer history.Key = "Request"

// stamp is the key and a digest of what was asked, so that a repeat can be told from a reuse.
func (e Errand) stamp() history.Trailer {
	data, _ := json.Marshal(e) // it is plain data
	return history.Trailer{Key: requestTrailer, Value: fmt.Sprintf("%s/%.6x", e.Key, sha256.Sum256(data))}
}

// doOnce looks for the key in the history and acts, both under the write lock.
func (c *Control) doOnce(ctx context.Context, e Errand) (receipt *Receipt, err error) {
	err = c.write(ctx, func() error {
		s, err := c.writable(ctx)
		if err != nil {
			return err
		}
		for rev, err := range c.ws.Grep(ctx, s.Head.Commit, fmt.Sprintf("^%s: %s/", requestTrailer, regexp.QuoteMeta(e.Key))) {
			if err == nil {
				receipt, err = s.recall(e, rev)
			}
			return err
		}
		o := order{by: c.actor(&s.Rules, e.As), trailers: []history.Trailer{e.stamp()}}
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
	if e.Verb == DoCreate {
		m, err := e.Draft.mission(c.freeID(s, e.Draft.Name), s)
		if err != nil {
			return nil, err
		}
		o.act = e.Draft.create
		return c.perform(ctx, s, newPlan(missionPath(m.ID), nil), m, o)
	}
	if e.Verb == DoNext {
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
	if o.act = act; it.Invalid() {
		return nil, &InvalidError{fmt.Sprintf("%s is frozen until its file is mended", it.ID()), it.Findings.Errors()}
	}
	p, err := c.catchUp(ctx, s, it)
	if err != nil {
		return nil, err
	}
	return c.perform(ctx, s, p, p.file.Mission, o)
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
	m.ID = message.Name(m.SentAt, m.From, fmt.Sprintf("%03d%.3x", c.Now().Nanosecond()/1e6, sha256.Sum256([]byte(e.Key))))
	change := c.post(p, box, &m)
	written, problems := message.Parse(m.ID, m.Mission, change.Data, s.Config.Calendar)
	if written == nil {
		return nil, &InvalidError{"the message cannot be written", problems.Errors()}
	}
	p.add(messageRecord(written), o.by, change)
	p.annotate(len(p.commits)-1, o.trailers...)
	made, err := c.land(ctx, s.Head, p)
	return &Sent{s.viewMessage(written, change.Path, true), made}, err
}

// recall answers a repeated errand with what it acted on, as that is now.
func (s *Survey) recall(e Errand, rev gitrepo.Revision) (_ *Receipt, err error) {
	// A squash has the trailers of its commits in the middle of its message.
	if !strings.Contains(rev.Message, e.stamp().Value) {
		return nil, mission.Refuse("give each request a key of its own", "the key was used for another request")
	}
	t := history.ParseTrailers(rev.Message)
	step := mission.Transition{Subtask: mission.SubtaskID(t[history.Subtask]), Event: mission.Event(t[history.Event])}
	receipt := &Receipt{Repeated: true}
	receipt.Made = []Made{{rev.ID, history.Record{Mission: mission.ID(t[history.Mission]), Transition: step, Actor: t[history.Actor]}}}
	if e.Verb == DoSend || e.Verb == DoReply {
		receipt.Message, err = s.sentBy(rev)
		return receipt, err
	}
	it := s.byID[receipt.Made[0].Mission]
	if it == nil || it.Current == nil {
		return nil, mission.Refuse("see it with git show", "the request acted in commit %s, on a mission that is no longer there", rev.ID.Short())
	}
	receipt.Mission = s.viewItem(it)
	if sub := receipt.Mission.Subtask(step.Subtask); sub != nil {
		receipt.Task = newTask(receipt.Mission.Mission, sub)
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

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

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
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
	err = c.writeAs(ctx, e.As, func(s *Survey, by actor) (err error) {
		for rev, err := range c.ws.Grep(ctx, s.Head.Commit,
			fmt.Sprintf("^%s: %s/", requestTrailer, regexp.QuoteMeta(e.Key))) {
			if err == nil {
				receipt, err = s.recall(e, rev)
			}
			return err
		}
		if compose := e.composer(); compose != nil {
			receipt, err = receiptOfSent(c.deliver(ctx, s, by, compose, e.stamp()))
		} else {
			receipt, err = receiptOf(c.commandOnce(ctx, s, e, order{by: by, trailers: []history.Trailer{e.stamp()}}))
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
	o.act = act
	if it.Invalid() {
		return nil, &InvalidError{fmt.Sprintf("%s is frozen until its file is mended", it.ID()), it.Findings.Errors()}
	}
	p, err := c.catchUp(ctx, s, it)
	if err != nil {
		return nil, err
	}
	return c.perform(ctx, s, p, p.file.Mission, o)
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
	receipt.Made = []Made{{rev.ID, rev.Time,
		history.Record{Mission: mission.ID(t[history.Mission]), Transition: step, Actor: t[history.Actor]}}}
	if e.composer() != nil {
		receipt.Message, err = s.sentBy(rev)
		return receipt, err
	}
	it := s.byID[receipt.Made[0].Mission]
	if it == nil || it.Current == nil {
		return nil, mission.Refuse("see it with git show",
			"the request acted in commit %s, on a mission that is no longer there", rev.ID.Short())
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

package control

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A plan is the commits for one mission or one file of the catalog. They land together.
type plan struct {
	view *Survey
	// path is the file that it is about.
	path    string
	commits []gitrepo.Commit
	records []history.Record
	seen    map[string][]byte
	// file is the mission's file after the last commit.
	file *mission.File
	// restores is set when a stale save changed nothing: the file is put back, with no commit.
	restores bool
	// trailers are for the next commit that is added.
	trailers []history.Trailer
	// notice tells the person that their save was merged, or what it removed.
	notice string
	// derived is set while the steps follow from a commit, and at is the time of their cause, once it is known.
	derived bool
	at      time.Time
	// typist is who made the edit or the commit that the steps follow from.
	typist string
	blocks []reported
}

// newPlan starts a changeset that is about no one file.
func newPlan(s *Survey) *plan { return &plan{view: s, seen: map[string][]byte{}} }

// planFor starts the changeset of a file. Seen is what the file must still hold at the commit; nil is no file.
func planFor(s *Survey, file string, seen []byte) *plan {
	return &plan{view: s, path: file, seen: map[string][]byte{file: seen}}
}

func (p *plan) add(record history.Record, by actor, changes ...gitrepo.Change) {
	record.Actor, record.More, p.trailers = by.name, append(record.More, p.trailers...), nil
	p.records = append(p.records, record)
	p.commits = append(p.commits, gitrepo.Commit{Author: by.author, Message: record.Message(), Changes: changes})
}

// notices lists what the people whose saves some plans commit are to be told.
func notices(plans []*plan) (list []string) {
	for _, p := range plans {
		if p.notice != "" {
			list = append(list, p.path+": "+p.notice)
		}
	}
	return list
}

// warnings has the plan's notice, if any, in the form in which a command tells of it.
func (p *plan) warnings() document.Diagnostics {
	if p.notice == "" {
		return nil
	}
	warning := document.Top.Error(codeStale, p.notice, "")
	warning.Severity = document.Warning
	return document.Diagnostics{warning}.In(p.path)
}

// attach adds a file to the last commit.
func (p *plan) attach(change gitrepo.Change) {
	last := &p.commits[len(p.commits)-1]
	last.Changes = append(last.Changes, change)
}

// A Made is a commit that was made.
type Made struct {
	Commit gitrepo.ID
	Time   time.Time
	history.Record
}

// Entry is the commit as the log shows it.
func (m Made) Entry() history.Entry {
	return history.Entry{
		Commit: m.Commit, Time: m.Time.UTC().Truncate(time.Second), Mission: m.Mission, Subtask: m.Subtask,
		Event: m.Event, From: m.From, To: m.To, Actor: m.Actor, Subject: m.Subject(), Body: m.Body,
	}
}

// addSteps writes each step into the file, as a commit, with the messages that it causes.
func (p *plan) addSteps(steps []mission.Step) (err error) {
	s := p.view
	for _, step := range steps {
		var before *mission.Mission
		if p.file == nil {
			p.file, err = mission.NewFile(step.After, s.Config)
		} else {
			before = p.file.Mission
			p.file, err = p.file.With(step.After)
		}
		if err != nil {
			return err
		}
		record := history.Record{
			Mission: step.After.ID, Transition: step.Transition, Summary: step.Summary, Body: step.Reason,
		}
		p.add(record, s.actor(step.Actor), gitrepo.Change{Path: p.path, Data: p.file.Data})
		if err := p.enclose(before, p.file.Mission, step); err != nil {
			return err
		}
	}
	p.escalate()
	// Any further steps are a command's, given here and now.
	p.derived, p.at, p.typist = false, time.Time{}, ""
	return nil
}

// open starts the plan of a mission, with its pending edit as the first commit.
func openPlan(s *Survey, it *Item) (*plan, error) {
	saved, err := s.load(it)
	if err != nil {
		return nil, err
	}
	p := planFor(s, it.Path, saved.Data)
	p.file = saved
	if !it.Dirty() {
		p.derived = true
		return p, nil
	}
	record := describeEdit(it.previous(), it.Current)
	changes := []gitrepo.Change{{Path: it.Path, Data: saved.Data}}
	if explanation := s.explainSave(it); explanation != "" {
		p.notice = document.OneLine(explanation)
		record.Body = strings.TrimSpace(record.Body + "\n\n" + explanation)
	}
	if it.stale != nil {
		p.file, changes[0].Data = it.stale.merged, it.stale.merged.Data
		if blob, err := s.ws.Hash(it.Path, p.file.Data, it.Committed); err != nil || blob == it.Committed ||
			bytes.Equal(p.file.Data, it.prev.Data) {
			p.restores = true
			return p, err
		}
	}
	if it.origin != nil {
		moved, err := p.vacate(it.origin.Path, path.Dir(it.Path))
		if err != nil {
			return nil, err
		}
		changes = append(moved, changes...)
		if record.Event == mission.Edit {
			record.Summary = "move from " + strings.TrimPrefix(path.Dir(it.origin.Path), path.Dir(path.Dir(it.Path))+"/")
		}
		record.More = append(record.More, history.Trailer{Key: history.RenamedFrom, Value: it.origin.Path})
	}
	by := s.actor("")
	p.add(record, by, changes...)
	p.typist = by.name
	if it.stale != nil {
		if err := p.recordStale(it, saved.Data); err != nil {
			return nil, err
		}
	}
	return p, p.enclose(it.previous(), p.file.Mission, mission.Step{})
}

// describeEdit is the message of a hand edit. The trailers are of its first transition, and the body lists them all.
func describeEdit(prev, cur *mission.Mission) history.Record {
	record := history.Record{Mission: cur.ID, More: []history.Trailer{{Key: history.Via, Value: history.ViaEditor}}}
	transitions := mission.Transitions(prev, cur)
	if len(transitions) == 0 {
		record.Event, record.Summary = mission.Edit, strings.TrimSpace("edit "+strings.Join(mission.Changed(prev, cur), ", "))
		return record
	}
	record.Transition = transitions[0]
	if len(transitions) > 1 {
		record.Summary = fmt.Sprintf("and %d more", len(transitions)-1)
		for _, t := range transitions {
			record.Body += "- " + history.Record{Mission: cur.ID, Transition: t}.Subject() + "\n"
		}
		return record
	}
	status, result := cur.Status, ""
	if sub := cur.Subtask(record.Subtask); sub != nil {
		status, result = sub.Status, sub.Result
	}
	record.Body = map[mission.Event]string{
		mission.Create: cur.Name, mission.Block: status.Block, mission.Complete: result,
	}[record.Event]
	return record
}

// vacate removes a file that is gone and, with it, the committed files beside
// it that are gone too. Those that are now in another folder move there.
func (p *plan) vacate(file, to string) ([]gitrepo.Change, error) {
	s := p.view
	dir := path.Dir(file)
	tracked, err := s.ws.Diff("", s.Head.Commit, dir)
	if err != nil {
		return nil, err
	}
	p.seen[file] = nil
	changes := []gitrepo.Change{{Path: file}}
	present := func(file string) bool {
		_, err := os.Lstat(s.ws.Abs(file))
		return !os.IsNotExist(err)
	}
	for _, other := range tracked {
		// A mission inside the folder has a commit of its own.
		if other.Path == file || present(other.Path) || isManaged(other.Path) {
			continue
		}
		changes = append(changes, gitrepo.Change{Path: other.Path})
		if moved := to + strings.TrimPrefix(other.Path, dir); to != "" && present(moved) {
			changes = append(changes, gitrepo.Change{Path: moved, Entry: other.After})
		}
	}
	return changes, nil
}

// catchUpAt plans what the daemon would have done to a mission by a time: its pending edit, and all that follows.
func catchUpAt(ctx context.Context, s *Survey, it *Item, now time.Time) (*plan, error) {
	prev, err := s.earlier(ctx, it, nil)
	if err != nil {
		return nil, err
	}
	creator, err := s.creator(ctx, it)
	if err != nil {
		return nil, err
	}
	p, err := openPlan(s, it)
	if err != nil {
		return nil, err
	}
	env := s.env(creator)
	env.Now = now
	return p, p.addSteps(mission.Advance(prev, it.Current, env))
}

// annotate adds trailers to one of a plan's commits.
func (p *plan) annotate(i int, trailers ...history.Trailer) {
	p.records[i].More = append(p.records[i].More, trailers...)
	p.commits[i].Message = p.records[i].Message()
}

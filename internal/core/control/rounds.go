package control

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// The steps of a pass that look beyond one mission's file. Each sees what the steps before it committed.

// wake asks for a pass at a time.
func (p *pass) wake(t time.Time) {
	if t.After(p.now) && (p.again.IsZero() || t.Before(p.again)) {
		p.again = t
	}
}

// settled reports whether a mission's file is valid, committed and quiet.
func (p *pass) settled(it *Item) bool {
	typing, _ := p.waiting(it.Path)
	return !it.Invalid() && !it.Dirty() && !typing
}

// recurrences yields the missions of the periods that have begun.
func (p *pass) recurrences(context.Context) error {
	horizon := p.s.horizon(p.now)
	if horizon.IsZero() {
		return nil
	}
	for _, it := range p.s.Items {
		if it.Current == nil || !it.Current.IsActiveTemplate() || !p.settled(it) {
			continue
		}
		if periods, dropped := p.s.Periods(it.Current, horizon); len(periods) > 0 {
			if plan, err := p.recur(it, periods, dropped); err != nil {
				p.fail(it.Path, err)
			} else {
				p.plans = append(p.plans, plan)
			}
		}
	}
	return nil
}

// recur stamps the template in the commit that creates each mission, so one that is then deleted does not come back.
func (p *pass) recur(it *Item, periods []time.Time, dropped bool) (*plan, error) {
	all, err := openPlan(p.s, it)
	if err != nil {
		return nil, err
	}
	template, source := it.Current, all.file
	for i, period := range periods {
		stamped := template.Clone()
		stamped.RepeatedAt = period.UTC()
		all.file, err = all.file.With(stamped)
		if err != nil {
			return nil, err
		}
		stamp, m := gitrepo.Change{Path: it.Path, Data: all.file.Data}, template.Instance(period)
		if p.s.byID[m.ID] != nil { // a merge brought it
			all.add(history.Record{
				Mission: template.ID, Transition: mission.Transition{Event: mission.Edit}, Summary: "record the times",
			}, p.s.actor(p.s.Coordinator()), stamp)
			continue
		}
		one := planFor(p.s, path.Join(path.Dir(path.Dir(it.Path)), string(m.ID), workspace.MissionFile), nil)
		// Starting from the template's text keeps its comments and its unknown keys.
		var problems document.Diagnostics
		one.file, problems = workspace.ParseMission(one.path, source.Data, p.s.Config.Calendar)
		if one.file == nil {
			return nil, &InvalidError{"its missions would be invalid", problems}
		}
		env := p.s.env(p.s.Coordinator())
		env.Now, one.at = period, period
		mc := mission.NewMachine(m, env)
		err = mc.Create()
		if err == nil && template.State == mission.InProgress {
			err = mc.Approve()
		}
		if err != nil {
			return nil, err
		}
		mc.Follow(nil)
		steps := mc.Steps()
		steps[0].Reason += fmt.Sprintf("\n\nFrom %s, which repeats at %q.", template.ID, template.Repeat)
		if dropped && i == 0 {
			steps[0].Reason += fmt.Sprintf(" More than %d periods were missed, and the older ones get no mission.",
				mission.MaxCatchUp)
		}
		if err := one.addSteps(steps); err != nil {
			return nil, err
		}
		one.commits[0].Changes = append(one.commits[0].Changes, stamp)
		all.commits, all.records = append(all.commits, one.commits...), append(all.records, one.records...)
		maps.Copy(all.seen, one.seen)
		p.s.byID[m.ID] = it // the hour that is repeated when summer time ends has one mission
	}
	return all, nil
}

// letters commits the messages that were written, edited or deleted by hand.
func (p *pass) letters(context.Context) error {
	boxes, err := p.s.mailboxes()
	p.report.Diagnostics = append(p.report.Diagnostics, p.s.mailProblems()...)
	for _, box := range boxes {
		for _, l := range box.letters {
			if box.item != nil && box.item.Committed == "" || l.Problems.Failed() || !l.Dirty() && !l.Message.SentAt.IsZero() {
				continue
			}
			if plan, err := p.letter(l); err != nil {
				p.fail(l.Path, err)
			} else if plan != nil {
				p.plans = append(p.plans, plan)
			}
		}
	}
	return err
}

func (p *pass) letter(l *workspace.MessageFile) (*plan, error) {
	// Only a new message that is whole goes at once. Its author may still be typing any other.
	if l.Dirty() && (l.Committed != "" || l.Message.SentAt.IsZero()) {
		p.patience.saw(l.Path, l.Blob, l.Modified(), p.now, false)
		if typing, _ := p.waiting(l.Path); typing {
			return nil, nil
		}
	}
	data, by := p.ws.ReadFile(l.Path).Data, p.s.actor("")
	plan := planFor(p.s, l.Path, data)
	owner, _ := workspace.MessageOwner(l.Path)
	record := history.Record{
		Mission: owner, Topic: workspace.MessagesDirName, Transition: mission.Transition{Event: mission.Message},
	}
	if l.Gone() && data == nil {
		record.Summary = "delete " + path.Base(l.Path)
		plan.add(record, by, gitrepo.Change{Path: l.Path})
		return plan, nil
	}
	if blob, err := p.ws.Hash(l.Path, data, l.Blob); err != nil || blob != l.Blob {
		return nil, gitrepo.ErrMoved
	}
	record.Summary = "edit " + path.Base(l.Path)
	if l.Committed == "" {
		record = messageRecord(l.Message)
	}
	if l.Committed == "" || l.Message.SentAt.IsZero() {
		p.posted = append(p.posted, l.Path)
	}
	if l.Message.SentAt.IsZero() {
		plan.derived = !l.Dirty()
		if plan.derived {
			record.Summary, by = "record the time of "+path.Base(l.Path), p.s.actor(p.s.Coordinator())
		}
		sent, err := plan.causeTime()
		if err == nil {
			data, err = message.Dated(data, sent)
		}
		if err != nil {
			return nil, err
		}
	}
	plan.add(record, by, gitrepo.Change{Path: l.Path, Data: data})
	return plan, nil
}

// replies unblocks the subtasks that a person has answered in a file, as "msg reply" does.
func (p *pass) replies(context.Context) error {
	boxes, err := p.s.mailboxes()
	for _, box := range boxes {
		if box.item == nil || box.Mission.State != mission.Blocked || box.item.Invalid() || box.item.Dirty() {
			continue
		}
		if plan, err := p.resumeAnswered(box); err != nil {
			p.fail(box.item.Path, err)
		} else if plan != nil {
			p.plans = append(p.plans, plan)
		}
	}
	return err
}

func (p *pass) resumeAnswered(box *mailbox) (plan *plan, err error) {
	m := box.Mission
	for _, l := range slices.Backward(box.letters) {
		if l.Message == nil || l.Message.Kind != message.Answer || l.Dirty() {
			continue
		}
		sub, sent := m.Subtask(box.Topic(l.Message)), l.Message.SentAt
		// An answer to an earlier block is none to this one, and one dated in the future would answer them all.
		if !p.s.unblocks(l.Message, sub) ||
			!slices.Contains(p.posted, l.Path) && (!sent.After(sub.BlockedAt) || sent.After(p.now)) {
			continue
		}
		if plan == nil {
			plan, err = openPlan(p.s, box.item)
			if err != nil {
				return nil, err
			}
		}
		if err := plan.resume(l.Message, sub.ID); err != nil {
			return nil, err
		}
		m = plan.file.Mission
	}
	return plan, nil
}

// dispatch plans the commit of a message in the coordinator's name.
func (p *pass) dispatch(box string, m *message.Message, record history.Record) {
	plan := newPlan(p.s)
	plan.path = box
	plan.add(record, p.s.actor(p.s.Coordinator()), plan.post(box, m))
	p.plans = append(p.plans, plan)
}

// unsure reports whether the folder has the message's file, and that is invalid or about to be deleted.
func (b *mailbox) unsure(m *message.Message) bool {
	return slices.ContainsFunc(b.letters, func(l *workspace.MessageFile) bool {
		return l.Message == nil && message.SameCause(m, &message.Message{ID: message.ParseID(l.Path)})
	})
}

// questions sends again those that are overdue, and then escalates them.
func (p *pass) questions(context.Context) error {
	boxes, err := p.s.mailboxes()
	limit, horizon := p.s.Config.Timeouts.Reply, p.s.horizon(p.now)
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			due := wait.Due(limit)
			p.wake(due)
			if due.IsZero() || due.After(horizon) || box.item != nil && box.item.Committed == "" {
				continue
			}
			if m := (message.Desk{Rules: &p.s.Rules, At: p.now}).Chase(wait); !box.unsure(m) {
				p.dispatch(box.dir, m, messageRecord(m))
				if wait.Reminder == nil {
					p.wake(message.Wait{Question: m}.Due(limit))
				}
			}
		}
	}
	return err
}

// contests records the order of urgent missions that want one agent, once for each pair.
func (p *pass) contests(context.Context) error {
	p.s.Board.Now = p.now
	for _, contest := range p.s.Board.Contests(&p.s.Rules) {
		it := p.s.byID[contest.Second.ID]
		if !p.settled(it) || !p.settled(p.s.byID[contest.First.ID]) {
			continue
		}
		boxes, err := p.s.readBoxes(workspace.MessagesDirOf(it.Path))
		if err != nil {
			return err
		}
		ruling := message.Desk{Rules: &p.s.Rules}.Ruling(contest)
		if boxes[0].unsure(ruling) || slices.ContainsFunc(boxes[0].Messages, func(m *message.Message) bool {
			return message.SameCause(ruling, m)
		}) {
			continue
		}
		why := contest.Why().String()
		p.dispatch(boxes[0].dir, ruling, history.Record{
			Mission: it.ID(), Transition: mission.Transition{Event: mission.Decide},
			Summary: fmt.Sprintf("%s goes first for %s", contest.First.ID, contest.Agent),
			Body: fmt.Sprintf("%s and %s both need %s. %[1]s goes first, as %[4]s.",
				contest.First.ID, it.ID(), contest.Agent, why),
		})
	}
	return nil
}

// timers asks for a pass when the next claim, backoff or period falls due.
func (p *pass) timers(context.Context) error {
	for _, it := range p.s.Items {
		if it.Current != nil && !it.Invalid() {
			p.wake(p.s.NextTimer(it.Current, p.now))
		}
	}
	return nil
}

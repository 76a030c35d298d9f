package reconcile

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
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

// quiet reports whether a mission's file is valid, committed and quiet.
func (p *pass) quiet(it *state.Item) bool {
	typing, _ := p.waiting(it.Path)
	return !it.Invalid() && !it.Dirty() && !typing
}

// recurrences yields the missions of the periods that have begun.
func (p *pass) recurrences(context.Context) error {
	horizon := p.s.TimerHorizon(p.now)
	if horizon.IsZero() {
		return nil
	}
	for _, it := range p.s.Items {
		if it.Current == nil || !it.Current.IsActiveTemplate() || !p.quiet(it) {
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
func (p *pass) recur(it *state.Item, periods []time.Time, dropped bool) (*txn.Changeset, error) {
	all, err := txn.OpenChangeset(p.s, it)
	if err != nil {
		return nil, err
	}
	template, source := it.Current, all.File
	for i, period := range periods {
		stamped := template.Clone()
		stamped.RepeatedAt = period.UTC()
		all.File, err = all.File.With(stamped)
		if err != nil {
			return nil, err
		}
		stamp, m := gitrepo.Change{Path: it.Path, Data: all.File.Data}, template.Instance(period)
		if p.s.ByID[m.ID] != nil { // a merge brought it
			all.Add(history.Record{
				Mission: template.ID, Transition: mission.Transition{Event: mission.Edit}, Summary: "record the times",
			}, p.s.ActorNamed(p.s.Coordinator()), stamp)
			continue
		}
		one := txn.ChangesetFor(p.s, path.Join(path.Dir(path.Dir(it.Path)), string(m.ID), workspace.MissionFile), nil)
		// Starting from the template's text keeps its comments and its unknown keys.
		var problems document.Diagnostics
		one.File, problems = workspace.ParseMission(one.Path, source.Data, p.s.Config.Calendar)
		if one.File == nil {
			return nil, &fault.Invalid{Message: "its missions would be invalid", Diagnostics: problems}
		}
		env := p.s.MachineEnv(p.s.Coordinator())
		env.Now, one.At = period, period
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
		if err := one.AddSteps(steps); err != nil {
			return nil, err
		}
		one.Commits[0].Changes = append(one.Commits[0].Changes, stamp)
		all.Commits, all.Records = append(all.Commits, one.Commits...), append(all.Records, one.Records...)
		maps.Copy(all.Seen, one.Seen)
		p.s.ByID[m.ID] = it // the hour that is repeated when summer time ends has one mission
	}
	return all, nil
}

// messages commits the messages that were written, edited or deleted by hand.
func (p *pass) messages(context.Context) error {
	boxes, err := p.s.Mailboxes()
	p.report.Diagnostics = append(p.report.Diagnostics, p.s.MailProblems()...)
	for _, box := range boxes {
		for _, l := range box.Files {
			if box.Item != nil && box.Item.Committed == "" || l.Problems.Failed() || !l.Dirty() && !l.Message.SentAt.IsZero() {
				continue
			}
			if plan, err := p.message(l); err != nil {
				p.fail(l.Path, err)
			} else if plan != nil {
				p.plans = append(p.plans, plan)
			}
		}
	}
	return err
}

func (p *pass) message(l *workspace.MessageFile) (*txn.Changeset, error) {
	// Only a new message that is whole goes at once. Its author may still be typing any other.
	if l.Dirty() && (l.Committed != "" || l.Message.SentAt.IsZero()) {
		p.patience.saw(l.Path, l.Blob, l.Modified(), p.now, false)
		if typing, _ := p.waiting(l.Path); typing {
			return nil, nil
		}
	}
	data, by := p.ws.ReadFile(l.Path).Data, p.s.ActorNamed("")
	plan := txn.ChangesetFor(p.s, l.Path, data)
	owner, _ := workspace.MessageOwner(l.Path)
	record := history.Record{
		Mission: owner, Topic: workspace.MessagesDirName, Transition: mission.Transition{Event: mission.Message},
	}
	if l.Gone() && data == nil {
		record.Summary = "delete " + path.Base(l.Path)
		plan.Add(record, by, gitrepo.Change{Path: l.Path})
		return plan, nil
	}
	if blob, err := p.ws.Hash(l.Path, data, l.Blob); err != nil || blob != l.Blob {
		return nil, gitrepo.ErrMoved
	}
	record.Summary = "edit " + path.Base(l.Path)
	if l.Committed == "" {
		record = txn.MessageRecord(l.Message)
	}
	if l.Committed == "" || l.Message.SentAt.IsZero() {
		p.posted = append(p.posted, l.Path)
	}
	if l.Message.SentAt.IsZero() {
		plan.Derived = !l.Dirty()
		if plan.Derived {
			record.Summary, by = "record the time of "+path.Base(l.Path), p.s.ActorNamed(p.s.Coordinator())
		}
		sent, err := plan.CauseTime()
		if err == nil {
			data, err = message.Dated(data, sent)
		}
		if err != nil {
			return nil, err
		}
	}
	plan.Add(record, by, gitrepo.Change{Path: l.Path, Data: data})
	return plan, nil
}

// replies unblocks the subtasks that a person has answered in a file, as "msg reply" does.
func (p *pass) replies(context.Context) error {
	boxes, err := p.s.Mailboxes()
	for _, box := range boxes {
		if box.Item == nil || box.Mission.State != mission.Blocked || box.Item.Invalid() || box.Item.Dirty() {
			continue
		}
		if plan, err := p.resumeAnswered(box); err != nil {
			p.fail(box.Item.Path, err)
		} else if plan != nil {
			p.plans = append(p.plans, plan)
		}
	}
	return err
}

func (p *pass) resumeAnswered(box *state.Mailbox) (plan *txn.Changeset, err error) {
	m := box.Mission
	for _, l := range slices.Backward(box.Files) {
		if l.Message == nil || l.Message.Kind != message.Answer || l.Dirty() {
			continue
		}
		sub, sent := m.Subtask(box.Topic(l.Message)), l.Message.SentAt
		// An answer to an earlier block is none to this one, and one dated in the future would answer them all.
		if !txn.Unblocks(p.s, l.Message, sub) ||
			!slices.Contains(p.posted, l.Path) && (!sent.After(sub.BlockedAt) || sent.After(p.now)) {
			continue
		}
		if plan == nil {
			plan, err = txn.OpenChangeset(p.s, box.Item)
			if err != nil {
				return nil, err
			}
		}
		if err := plan.Resume(l.Message, sub.ID); err != nil {
			return nil, err
		}
		m = plan.File.Mission
	}
	return plan, nil
}

// dispatch plans the commit of a message in the coordinator's name.
func (p *pass) dispatch(box string, m *message.Message, record history.Record) {
	plan := txn.NewChangeset(p.s)
	plan.Path = box
	plan.Add(record, p.s.ActorNamed(p.s.Coordinator()), plan.AddMessage(box, m))
	p.plans = append(p.plans, plan)
}

// unsure reports whether the folder has the message's file, and that is invalid or about to be deleted.
func unsure(b *state.Mailbox, m *message.Message) bool {
	return slices.ContainsFunc(b.Files, func(l *workspace.MessageFile) bool {
		return l.Message == nil && message.SameCause(m, &message.Message{ID: message.ParseID(l.Path)})
	})
}

// questions sends again those that are overdue, and then escalates them.
func (p *pass) questions(context.Context) error {
	boxes, err := p.s.Mailboxes()
	limit, horizon := p.s.Config.Timeouts.Reply, p.s.TimerHorizon(p.now)
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			due := wait.Due(limit)
			p.wake(due)
			if due.IsZero() || due.After(horizon) || box.Item != nil && box.Item.Committed == "" {
				continue
			}
			if m := (message.Desk{Rules: &p.s.Rules, At: p.now}).Chase(wait); !unsure(box, m) {
				p.dispatch(box.Dir, m, txn.MessageRecord(m))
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
		it := p.s.ByID[contest.Second.ID]
		if !p.quiet(it) || !p.quiet(p.s.ByID[contest.First.ID]) {
			continue
		}
		boxes, err := p.s.ReadBoxes(workspace.MessagesDirOf(it.Path))
		if err != nil {
			return err
		}
		ruling := message.Desk{Rules: &p.s.Rules}.Ruling(contest)
		if unsure(boxes[0], ruling) || slices.ContainsFunc(boxes[0].Messages, func(m *message.Message) bool {
			return message.SameCause(ruling, m)
		}) {
			continue
		}
		why := contest.Why().String()
		p.dispatch(boxes[0].Dir, ruling, history.Record{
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

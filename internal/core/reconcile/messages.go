package reconcile

import (
	"context"
	"fmt"
	"path"
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/contest"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// messages commits the messages that were written, edited or deleted by hand.
func (p *pass) messages(context.Context) error {
	boxes, err := p.view.Mailboxes()
	p.report.Diagnostics = append(p.report.Diagnostics, p.view.MailProblems()...)
	for _, box := range boxes {
		for _, file := range box.Files {
			if box.Item != nil && box.Item.Committed == "" || file.Problems.Failed() ||
				!file.Dirty() && !file.Message.SentAt.IsZero() {
				continue
			}
			if changeset, err := p.message(file); err != nil {
				p.fail(file.Path, err)
			} else if changeset != nil {
				p.changesets = append(p.changesets, changeset)
			}
		}
	}
	return err
}

func (p *pass) message(file *workspace.MessageFile) (*txn.Changeset, error) {
	// Only a new message that is whole goes at once. Its author may still be typing any other.
	if file.Dirty() && (file.Committed != "" || file.Message.SentAt.IsZero()) {
		p.debouncer.noteSave(file.Path, file.Blob, file.Modified(), p.now, false)
		if typing, _ := p.stillTyping(file.Path); typing {
			return nil, nil
		}
	}
	data, by := p.ws.ReadFile(file.Path).Data, p.view.ActorNamed("")
	changeset := txn.ChangesetFor(p.view, file.Path, data)
	owner, _ := workspace.MessageOwner(file.Path)
	record := history.Record{
		Mission: owner, Topic: p.view.Localize("topic|messages"), Transition: mission.Transition{Event: mission.Message},
	}
	if file.Gone() && data == nil {
		record.Summary = "delete " + path.Base(file.Path)
		changeset.Add(record, by, gitrepo.Change{Path: file.Path})
		return changeset, nil
	}
	if blob, err := p.ws.Hash(file.Path, data, file.Blob); err != nil || blob != file.Blob {
		return nil, gitrepo.ErrMoved
	}
	record.Summary = "edit " + path.Base(file.Path)
	if file.Committed == "" {
		record = txn.MessageRecord(p.view, file.Message)
	}
	if file.Committed == "" || file.Message.SentAt.IsZero() {
		p.newMessages = append(p.newMessages, file.Path)
	}
	if file.Message.SentAt.IsZero() {
		changeset.Derived = !file.Dirty()
		if changeset.Derived {
			record.Summary = "record the time of " + path.Base(file.Path)
			by = p.view.ActorNamed(p.view.Coordinator())
		}
		sent, err := changeset.CauseTime()
		if err == nil {
			data, err = message.Dated(data, sent, p.view.Config.Language)
		}
		if err != nil {
			return nil, err
		}
	}
	changeset.Add(record, by, gitrepo.Change{Path: file.Path, Data: data})
	return changeset, nil
}

// replies unblocks the subtasks that a person has answered in a file, as "msg reply" does.
func (p *pass) replies(context.Context) error {
	boxes, err := p.view.Mailboxes()
	for _, box := range boxes {
		if box.Item == nil || box.Mission.State != mission.Blocked || box.Item.Invalid() || box.Item.Dirty() {
			continue
		}
		if changeset, err := p.resumeAnswered(box); err != nil {
			p.fail(box.Item.Path, err)
		} else if changeset != nil {
			p.changesets = append(p.changesets, changeset)
		}
	}
	return err
}

func (p *pass) resumeAnswered(box *state.Mailbox) (changeset *txn.Changeset, err error) {
	m := box.Mission
	if m == nil || m.Count(mission.Blocked) == 0 {
		return nil, nil
	}
	topics := box.Topics()
	for _, file := range slices.Backward(box.Files) {
		if file.Message == nil || file.Message.Kind != message.Answer || file.Dirty() {
			continue
		}
		sub, sent := m.Subtask(topics[file.Message]), file.Message.SentAt
		// An answer to an earlier block is none to this one, and one dated in the future would answer them all.
		if !txn.Unblocks(p.view, file.Message, sub) ||
			!slices.Contains(p.newMessages, file.Path) && (!sent.After(sub.BlockedAt) || sent.After(p.now)) {
			continue
		}
		if changeset == nil {
			changeset, err = txn.OpenChangeset(p.view, box.Item)
			if err != nil {
				return nil, err
			}
		}
		if err := changeset.Resume(file.Message, sub.ID); err != nil {
			return nil, err
		}
		m = changeset.File.Mission
	}
	return changeset, nil
}

// sendAsCoordinator adds the commit of a message in the coordinator's name.
func (p *pass) sendAsCoordinator(box string, m *message.Message, record history.Record) {
	changeset := txn.NewChangeset(p.view)
	changeset.Path = box
	changeset.Add(record, p.view.ActorNamed(p.view.Coordinator()), changeset.AddMessage(box, m))
	p.changesets = append(p.changesets, changeset)
}

// hasUnreadableCopy reports whether the folder has the message's file, and that is invalid or about to be deleted.
func hasUnreadableCopy(b *state.Mailbox, m *message.Message) bool {
	return slices.ContainsFunc(b.Files, func(file *workspace.MessageFile) bool {
		return file.Message == nil && message.SameCause(m, &message.Message{ID: message.ParseID(file.Path)})
	})
}

// questions sends again those that are overdue, and then escalates them.
func (p *pass) questions(context.Context) error {
	boxes, err := p.view.Mailboxes()
	limit, horizon := p.view.Config.Timeouts.Reply, p.view.TimerHorizon(p.now)
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			if wait.Question.ForRun(&p.view.Rules, box.Mission, p.view.Partners) {
				continue
			}
			due := wait.Due(limit)
			p.wake(due)
			if due.IsZero() || due.After(horizon) || box.Item != nil && box.Item.Committed == "" {
				continue
			}
			if m := (message.Desk{Rules: &p.view.Rules, At: p.now}).Chase(wait); !hasUnreadableCopy(box, m) {
				p.sendAsCoordinator(box.Dir, m, txn.MessageRecord(p.view, m))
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
	p.view.Board.Now = p.now
	for _, pair := range contest.Find(p.view.Board, &p.view.Rules) {
		it := p.view.ByID[pair.Second.ID]
		if !p.quiet(it) || !p.quiet(p.view.ByID[pair.First.ID]) {
			continue
		}
		boxes, err := p.view.ReadMailboxes(workspace.MessagesDirOf(it.Path))
		if err != nil {
			return err
		}
		ruling := message.Desk{Rules: &p.view.Rules}.Ruling(pair)
		if hasUnreadableCopy(boxes[0], ruling) || slices.ContainsFunc(boxes[0].Messages, func(m *message.Message) bool {
			return message.SameCause(ruling, m)
		}) {
			continue
		}
		p.sendAsCoordinator(boxes[0].Dir, ruling, history.Record{
			Mission: it.ID(), Transition: mission.Transition{Event: mission.Decide},
			Summary: fmt.Sprintf("%s goes first for %s", pair.First.ID, pair.Agent),
			Body:    ruling.Body,
		})
	}
	return nil
}

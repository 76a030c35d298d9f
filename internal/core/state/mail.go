package state

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A Message is a message as every front end shows it.
type Message struct {
	message.Message
	// Path is empty for an order that has no file, as no pass saw its assignment arrive.
	Path   string `json:"path"`
	Unread bool   `json:"unread"`
}

// A Mailbox is a folder of messages, and the mission that it is beside, if any.
type Mailbox struct {
	message.Box
	Dir   string
	Item  *Item
	Files []*workspace.MessageFile
	// Warnings are about the names of its files.
	Warnings document.Diagnostics
}

// Mailboxes returns every folder of messages, ordered by path. A view reads them once.
func (s *View) Mailboxes() ([]*Mailbox, error) {
	if s.Mail != nil || s.Scan == nil {
		return s.Mail, nil
	}
	committed, err := s.Scan.Messages.Committed(s.Head.Commit)
	if err != nil {
		return nil, err
	}
	dirs := slices.Concat(committed, s.Scan.MessageDirs, []string{workspace.CommonMessagesDir})
	slices.Sort(dirs)
	s.Mail, err = s.ReadMailboxes(slices.Compact(dirs)...)
	return s.Mail, err
}

// ReadMailboxes reads some folders of messages. It leaves out one whose mission has gone or moved.
func (s *View) ReadMailboxes(dirs ...string) (boxes []*Mailbox, err error) {
	read, err := s.Scan.Messages.Read(s.Head.Commit, dirs)
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		box := &Mailbox{Dir: dir, Files: read[dir].Files, Warnings: read[dir].Warnings}
		if dir != workspace.CommonMessagesDir {
			box.Item = s.ByID[mission.ID(path.Base(path.Dir(dir)))]
			if box.Item == nil || box.Item.Current == nil || workspace.MessagesDirOf(box.Item.Path) != dir {
				continue
			}
			box.Mission = box.Item.Current
		}
		for _, file := range box.Files {
			if file.Message != nil {
				box.Messages = append(box.Messages, file.Message)
			}
		}
		slices.SortFunc(box.Messages, message.Compare)
		boxes = append(boxes, box)
	}
	return boxes, nil
}

// MailProblems lists what is wrong in the message files.
func (s *View) MailProblems() (problems document.Diagnostics) {
	boxes, err := s.Mailboxes()
	if err != nil {
		return document.Diagnostics{document.Top.Error("unreadable", i18n.Textf("the messages cannot be read: %s", err),
			`"mision doctor" checks the set-up`)}.In(workspace.CommonMessagesDir)
	}
	for _, box := range boxes {
		problems = append(problems, box.Warnings...)
		for _, file := range box.Files {
			problems = append(problems, file.Problems...)
			if file.Dirty() && file.Message != nil {
				problems = append(problems, s.unknownNames(box, file.Message).In(file.Path)...)
			}
		}
	}
	return problems
}

// unknownNames warns of the names in a hand-written message that stand for nobody or nothing.
func (s *View) unknownNames(box *Mailbox, m *message.Message) (problems document.Diagnostics) {
	if _, err := s.Recipient(m.To, ""); err != nil {
		_, hint := fault.Explain(err)
		problems = append(problems, document.Top.Warning("unknown-recipient", i18n.Of(err), hint))
	}
	if m.Subtask != "" && box.Mission.Subtask(m.Subtask) == nil {
		problems = append(problems,
			document.Top.Warning("unknown-subtask", i18n.Textf("there is no subtask %s", document.Quote(string(m.Subtask))),
				"use the id of a subtask of the mission whose folder this is"))
	}
	if m.ReplyTo != "" && !slices.ContainsFunc(box.Messages, func(other *message.Message) bool {
		return other.ID == m.ReplyTo
	}) {
		problems = append(
			problems,
			document.Top.Warning(
				"unknown-message",
				i18n.Textf("this folder has no message %s", document.Quote(string(m.ReplyTo))),
				`put in "responde_a" the name of the file that it answers`,
			),
		)
	}
	return problems
}

// Recipient resolves a name to an agent, a person, git's user or anyone whom a mission names. It refuses any other,
// since a typo would be a message that nobody reads.
func (s *View) Recipient(name, sender string) (string, error) {
	name, known := s.Member(strings.TrimPrefix(mission.Clean(name), "@"))
	if known {
		return name, nil
	}
	user, _ := s.Workspace.User()
	others := map[string]bool{s.NameOf(user): true, sender: true}
	for _, it := range s.Items {
		if m := it.Current; m != nil {
			others[m.Owner], others[m.CreatedBy] = true, true
			for i := range m.Subtasks {
				others[m.Subtasks[i].Assignee] = true
			}
		}
	}
	for _, other := range slices.Sorted(maps.Keys(others)) {
		if other != "" && document.Fold(other) == document.Fold(name) {
			return other, nil
		}
	}
	hint := i18n.Text(`name an agent, or add them to "people" in control-mision/config.yaml`)
	if near := document.Nearest(name, s.Members()); near != "" {
		hint = i18n.Textf("did you mean %q?", near)
	}
	return "", mission.Refuse(hint, "there is no agent or person %s", document.Quote(name))
}

// MessagesWhere lists the messages that pass a test, oldest first. It includes the orders that have no file yet.
func (s *View) MessagesWhere(keep func(*message.Message) bool) ([]Message, error) {
	boxes, err := s.Mailboxes()
	views, byMission := []Message{}, map[*Item]*Mailbox{}
	for _, box := range boxes {
		var unread map[*message.Message]bool
		byMission[box.Item] = box
		for _, file := range box.Files {
			if file.Message == nil || !keep(file.Message) {
				continue
			}
			if unread == nil {
				unread = box.Unread(&s.Rules)
			}
			views = append(views, s.MessageOf(file.Message, file.Path, unread[file.Message]))
		}
	}
	for _, it := range s.Items {
		if it.Current == nil || !it.Current.Active() {
			continue
		}
		box := cmp.Or(byMission[it], &Mailbox{})
		for _, order := range (message.Desk{Rules: &s.Rules, At: it.Current.StartedAt}).Missing(it.Current, box.Messages) {
			if keep(order) {
				views = append(views, s.MessageOf(order, "", true))
			}
		}
	}
	slices.SortStableFunc(views, func(a, b Message) int { return message.Compare(&a.Message, &b.Message) })
	return views, err
}

// MessageOf returns a message as it is shown, with the system names of its sender and recipient.
func (s *View) MessageOf(m *message.Message, file string, unread bool) Message {
	v := Message{*m, file, unread}
	v.From, _ = s.Member(m.From)
	v.To, _ = s.Member(m.To)
	return v
}

// A MailFilter narrows a list of messages. An empty value lets all through.
type MailFilter struct {
	To, Mission string
	// Unread keeps those that still ask something of their recipient.
	Unread bool
}

// Messages lists messages, oldest first.
func (s *View) Messages(f MailFilter) ([]Message, error) {
	var id mission.ID
	if f.Mission != "" {
		it, err := s.Mission(f.Mission)
		if err != nil {
			return nil, err
		}
		id = it.ID()
	}
	addressed := s.AssignedTo(f.To)
	views, err := s.MessagesWhere(func(m *message.Message) bool {
		return addressed(mission.Subtask{Assignee: m.To}) && (id == "" || m.Mission == id)
	})
	return slices.DeleteFunc(views, func(m Message) bool { return f.Unread && !m.Unread }), err
}

// Inbox is Messages for one recipient, who is git's user if the filter names none.
func (c *Store) Inbox(ctx context.Context, f MailFilter) ([]Message, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	f.To = s.ActorNamed(f.To).Name
	return s.Messages(f)
}

// Message finds a message by its id, its file, or a start or an end of its id that no other has.
func (s *View) Message(typed string) (*Message, error) {
	id := string(message.ParseID(typed))
	found, err := s.MessagesWhere(func(m *message.Message) bool {
		return id != "" && (strings.HasPrefix(string(m.ID), id) || strings.HasSuffix(string(m.ID), id))
	})
	for _, surer := range []func(Message) bool{
		func(m Message) bool { return string(m.ID) == id },
		func(m Message) bool {
			return strings.HasSuffix(m.Path, typed) || strings.HasPrefix(typed, string(m.Mission)+"/")
		},
	} {
		if slices.ContainsFunc(found, surer) {
			found = slices.DeleteFunc(found, func(m Message) bool { return !surer(m) })
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, mission.Refuse(`"mision msg inbox" shows their ids`, "there is no message %s", document.Quote(typed))
	case len(found) > 1:
		return nil, mission.Refuse("type more of it, or its path", "%s is ambiguous: %d messages match",
			document.Quote(typed), len(found))
	}
	return &found[0], nil
}

package web

import (
	"cmp"
	"slices"

	"control-mision/internal/core/command"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
)

const maxMessages = 50

// A member is an agent or a person. Label is the name that the pages show: an agent's persona, if it has one.
type member struct{ Name, Label string }

// Who finds the member with a name.
func (f *frame) Who(name string) member {
	name = f.CurrentName(name)
	if a := f.Agents.Named(name); a != nil {
		return member{name, cmp.Or(a.DisplayName, name)}
	}
	return member{name, name}
}

// A messageView is a message on a page.
type messageView struct {
	state.Message
	Sender, Recipient member
	Fields            []message.Field
	Mine              bool
	Reply             []action
	// Answer is set for a question that waits for an agent, and Retry if asking again may help.
	Answer *runs.AnswerStatus
	Retry  []action
	Folder folder
}

// A thread is the newest of some messages.
type thread struct {
	Messages []messageView
	Earlier  moreLink
}

// thread shows a question that was sent again only once, with the fate of its last sending.
func (f *frame) thread(messages []state.Message, in folder) (t thread, err error) {
	lastSent := map[message.ID]state.Message{}
	for _, m := range messages {
		lastSent[cmp.Or(m.Repeats, m.ID)] = m
	}
	messages = slices.DeleteFunc(messages, func(m state.Message) bool { return m.Repeats != "" })
	hidden := max(0, len(messages)-f.limitOf("messages", maxMessages))
	t.Earlier = f.More("messages", hidden)
	for _, m := range messages[hidden:] {
		view := f.messageView(m)
		view.Folder = in
		if m.Unread && m.Kind == message.Question && f.IsAgent(m.To) {
			if err := view.addAnswer(f, lastSent[m.ID]); err != nil {
				return t, err
			}
		}
		t.Messages = append(t.Messages, view)
	}
	return t, nil
}

func (f *frame) messageView(m state.Message) messageView {
	view := messageView{Message: m, Sender: f.Who(m.From), Recipient: f.Who(m.To)}
	view.Mine = view.Sender.Name == f.User
	view.Fields = slices.DeleteFunc(m.Fields(), func(field message.Field) bool { return *field.Value == "" })
	if m.Unread && !view.Mine && (m.Kind == message.Question || m.Kind == message.Report) {
		view.Reply = []action{f.action(command.DoReply, string(m.ID))}
	}
	return view
}

func (view *messageView) addAnswer(f *frame, question state.Message) error {
	status, err := f.StatusOfAnswer(f.ctx(), question)
	view.Answer = &status
	switch status.Stage {
	case runs.AnswerDue:
		f.Polls = true // a failure changes no file
	case runs.AnswerStuck, runs.AnswerFailed, runs.AnswerElsewhere:
		if view.Mine {
			view.Retry = []action{f.retryAction(view.ID)}
		}
	case runs.AnswerByRun:
	}
	return err
}

// chatWith is the user's conversation with an agent, outside any mission.
func (f *frame) chatWith(agent string) (thread, error) {
	return f.thread(f.MessagesOf(func(m *message.Message) bool {
		from, to := f.CurrentName(m.From), f.CurrentName(m.To)
		return m.Mission == "" && (from == agent && to == f.User || from == f.User && to == agent)
	}), folder{})
}

package runs

import (
	"context"
	"slices"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// An Inbox is what has been written about a run's subtask. It has only committed messages, which every clone can have.
type Inbox struct {
	// Messages are all of them, oldest first.
	Messages []*message.Message
	// Steering are those that the run's agent must see before it finishes.
	Steering []message.ID
	// Questions are those of Steering that wait for an answer.
	Questions []message.ID
}

// ReadInbox reads the messages about an agent's subtask.
func ReadInbox(ctx context.Context, c *state.Store, task mission.Ref, agent string) (Inbox, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return Inbox{}, err
	}
	return InboxOf(s, task, agent)
}

// InboxOf is ReadInbox for a view that was just read.
func InboxOf(s *state.View, task mission.Ref, agent string) (inbox Inbox, err error) {
	s.Store.WithCache(func() { inbox, err = inboxIn(s, task, agent) })
	return inbox, err
}

// inboxIn needs the workspace's cache.
func inboxIn(s *state.View, task mission.Ref, agent string) (inbox Inbox, err error) {
	it := s.ByID[task.Mission]
	if it == nil || s.Scan == nil {
		return inbox, nil
	}
	boxes, err := s.ReadMailboxes(workspace.MessagesDirOf(it.Path))
	if err != nil || len(boxes) == 0 {
		return inbox, err
	}
	box := boxes[0]
	threads := box.Threads()
	for _, m := range box.About(task.Subtask) {
		isCommitted := func(file *workspace.MessageFile) bool { return file.Message == m && file.Committed != "" }
		if !slices.ContainsFunc(box.Files, isCommitted) {
			continue
		}
		inbox.Messages = append(inbox.Messages, m)
		if !m.Steers(&s.Rules, agent) {
			continue
		}
		inbox.Steering = append(inbox.Steering, m.ID)
		if m.Kind == message.Question && threads[m.ID].Reply == nil {
			inbox.Questions = append(inbox.Questions, m.ID)
		}
	}
	return inbox, nil
}

// HasUnseen reports whether the agent must see a message that is not among some.
func (inbox Inbox) HasUnseen(seen []message.ID) bool {
	return slices.ContainsFunc(inbox.Steering, func(id message.ID) bool { return !slices.Contains(seen, id) })
}

// holdForMessages turns a finished run into an interrupted one, if its agent has not seen every message. The next
// attempt then starts from its work. It needs the workspace's cache.
func holdForMessages(s *state.View, r *coderepo.RunRecord) error {
	if r.Seen == nil || r.Status != coderepo.Done && r.Status != coderepo.Rejected {
		return nil
	}
	inbox, err := inboxIn(s, r.Task, r.Agent)
	if err == nil && inbox.HasUnseen(r.Seen) {
		r.Status, r.Text = coderepo.Interrupted, UnseenMessage(s, r.Agent)
	}
	return err
}

// UnseenMessage is the result of a run that had finished when a message came.
func UnseenMessage(s *state.View, agent string) string {
	return s.Localize("A message came after %s had finished, so it goes on from its work.", agent)
}

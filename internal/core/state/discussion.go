package state

import (
	"slices"

	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A Discussion is what has been said about a mission or about one of its subtasks, oldest first.
type Discussion struct {
	// Subtask is nil for a mission.
	Subtask *Task `json:"subtarea,omitempty"`
	// Messages are all those about the subtask. For a mission they are its comments.
	Messages []Message `json:"messages,omitempty"`
}

// Discussion reads the discussion of "ID" or "ID/SUB". It reads only that mission's folder, so a partial view will do.
func (s *View) Discussion(target string) (Discussion, error) {
	ref := mission.ParseRef(target)
	it, err := s.ReadableMission(string(ref.Mission))
	if err != nil {
		return Discussion{}, err
	}
	var d Discussion
	if ref.Subtask != "" {
		d.Subtask, err = s.MissionOf(it).Task(ref.Subtask)
		if err != nil {
			return Discussion{}, err
		}
	}
	files, err := s.Workspace.ReadMessages(workspace.MessagesDirOf(it.Path), s.Config.Calendar)
	if err != nil {
		return Discussion{}, err
	}
	slices.SortFunc(files, func(a, b *workspace.MessageFile) int { return message.Compare(a.Message, b.Message) })
	box := message.Box{Mission: it.Current}
	for _, file := range files {
		box.Messages = append(box.Messages, file.Message)
	}
	unread, topics := box.Unread(&s.Rules), box.Topics()
	for _, file := range files {
		m := file.Message
		if d.Subtask == nil && m.Kind == message.Comment || d.Subtask != nil && topics[m] == d.Subtask.ID {
			d.Messages = append(d.Messages, s.MessageOf(m, file.Path, unread[m]))
		}
	}
	return d, nil
}

// Task finds one of the mission's subtasks, as FindSubtask does.
func (m Mission) Task(id mission.SubtaskID) (*Task, error) {
	sub, err := FindSubtask(m.Mission, id)
	if err != nil {
		return nil, err
	}
	return NewTask(m.Mission, sub), nil
}

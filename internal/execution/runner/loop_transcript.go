package runner

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"control-mision/internal/rules/runlog"
)

// transcriptFile is where the built-in loop keeps its conversation, which has no other id.
const transcriptFile = "messages.json"

// loadMessages adds those of the conversation that the job continues, if any.
func (l *loop) loadMessages() error {
	if l.job.resumes() == "" {
		return nil
	}
	var earlier []message
	data, err := os.ReadFile(filepath.Join(l.job.Conversation.Dir, transcriptFile))
	if err == nil {
		err = json.Unmarshal(data, &earlier)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errConversationLost, err)
	}
	l.Messages = append(l.Messages, earlier...)
	return nil
}

// saveMessages keeps the conversation for a later job, which brings its own system prompt.
func (l *loop) saveMessages() {
	c := l.job.Conversation
	if c == nil {
		return
	}
	messages := slices.DeleteFunc(slices.Clone(l.Messages), func(m message) bool { return m.Role == "system" })
	if err := os.WriteFile(filepath.Join(c.Dir, transcriptFile), []byte(encode(messages)), 0o600); err != nil {
		l.job.note(runlog.WarningMark, "the conversation is not kept: "+err.Error())
		return
	}
	c.begin(transcriptFile)
}

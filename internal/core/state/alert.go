package state

import (
	"cmp"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// An Alert is something that needs a person.
type Alert struct {
	Kind    string            `json:"kind"`
	Mission mission.ID        `json:"mission,omitempty"`
	Subtask mission.SubtaskID `json:"subtask,omitempty"`
	// For is who should act.
	For     string    `json:"for,omitempty"`
	Message i18n.Text `json:"message"`
	Hint    i18n.Text `json:"hint"`
	// AboutQuestion tells an escalated question from an escalated block.
	AboutQuestion bool `json:"-"`
	// Question is that question.
	Question message.ID `json:"-"`
	// Merge is set for finished work that awaits its merge.
	Merge *MergeFacts `json:"-"`
}

// MergeFacts say where finished work stands against its base.
type MergeFacts struct {
	// Clauses say it in words.
	Clauses []i18n.Text
	// Conflicts is about the base. Failed is set when the last merge of this very work failed.
	Behind, Conflicts, Failed bool
}

// FormatTime writes a time in the workspace's zone, to the minute.
func (s *View) FormatTime(t time.Time) string {
	return t.In(s.Config.Calendar.Zone).Format("2006-01-02 15:04")
}

// TrustAlert is raised while a change waits for "mision trust".
func (s *View) TrustAlert() (Alert, bool) {
	var names []string
	for _, change := range s.Untrusted() {
		names = append(names, change.Name)
	}
	return Alert{
		Kind:    "untrusted",
		Message: i18n.Textf("not in effect on this machine yet: %s", document.Shorten(strings.Join(names, "; "), 300)),
		Hint:    `"mision trust" shows what changed; scripts and runs are paused until then`,
	}, len(names) > 0
}

// EscalatedTo is who gets a question that has gone unanswered: the mission's owner or, for a question about none, the
// person who asked or else the first of the people.
func (s *View) EscalatedTo(box *Mailbox, q *message.Message) string {
	owner := q.From
	if box.Mission != nil {
		owner = cmp.Or(box.Mission.Responsible(), owner)
	} else if s.IsAgent(owner) && len(s.Config.People) > 0 {
		owner = s.Config.People[0].Name
	}
	owner, _ = s.Member(owner)
	return owner
}

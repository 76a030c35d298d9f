package runs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/prompt"
	"control-mision/internal/store/history"
)

// A mission's file has only a subtask's last note and last failure. The history has them all, on any machine.

// A Past is what earlier attempts at a subtask asked, were told and were found to lack, oldest first.
type Past struct {
	Entries []PastEntry
	// Messages are those about the subtasks whose work it corrects.
	Messages []*message.Message
}

// A PastEntry is one question, answer, failure, finding or result.
type PastEntry struct{ Label, Text string }

// ReadPast reads the past of an attempt's subtask, and of the work that it corrects.
func ReadPast(ctx context.Context, a *Attempt) (past Past, err error) {
	subtasks := Corrected(a.Mission, &a.Subtask)
	if a.Attempt <= 1 && len(subtasks) == 0 {
		return past, nil
	}
	for _, sub := range slices.Backward(subtasks) {
		inbox, err := ReadInbox(ctx, a.View.Store, mission.Ref{Mission: a.Task.Mission, Subtask: sub.ID}, a.Agent)
		if err != nil {
			return past, err
		}
		past.Messages = append(past.Messages, inbox.Messages...)
	}
	subtasks = append(subtasks, &a.Subtask)
	s, file := a.View, a.View.ByID[a.Task.Mission].Path
	for e, err := range s.History.Of(ctx, s.Head.Commit, file) {
		if err != nil {
			return past, err
		}
		if !slices.ContainsFunc(subtasks, func(sub *mission.Subtask) bool { return sub.ID == e.Subtask }) {
			continue
		}
		if entry := pastEntry(s, e); entry.Text != "" {
			whole, _ := unabridge(s.Workspace, file, entry.Text) // the prompt's other sections warn of a missing file
			past.Entries = append(past.Entries, PastEntry{string(e.Subtask) + ", " + entry.Label, whole.Text})
		}
	}
	slices.Reverse(past.Entries)
	past.Entries = withoutRepeats(past.Entries)
	return past, nil
}

// pastEntry is empty for an event that tells the next attempt nothing.
func pastEntry(s *state.View, e history.Entry) PastEntry {
	sub := e.After.Subtask(e.Subtask)
	switch {
	case sub == nil:
		return PastEntry{}
	case e.Event == mission.Start && sub.FollowUp == mission.FollowUpChanges && sub.Attempt == 1:
		return PastEntry{s.Localize("requested"), sub.Description}
	case e.Event == mission.Block && sub.BlockKind == mission.OwnFailure:
		return PastEntry{s.Localize("failed"), cmp.Or(sub.LastFailure, sub.Block)}
	case e.Event == mission.Block:
		return PastEntry{s.Localize("blocked by %s", e.Actor), sub.Block}
	case e.Event == mission.Retry && !sub.RetryAt.IsZero():
		return PastEntry{s.Localize("failed"), sub.LastFailure}
	case e.Event == mission.Reject:
		return PastEntry{s.Localize("rejected by %s", e.Actor), e.Body}
	case e.Event == mission.Complete:
		return PastEntry{s.Localize("completed by %s", e.Actor), sub.Result}
	case e.To == mission.Pending || e.From == mission.Blocked:
		return PastEntry{s.Localize("note"), sub.Note}
	}
	return PastEntry{}
}

// withoutRepeats drops a note that stayed from one attempt to the next, and the question that an answer quotes.
func withoutRepeats(past []PastEntry) (kept []PastEntry) {
	for i, entry := range past {
		if slices.ContainsFunc(past[:i], func(earlier PastEntry) bool { return earlier == entry }) {
			continue
		}
		if i > 0 {
			entry.Text = strings.TrimPrefix(entry.Text, past[i-1].Text+"\n")
		}
		kept = append(kept, entry)
	}
	return kept
}

// Corrected lists the subtasks whose work a follow-up changes, the last to be completed first. It is empty for any
// other subtask.
func Corrected(m *mission.Mission, sub *mission.Subtask) (corrected []*mission.Subtask) {
	for i := range m.Subtasks {
		if other := &m.Subtasks[i]; sub.FollowUp != "" && other.State == mission.Completed && other.ChangesCode() {
			corrected = append(corrected, other)
		}
	}
	slices.Reverse(corrected)
	slices.SortStableFunc(corrected, func(a, b *mission.Subtask) int { return b.CompletedAt.Compare(a.CompletedAt) })
	return corrected
}

// Sections are the parts of an attempt's prompt with its past and its messages. They leave out what the section of
// the current step says.
func (a *Attempt) Sections(past Past, inbox Inbox) []prompt.Section {
	s, file := a.View, a.View.ByID[a.Task.Mission].Path
	step, _ := unabridge(s.Workspace, file, a.Subtask.Note+"\n"+a.Subtask.LastFailure+"\n"+a.Subtask.Description)
	earlier := prompt.Section{Title: s.Localize("Earlier attempts"), Source: file}
	for _, entry := range past.Entries {
		if !strings.Contains("\n"+step.Text+"\n", "\n"+entry.Text+"\n") {
			earlier.Entries = append(earlier.Entries, prompt.Item(entry.Label, entry.Text))
		}
	}
	messages := prompt.Section{Title: s.Localize("Messages about this step"), Source: "mensajes"}
	for _, m := range slices.Concat(past.Messages, inbox.Messages) {
		isNote := func(entry PastEntry) bool { return strings.HasSuffix(entry.Text, ": "+m.Body) }
		if m.Kind == message.Answer && slices.ContainsFunc(past.Entries, isNote) {
			continue
		}
		label := s.Localize("%s to %s", m.From, m.To)
		if slices.Contains(inbox.Questions, m.ID) {
			label += " (" + string(m.ID) + ")"
		}
		text := m.Text()
		if sub := a.Mission.Subtask(m.Subtask); sub != nil { // "steer" gives the subtask's name as the context
			text = strings.TrimPrefix(text, sub.Name+"\n")
		}
		messages.Entries = append(messages.Entries, prompt.Item(label, text))
	}
	if n := len(messages.Entries); n > 0 { // whatever else is shortened, the agent sees the newest
		messages.Entries[n-1].Weight = prompt.Whole
	}
	return []prompt.Section{earlier, messages}
}

package prompt

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A Task is a subtask to work on, in its mission.
type Task struct {
	Mission *mission.Mission
	// Path is that of the mission's file.
	Path string
	// Step is nil for work on the mission as a whole.
	Step *mission.Subtask
	// Outside are the subtasks of other missions on which the step depends, with "ID/SUB" as their ids.
	Outside []mission.Subtask
}

// Sections is the working memory that a task starts with: its mission, the plan, the current step and the results so far.
func (t Task) Sections(language config.Language) []Section {
	w, m := wordingOf(language), t.Mission
	facts := lines(fmt.Sprintf("%s: %s", m.ID, m.Name), fact(w.priority, string(m.Priority)))
	if !m.Deadline.IsZero() {
		facts = lines(facts, fact(w.deadline, m.Deadline.Format(time.RFC3339)))
	}
	about := []Entry{{Text: facts, Weight: Whole}, {Text: list(w.risks, m.Risks)}}
	if m.Description != document.FirstParagraph(m.Body) {
		about = append(about, Entry{Text: m.Description})
	}
	about = append(about,
		Entry{Text: m.Body, Summary: fmt.Sprintf(w.readMission, m.ID) + ". " + document.FirstParagraph(m.Body)})
	return []Section{{w.mission, t.Path, about}, {w.plan, t.Path, t.plan(w)}, {w.current, t.Path, t.step(w)},
		{w.results, t.Path, t.results()}}
}

func (t Task) plan(w *wording) (entries []Entry) {
	current := t.Step
	if current == nil {
		current = t.Mission.CurrentStep()
	}
	for i, s := range t.Mission.Subtasks {
		e := Entry{
			Text: document.OneLine(fmt.Sprintf("%d. %s (%s): %s",
				i+1, s.ID, strings.TrimSuffix(string(s.State)+", "+s.Assignee, ", "), s.Name)), Weight: Background,
		}
		if current != nil && s.ID == current.ID {
			e.Text, e.Weight = e.Text+" ← "+w.current, Whole
		}
		entries = append(entries, e)
	}
	return entries
}

func (t Task) step(w *wording) []Entry {
	s := t.Step
	if s == nil {
		return nil
	}
	text := lines(fmt.Sprintf("%s/%s: %s", t.Mission.ID, s.ID, s.Name), s.Description, fact(w.action, s.Action),
		list(w.criteria, s.Criteria),
		fact(w.files, strings.Join(s.Files, ", ")), fact(w.tables, strings.Join(s.Tables, ", ")), fact(w.note, s.Note),
		fact(w.block, s.Block))
	if s.Destructive && s.ConfirmedBy == "" {
		text = lines(text, w.destructive)
	}
	return []Entry{{Text: text, Weight: Whole}}
}

// results are oldest first. Those on which the step depends give way last.
func (t Task) results() (entries []Entry) {
	done := slices.DeleteFunc(slices.Concat(t.Outside, t.Mission.Subtasks), func(s mission.Subtask) bool {
		return s.State != mission.Completed || s.Result == ""
	})
	slices.SortStableFunc(done, func(a, b mission.Subtask) int { return a.CompletedAt.Compare(b.CompletedAt) })
	for _, s := range done {
		e := Entry{Text: fmt.Sprintf("- %s: %s", s.ID, strings.ReplaceAll(clean(s.Result), "\n", "\n  ")), Weight: Old}
		if t.Step != nil && slices.Contains(t.Step.DependsOn, string(s.ID)) {
			e.Weight = Normal
		}
		entries = append(entries, e)
	}
	return entries
}

// Topic is the text by which documents are chosen for the task.
func (t Task) Topic() string {
	topic := lines(t.Mission.Name, t.Mission.Description)
	if s := t.Step; s != nil {
		topic = lines(s.Name, s.Description, s.Action, strings.Join(s.Criteria, "\n"), topic)
	}
	return topic
}

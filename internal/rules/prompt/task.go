package prompt

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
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

// Sections returns the working memory that a task starts with: its mission, the plan, the current step and the results
// so far.
func (t Task) Sections(language i18n.Language) []Section {
	m := t.Mission
	facts := lines(fmt.Sprintf("%s: %s", m.ID, m.Name), labelled(language.Sprintf("Priority"), string(m.Priority)))
	if !m.Deadline.IsZero() {
		facts = lines(facts, labelled(language.Sprintf("prompt|Deadline"), m.Deadline.Format(time.RFC3339)))
	}
	about := []Entry{{Text: facts, Weight: Whole}, {Text: list(language.Sprintf("Risks"), m.Risks)}}
	if m.Description != document.FirstParagraph(m.Body) {
		about = append(about, Entry{Text: m.Description})
	}
	about = append(about,
		Entry{
			Text: m.Body, Summary: language.Sprintf("Read its whole text with: mision show %s",
				m.ID) + ". " + document.FirstParagraph(m.Body),
		})
	return []Section{{language.Sprintf("Mission"), t.Path, about}, {language.Sprintf("Plan"), t.Path, t.plan(language)},
		{language.Sprintf("Current step"), t.Path, t.step(language)},
		{language.Sprintf("Results so far"), t.Path, t.results()}}
}

func (t Task) plan(language i18n.Language) (entries []Entry) {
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
			e.Text += " ← " + language.Sprintf("Current step")
			e.Weight = Whole
		}
		entries = append(entries, e)
	}
	return entries
}

func (t Task) step(language i18n.Language) []Entry {
	s := t.Step
	if s == nil {
		return nil
	}
	text := lines(fmt.Sprintf("%s/%s: %s", t.Mission.ID, s.ID, s.Name), s.Description,
		labelled(language.Sprintf("Action"), s.Action),
		list(language.Sprintf("Done when"), s.Criteria),
		labelled(language.Sprintf("Files"), strings.Join(s.Files, ", ")),
		labelled(language.Sprintf("Tables"), strings.Join(s.Tables, ", ")), labelled(language.Sprintf("Note"), s.Note),
		labelled(language.Sprintf("Blocked by"), s.Block))
	if s.Destructive && s.ConfirmedBy == "" {
		text = lines(text, language.Sprintf("This step is destructive, and needs a person's confirmation."))
	}
	return []Entry{{Text: text, Weight: Whole}}
}

// results lists what the completed subtasks gave, oldest first. Those on which the step depends are shortened last.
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

package prompt

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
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
	// Originals maps a result, a note or a failure to its whole text and the file that has it. One that is not here is
	// whole in the mission's file.
	Originals map[string]File

	Language i18n.Language
	Access   Access
}

// MissionSection has the mission's text. It does not repeat what the step's name says.
func (t Task) MissionSection() Section {
	m := t.Mission
	var facts string
	if t.Step == nil || t.Step.Name != m.Name {
		facts = fmt.Sprintf("%s: %s", m.ID, m.Name)
	}
	if m.Priority != mission.Medium {
		facts = lines(facts, labelled(t.Language.Sprintf("Priority"), m.Priority.Terms().In(t.Language)))
	}
	if !m.Deadline.IsZero() {
		facts = lines(facts, labelled(t.Language.Sprintf("prompt|Deadline"), m.Deadline.Format(time.RFC3339)))
	}
	entries := []Entry{{Text: facts, Weight: Whole}, {Text: list(t.Language.Sprintf("Risks"), m.Risks)}}
	text := unlessSame(m.Body, m.Name)
	if m.Description != document.FirstParagraph(m.Body) {
		text = join(unlessSame(m.Description, m.Name), text)
	}
	entries = append(entries, Entry{Text: text, ReadMore: t.Access.howToRead(t.Path, t.Language), Weight: Needed})
	return Section{t.Language.Sprintf("Mission"), t.Path, entries}
}

// unlessSame returns a text, or "" if it says only what another has said.
func unlessSame(text, said string) string {
	if document.OneLine(text) == said {
		return ""
	}
	return text
}

// PlanSection lists the subtasks, unless the step is the only one. A review also gets what the reviewed ones were asked.
func (t Task) PlanSection() Section {
	section := Section{Title: t.Language.Sprintf("Plan"), Source: t.Path}
	current := t.Step
	if current == nil {
		current = t.Mission.CurrentStep()
	} else if len(t.Mission.Subtasks) == 1 {
		return section
	}
	direct, _ := t.dependencies()
	for i, s := range t.Mission.Subtasks {
		e := Entry{
			Text: document.OneLine(fmt.Sprintf("%d. %s (%s): %s",
				i+1, s.ID, strings.TrimSuffix(s.State.Terms().In(t.Language)+", "+s.Assignee, ", "), s.Name)), Weight: Background,
		}
		switch {
		case current != nil && s.ID == current.ID:
			e.Text += " ← " + t.Language.Sprintf("Current step")
			e.Weight = Whole
		case direct[s.ID] && t.Step.Type == agent.Review:
			asked := lines(t.request(&s), labelled(t.Language.Sprintf("Note"), t.original(s.Note).Text))
			e.Text = indent(lines(e.Text, asked))
			e.ReadMore = t.Access.howToRead(t.Path, t.Language)
			e.Weight = Normal
		}
		section.Entries = append(section.Entries, e)
	}
	return section
}

// request is what a subtask is asked to do, beyond its name.
func (t Task) request(s *mission.Subtask) string {
	return lines(unlessSame(s.Description, s.Name),
		labelled(t.Language.Sprintf("Action"), s.Action),
		list(t.Language.Sprintf("Done when"), s.Criteria),
		labelled(t.Language.Sprintf("Files"), strings.Join(s.Files, ", ")),
		labelled(t.Language.Sprintf("Tables"), strings.Join(s.Tables, ", ")))
}

// StepSection has the current step, with its note and why its last attempt failed.
func (t Task) StepSection() Section {
	section := Section{Title: t.Language.Sprintf("Current step"), Source: t.Path}
	s := t.Step
	if s == nil {
		return section
	}
	title := s.Name
	if t.Access.RunsCommands() { // a small model takes the address for a file's path, and has no use for it
		title = fmt.Sprintf("%s/%s: %s", t.Mission.ID, s.ID, s.Name)
	}
	section.Entries = []Entry{
		{Text: lines(title, t.request(s)), Weight: Whole},
		t.stored(t.Language.Sprintf("Note"), s.Note, Needed),
		t.stored(t.Language.Sprintf("Blocked by"), s.Block, Needed),
		t.stored(t.Language.Sprintf("The last attempt failed"), s.LastFailure, Needed),
	}
	if s.Destructive && s.ConfirmedBy == "" {
		warning := t.Language.Sprintf("This step is destructive, and needs a person's confirmation.")
		section.Entries = append(section.Entries, Entry{Text: warning, Weight: Whole})
	}
	return section
}

// ResultsSection lists what the completed subtasks gave, oldest first. Those on which the step depends are whole, and
// are shortened last. Of any other long result it has the start.
func (t Task) ResultsSection() Section {
	section := Section{Title: t.Language.Sprintf("Results so far"), Source: t.Path}
	done := slices.DeleteFunc(slices.Concat(t.Outside, t.Mission.Subtasks), func(s mission.Subtask) bool {
		isCountOfSteps := s.Plans != "" && s.Run != ""
		return s.State != mission.Completed || s.Result == "" || isCountOfSteps
	})
	slices.SortStableFunc(done, func(a, b mission.Subtask) int { return a.CompletedAt.Compare(b.CompletedAt) })
	direct, indirect := t.dependencies()
	for _, s := range done {
		e := t.stored("- "+string(s.ID), s.Result, Old)
		switch {
		case direct[s.ID]:
			e.Weight = Needed
		case indirect[s.ID]:
			e.Weight = Normal
		case len(e.Text) > maxOldResult:
			e.Text = lines(document.Shorten(e.Text, maxOldResult/2), e.ReadMore)
		}
		e.Text = indent(e.Text)
		section.Entries = append(section.Entries, e)
	}
	return section
}

// maxOldResult is the longest result that is shown whole to a step that does not depend on it, in bytes.
const maxOldResult = 1200

// dependencies returns the subtasks that the step builds on, and those that these build on. Its experts' subtasks are
// among the first, and so is what a cancelled dependency was waiting for.
func (t Task) dependencies() (direct, indirect map[mission.SubtaskID]bool) {
	direct, indirect = map[mission.SubtaskID]bool{}, map[mission.SubtaskID]bool{}
	if t.Step == nil {
		return direct, indirect
	}
	byID := t.Mission.SubtasksByID()
	var visit func(s *mission.Subtask, found map[mission.SubtaskID]bool)
	visit = func(s *mission.Subtask, found map[mission.SubtaskID]bool) {
		for _, entry := range s.DependsOn {
			id := mission.SubtaskID(strings.TrimPrefix(entry, string(t.Mission.ID)+"/"))
			if found[id] {
				continue
			}
			found[id] = true
			before := byID[id]
			switch {
			case before == nil:
			case before.State == mission.Cancelled:
				visit(before, found)
			default:
				visit(before, indirect)
			}
		}
	}
	visit(t.Step, direct)
	for _, child := range t.Mission.Children(t.Step.ID) {
		direct[child.ID] = true
	}
	return direct, indirect
}

// original returns the whole of a text of the mission's file, and where it is.
func (t Task) original(text string) File {
	if file, ok := t.Originals[text]; ok {
		return file
	}
	return File{Path: t.Path, Text: text}
}

// stored makes an entry of the whole of a text of the mission's file.
func (t Task) stored(label, text string, weight Weight) Entry {
	file := t.original(text)
	return Entry{
		Text: labelled(label, clean(file.Text)), ReadMore: t.Access.howToRead(file.Path, t.Language), Weight: weight,
	}
}

// topic is the text by which documents are chosen for the task.
func (t Task) topic() string {
	topic := lines(t.Mission.Name, t.Mission.Description)
	if s := t.Step; s != nil {
		topic = lines(s.Name, s.Description, s.Action, strings.Join(s.Criteria, "\n"), topic)
	}
	return topic
}

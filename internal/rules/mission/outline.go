package mission

import (
	"slices"

	"control-mision/internal/base/document"
)

func checklist(body string) (subtasks []Subtask) {
	taken := map[SubtaskID]int{}
	for _, box := range document.Checklist(body) {
		s := Subtask{ID: NewSubtaskID(box.Text, taken), Name: Clean(box.Text), Status: Status{State: Pending}}
		if box.Checked {
			s.State = Completed
		}
		taken[s.ID], subtasks = 0, append(subtasks, s)
	}
	return subtasks
}

// instantiate copies the phases. One that has only an id stands for the mission itself, and is routed by its text.
func (t *Workflow) instantiate(m *Mission) []Subtask {
	subtasks := slices.Clone(t.Phases)
	for i := range subtasks {
		s := &subtasks[i]
		s.Status, s.Implicit = Status{State: Pending}, 0
		if s.Type == "" && s.Assignee == "" && (s.Name == "" || s.Name == string(s.ID)) {
			s.Name, s.Description = Clean(m.Name), Clean(document.Shorten(m.Description, 500))
		}
	}
	return subtasks
}

// WantsPlan reports whether a model plans the mission. A checklist or a named workflow is a plan already.
func (r *Rules) WantsPlan(m *Mission) bool {
	return r.HasPlanner && m.Workflow == "" && len(document.Checklist(m.Body)) == 0
}

// Outline returns the subtasks that a mission gets with no model, and where they come from.
func (r *Rules) Outline(m *Mission) (subtasks []Subtask, source string) {
	subtasks = checklist(m.Body)
	if len(subtasks) > 0 {
		for i := range subtasks {
			subtasks[i].markDestructive()
		}
		return subtasks, "the checklist in the body"
	}
	t := r.Workflow(m.Workflow)
	// The default workflow is that of software.
	if t == nil || m.Workflow == "" && r.isOneStep(m, "") && slices.ContainsFunc(t.Phases, func(s Subtask) bool {
		return s.ChangesCode()
	}) {
		t = &Workflow{Name: "rapido", Phases: []Subtask{{ID: DirectStep}}}
	}
	subtasks = t.instantiate(m)
	if len(subtasks) > 0 && IsDestructive(m.Name, m.Description, m.Body) {
		// The phases' own texts are generic, so the mark goes on those that change things or, with none, on all.
		coded := slices.ContainsFunc(subtasks, func(s Subtask) bool { return s.ChangesCode() })
		for i := range subtasks {
			subtasks[i].Destructive = subtasks[i].Destructive || !coded || subtasks[i].ChangesCode()
		}
	}
	return subtasks, "the workflow " + t.Name
}

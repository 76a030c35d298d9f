package mission

import (
	"slices"

	"control-mision/internal/base/document"
)

// checklist makes a subtask of each checkbox in a mission's body.
func checklist(body string) (subtasks []Subtask) {
	taken := map[SubtaskID]bool{}
	for _, box := range document.Checklist(body) {
		s := Subtask{ID: NewSubtaskID(box.Text, taken), Name: Clean(box.Text), Status: Status{State: Pending}}
		if box.Checked {
			s.State = Completed
		}
		taken[s.ID] = true
		subtasks = append(subtasks, s)
	}
	return subtasks
}

// instantiate copies the workflow's phases as subtasks. A phase that has only an id takes the mission's name and
// description, so that it is routed by those.
func (t *Workflow) instantiate(m *Mission) []Subtask {
	subtasks := slices.Clone(t.Phases)
	for i := range subtasks {
		s := &subtasks[i]
		s.Status = Status{State: Pending}
		s.Implicit = 0
		if s.Type == "" && s.Assignee == "" && (s.Name == "" || s.Name == string(s.ID)) {
			s.Name = Clean(m.Name)
			s.Description = Clean(document.Shorten(m.Description, 500))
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
	// The default workflow is for software, so other work gets a single step.
	if t == nil || m.Workflow == "" && r.isOneStep(m, "") && anyChangesCode(t.Phases) {
		t = &Workflow{Name: "rapido", Phases: []Subtask{{ID: DirectStep}}}
	}
	subtasks = t.instantiate(m)
	if len(subtasks) > 0 && IsDestructive(m.Name, m.Description, m.Body) {
		// The phases' own texts are generic. So flag those that change code or, if none does, all of them.
		hasCode := anyChangesCode(subtasks)
		for i := range subtasks {
			subtasks[i].Destructive = subtasks[i].Destructive || !hasCode || subtasks[i].ChangesCode()
		}
	}
	return subtasks, "the workflow " + t.Name
}

func anyChangesCode(subtasks []Subtask) bool {
	return slices.ContainsFunc(subtasks, func(s Subtask) bool { return s.ChangesCode() })
}

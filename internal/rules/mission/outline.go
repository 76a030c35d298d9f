package mission

import (
	"cmp"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/intent"
	"control-mision/internal/rules/pairing"
)

// subtasksOf makes a subtask of each item in a mission's checklist. Their ids are none that the mission has.
func (r *Rules) subtasksOf(list checklist.List, m *Mission) []Subtask {
	p := pairing.New[SubtaskID](list)
	all := &Mission{ID: m.ID, Subtasks: slices.Clone(m.Subtasks)}
	taken := map[SubtaskID]bool{}
	for _, s := range m.Subtasks {
		taken[s.ID] = true
	}
	for i, item := range list.Items {
		s := Subtask{ID: NewSubtaskID(r.idStem(item.Name), taken), Status: Status{State: stateOfMark[item.Mark()]}}
		r.take(&s, item, &p.Pairs[i].Seen)
		p.Pairs[i].ID = s.ID
		taken[s.ID] = true
		all.Subtasks = append(all.Subtasks, s)
	}
	subtasks := all.Subtasks[len(m.Subtasks):]
	for i, order := range ordersOf(p, all) {
		s, seen := &subtasks[i], p.Pairs[i].Seen
		s.DependsOn = order
		seen[pairing.Mark] = pairing.Letter(markOf(all, s))
		seen[pairing.Order] = pairing.Fingerprint(order...)
		s.Item = seen.Record()
	}
	return subtasks
}

// HasChecklist reports whether the body has an item, of which approval would make a subtask.
func (m *Mission) HasChecklist() bool { return len(checklist.Read(m.Body).Items) > 0 }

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
	return r.HasPlanner && m.Workflow == "" && !m.HasChecklist()
}

// Outline returns the subtasks that a mission gets with no model, and where they come from.
func (r *Rules) Outline(m *Mission) (subtasks []Subtask, source string) {
	list := checklist.Read(m.Body)
	if len(list.Items) > 0 && !m.hasRecords() {
		return r.subtasksOf(list, m), "the checklist in the body"
	}
	t := r.Workflow(m.Workflow)
	// The default workflow is for software, so other work gets a single step.
	if t == nil || m.Workflow == "" && r.isOneStep(m, "") && anyChangesCode(t.Phases) {
		t = &Workflow{Name: r.Spell("rapido"), Phases: []Subtask{{ID: r.DirectStepID()}}}
	}
	subtasks = t.instantiate(m)
	// The phases' own texts are generic. So what the mission says goes to those that change code or, if none does, to all.
	destructive := intent.IsDestructive(m.Name, m.Description, m.Body)
	hasCode := anyChangesCode(subtasks)
	for i := range subtasks {
		if s := &subtasks[i]; !hasCode || s.ChangesCode() {
			s.Destructive = s.Destructive || destructive
			s.Criteria = slices.Concat(s.Criteria, cleanAll(list.Criteria))
		}
	}
	return subtasks, "the workflow " + t.Name
}

func anyChangesCode(subtasks []Subtask) bool {
	return slices.ContainsFunc(subtasks, func(s Subtask) bool { return s.ChangesCode() })
}

// StepsOf lists the steps under a subtask's "Task" heading, each as "[x] text". Another subtask has none.
func (m *Mission) StepsOf(s *Subtask) (steps []string) {
	item := m.itemOf(s)
	if item == nil {
		return nil
	}
	for i, text := range item.Steps {
		steps = append(steps, "["+cmp.Or(item.Boxes[i].Mark, " ")+"] "+text)
	}
	return steps
}

package mission

import (
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
)

// The limits on hand-overs: how many may hang one from another, and how many from one subtask.
const (
	MaxDepth    = 2
	maxChildren = 5
)

// Children lists what a subtask has handed to experts.
func (m *Mission) Children(id SubtaskID) []Subtask {
	return slices.DeleteFunc(m.Steps(), func(s Subtask) bool { return s.Parent != id })
}

// MayHandOver reports whether a subtask is within the limits on hand-overs.
func (m *Mission) MayHandOver(s *Subtask) bool {
	above := s
	for range MaxDepth {
		above = m.Subtask(above.Parent)
		if above == nil {
			return s.Plans == "" && len(m.Children(s.ID)) < maxChildren
		}
	}
	return false
}

// HandOver gives a topic of a boss's subtask to one of its experts, as a child. The subtask waits for it, and then sums it up.
func (pe PlanEditor) HandOver(sub SubtaskID, to, topic string) (SubtaskID, error) {
	s, expert, topic := pe.m.Subtask(sub), pe.Agents.Named(to), Clean(topic)
	var experts agent.Roster
	if boss := pe.Agents.Named(s.Assignee); boss != nil {
		experts = pe.Agents.Experts(boss)
	}
	switch {
	case s.State != Pending && s.State != InProgress:
		return "", pe.wrongTaskState(s)
	case len(experts) == 0:
		return "", Refuse(`list them under "orchestrates" in its SKILL.md`, "%s has %s, and has no experts",
			s.Assignee, pe.ref(sub))
	case !slices.Contains(experts, expert):
		return "", Refuse("use one of: "+strings.Join(experts.Names(), ", "), "%s is not an expert of %s",
			document.Quote(to), s.Assignee)
	case topic == "":
		return "", Refuse("say what the expert is to do", "a hand-over needs a topic")
	case !pe.m.MayHandOver(s):
		return "", Refuse("do it without handing it over",
			"%s is at the limit of hand-overs: %d deep, and %d from one subtask", pe.ref(sub), MaxDepth, maxChildren)
	}
	child := Subtask{
		ID: pe.freeID(document.Slug(string(sub), 12) + "-" + expert.Name), Status: Status{State: Pending}, Parent: sub,
		Assignee: expert.Name,
		Name:     document.Shorten(topic, 80), Description: topic, Destructive: s.Destructive && s.ConfirmedBy == "",
		DependsOn: slices.DeleteFunc(slices.Clone(s.DependsOn), func(entry string) bool {
			before := pe.m.Subtask(SubtaskID(entry))
			return before != nil && before.Parent == sub
		}),
	}
	child.markDestructive()
	// Once the code is the expert's to write, a boss that only sums up has not failed.
	pe.AssignDefaults(pe.m, &child, pe.load)
	if child.ChangesCode() && s.ChangesCode() {
		s.Type, child.Files, child.Tables, child.Verify = agent.Coordination, s.Files, s.Tables, s.Verify
	}
	step := Step{
		Transition: Transition{Subtask: sub, Event: Assign}, Actor: pe.Actor, Summary: "hand over to " + expert.Name,
		Reason: fmt.Sprintf("%s hands this to %s, as %s.\n\n%s", s.Assignee, expert.Name, child.ID, topic),
	}
	if s.State == InProgress {
		step.From, step.To = InProgress, Pending
	}
	s.State, s.DependsOn = Pending, append(slices.Clone(s.DependsOn), string(child.ID))
	pe.m.Subtasks = append(pe.m.Subtasks, child)
	pe.record(step)
	return child.ID, nil
}

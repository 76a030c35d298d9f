package mission

import (
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// The limits on hand-overs: how deeply they may nest, and how many one subtask may make.
const (
	maxHandOverDepth = 2
	maxChildren      = 5
)

// Children lists what a subtask has handed to experts.
func (m *Mission) Children(id SubtaskID) []Subtask {
	return slices.DeleteFunc(m.Steps(), func(s Subtask) bool { return s.Parent != id })
}

// MayHandOver reports whether a subtask is within the limits on hand-overs.
func (m *Mission) MayHandOver(s *Subtask) bool {
	ancestor := s
	for range maxHandOverDepth {
		ancestor = m.Subtask(ancestor.Parent)
		if ancestor == nil {
			return s.Plans == "" && len(m.Children(s.ID)) < maxChildren
		}
	}
	return false
}

// HandOver adds a child subtask that gives part of a boss's subtask to one of its experts, and returns its id. The
// boss's subtask waits for the child, and then summarises its result.
func (pe PlanEditor) HandOver(sub SubtaskID, to, topic string) (SubtaskID, error) {
	s := pe.m.Subtask(sub)
	expert := pe.Agents.Named(to)
	topic = Clean(topic)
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
		return "", Refuse(i18n.Textf("use one of: %s", strings.Join(experts.Names(), ", ")), "%s is not an expert of %s",
			document.Quote(to), s.Assignee)
	case topic == "":
		return "", Refuse("say what the expert is to do", "a hand-over needs a topic")
	case !pe.m.MayHandOver(s):
		return "", Refuse("do it without handing it over",
			"%s is at the limit of hand-overs: %d deep, and %d from one subtask", pe.ref(sub), maxHandOverDepth, maxChildren)
	}
	child := Subtask{
		ID: pe.freeID(document.Slug(string(sub), 12) + "-" + expert.Name), Status: Status{State: Pending}, Parent: sub,
		Assignee: expert.Name,
		Name:     document.Shorten(topic, 80), Description: topic, Destructive: s.awaitsConfirmation(),
		DependsOn: slices.DeleteFunc(slices.Clone(s.DependsOn), func(entry string) bool {
			before := pe.m.Subtask(SubtaskID(entry))
			return before != nil && before.Parent == sub
		}),
	}
	child.markDestructive()
	pe.assigner().AssignDefaults(&child)
	// If the expert writes the code, the boss only summarises, and must not fail for changing no file.
	if child.ChangesCode() && s.ChangesCode() {
		s.Type = agent.Coordination
		child.Files, child.Tables, child.Verify = s.Files, s.Tables, s.Verify
	}
	step := Step{
		Transition: Transition{Subtask: sub, Event: Assign}, Actor: pe.Actor, Summary: "hand over to " + expert.Name,
		Reason: fmt.Sprintf("%s hands this to %s, as %s.\n\n%s", s.Assignee, expert.Name, child.ID, topic),
	}
	if s.State == InProgress {
		step.From, step.To = InProgress, Pending
	}
	s.State = Pending
	s.addDependency(child.ID)
	pe.m.Subtasks = append(pe.m.Subtasks, child)
	pe.record(step)
	return child.ID, nil
}

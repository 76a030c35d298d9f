package report

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// SoonDays is how many days ahead a deadline counts as soon.
const SoonDays = 7

// An Overview is what a lead looks at first. The status and the report both have one.
type Overview struct {
	// Groups are ordered by name.
	Groups []GroupProgress `json:"groups"`
	// DueSoon is ordered by deadline, and leaves out what is overdue.
	DueSoon []WorkItem `json:"due_soon"`
	Mine    OwnWork    `json:"mine"`
}

// GroupProgress counts the missions in a folder, and in those under it. Cancelled ones, drafts and templates are left out.
type GroupProgress struct {
	Name              string `json:"name"`
	Missions          int    `json:"missions"`
	Completed         int    `json:"completed"`
	Blocked           int    `json:"blocked"`
	Overdue           int    `json:"overdue"`
	Subtasks          int    `json:"subtasks"`
	CompletedSubtasks int    `json:"completed_subtasks"`
}

// Add counts a mission.
func (g *GroupProgress) Add(m *mission.Mission, now time.Time) {
	done, total := m.Progress()
	g.Missions++
	g.Subtasks += total
	g.CompletedSubtasks += done
	if m.State == mission.Completed {
		g.Completed++
	}
	if m.State == mission.Blocked {
		g.Blocked++
	}
	if m.State.Open() && !m.Deadline.IsZero() && now.After(m.Deadline) {
		g.Overdue++
	}
}

// OwnWork is what is open and belongs to one person or agent, in the order of work.
type OwnWork struct {
	Name string `json:"name"`
	// Missions are those that they answer for, and Subtasks those that they have in approved missions.
	Missions []WorkItem `json:"missions"`
	Subtasks []WorkItem `json:"subtasks"`
}

// A WorkItem is an open mission or subtask in an overview.
type WorkItem struct {
	Mission mission.ID        `json:"mision"`
	Subtask mission.SubtaskID `json:"subtarea,omitempty"`
	Name    string            `json:"nombre"`
	State   mission.State     `json:"estado"`
	// For is a mission's owner, or a subtask's assignee.
	For      string    `json:"for"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Ready is set for a subtask that can start.
	Ready bool `json:"ready,omitempty"`
}

// Ref is the name by which commands take the item.
func (item WorkItem) Ref() mission.Ref {
	return mission.Ref{Mission: item.Mission, Subtask: item.Subtask}
}

func (w Writer) workItems(heading i18n.Text, items []WorkItem) Section {
	s := w.section(heading)
	s.Title += fmt.Sprintf(" (%d)", len(items))
	for _, item := range items {
		s.add(item.Ref().String(), item.Name, item.For, w.Spell(item.State.Terms()), w.formatTime(item.Deadline))
	}
	return s
}

// overview has no section of groups for a workspace that has none.
func (w Writer) overview(o Overview) []Section {
	sections := []Section{w.workItems("Due soon: Work, Name, For, State, Due", o.DueSoon)}
	groups := w.section("Progress by group: Group, Missions completed, Subtasks completed, Blocked, Overdue")
	for _, g := range o.Groups {
		groups.add(g.Name, fmt.Sprintf("%d/%d", g.Completed, g.Missions),
			fmt.Sprintf("%d/%d", g.CompletedSubtasks, g.Subtasks), strconv.Itoa(g.Blocked), strconv.Itoa(g.Overdue))
	}
	if !groups.Blank() {
		sections = append(sections, groups)
	}
	mine := w.workItems("Mine: Work, Name, For, State, Due", slices.Concat(o.Mine.Subtasks, o.Mine.Missions))
	return append(sections, mine)
}

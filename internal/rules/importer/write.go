package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// write takes each mission through the rules, so that the reconciler finds nothing to fill in.
func (p *planner) write(roots []*task) (files []*mission.File, err error) {
	for i, root := range roots {
		m := p.mission(root)
		if steps := mission.Advance(nil, m, p.Env); len(steps) > 0 {
			m = steps[len(steps)-1].After
		}
		f, err := mission.NewFile(m, p.Config)
		if err != nil {
			return nil, root.unwritable(err)
		}
		p.Board.Put(f.ID, f.Mission)
		files = append(files, f)
		if p.Progress != nil {
			p.Progress(i+1, len(roots))
		}
	}
	for i, f := range files {
		if refusal := mission.RefusalFor(mission.Check(nil, f.Mission, p.Rules, p.Board)); refusal != nil {
			return nil, roots[i].unwritable(refusal)
		}
	}
	return files, nil
}

func (t *task) unwritable(why error) error {
	return mission.Refuse("mend or remove that record, and import again",
		"nothing was imported: %s, at %s:%d, makes no valid mission: %v", document.Quote(t.id), t.path, max(t.line, 1), why)
}

func (p *planner) mission(root *task) *mission.Mission {
	m := &mission.Mission{
		ID: root.home, Name: root.title, Priority: cmp.Or(root.priority, mission.Medium), Deadline: root.due,
		DependsOn: root.gates,
		CreatedBy: p.person(cmp.Or(root.creator, p.Actor)),
		CreatedAt: cmp.Or(root.created, root.updated, p.Now.UTC().Truncate(time.Second)),
		Owner:     p.person(root.owner),
	}
	for _, label := range root.labels {
		m.Tags = once(m.Tags, label)
	}
	for _, t := range root.family {
		m.Subtasks = append(m.Subtasks, p.subtask(t, m.CreatedAt))
	}
	m.Status, m.Body = status(m, root.state), p.text(root)+"\n"
	if !root.state.Open() && m.State.Open() {
		root.warn("open-children", "close them, and the mission closes by itself",
			"it is %s but has open children, so its mission is %s", root.state, m.State)
	}
	m.Draft = m.State == mission.Pending && (root.draft || p.Approves)
	for i, t := range root.family {
		// The coordinator would give it to an agent, who could start at once.
		if s := &m.Subtasks[i]; m.Active() && s.State.Open() && s.Assignee == "" {
			s.Assignee = p.person(p.Actor)
			t.warn("unassigned", i18n.Textf("to hand it over: mision task assign %s AGENT",
				mission.Ref{Mission: m.ID, Subtask: s.ID}),
				"it has no assignee and its mission is under way, so it goes to %s and to no agent", s.Assignee)
		}
	}
	return m
}

// person keeps a name from being read as an agent's.
func (p *planner) person(name string) string {
	for p.IsAgent(name) {
		name = fmt.Sprintf("%s (%s)", name, p.format)
	}
	return name
}

func (p *planner) subtask(t *task, born time.Time) mission.Subtask {
	s := mission.Subtask{
		ID: t.key, Name: t.title, Criteria: t.criteria, Estimate: t.estimate, DependsOn: t.after, Result: t.result,
	}
	if len(t.assignees) > 0 {
		s.Assignee = p.person(t.assignees[0])
		if s.Assignee != t.assignees[0] {
			t.warn("agent-name", i18n.Textf("if the agent is meant: mision task assign %s %s",
				mission.Ref{Mission: t.home, Subtask: t.key}, t.assignees[0]),
				"its assignee has an agent's name, and is written as the person %s", document.Quote(s.Assignee))
		}
	}
	if len(t.assignees) > 1 {
		t.warn("several-assignees", "the others are kept in the text", "a subtask has one assignee, so it goes to %s",
			document.Quote(s.Assignee))
		t.keep("assignee", strings.Join(t.assignees[1:], ", "))
	}
	// Where the export does not say when a state was reached, its last update is the nearest that it knows.
	last := cmp.Or(t.updated, t.created, born)
	s.State, s.StartedAt = t.state, t.started
	switch t.state {
	case mission.Pending:
		s.StartedAt = time.Time{}
	case mission.InProgress:
		s.StartedAt = cmp.Or(t.started, last)
	case mission.Blocked:
		s.BlockedAt, s.Block = last, p.Localize("It was blocked when it was imported.")
	case mission.Completed:
		s.CompletedAt = cmp.Or(t.closed, last)
	case mission.Cancelled:
		s.CancelledAt = cmp.Or(t.closed, last)
	}
	if t.root != t {
		s.Description = p.text(t)
	}
	return s
}

// status is what follows from the subtasks, with their times.
func status(m *mission.Mission, own mission.State) mission.Status {
	var times []time.Time
	var started, blocked time.Time
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		times = append(times, s.StartedAt, s.BlockedAt, s.CompletedAt, s.CancelledAt)
		blocked = cmp.Or(blocked, s.BlockedAt)
		if !s.StartedAt.IsZero() && (started.IsZero() || s.StartedAt.Before(started)) {
			started = s.StartedAt
		}
	}
	times = slices.DeleteFunc(times, time.Time.IsZero)
	slices.SortFunc(times, time.Time.Compare)
	open := m.Count(mission.Pending, mission.InProgress, mission.Blocked)
	switch {
	case open == 0 && own == mission.Cancelled:
		return mission.Status{State: own, StartedAt: started, CancelledAt: times[len(times)-1]}
	case open == 0:
		return mission.Status{State: own, StartedAt: started, CompletedAt: times[len(times)-1]}
	case !blocked.IsZero():
		return mission.Status{State: mission.Blocked, StartedAt: times[0], BlockedAt: blocked}
	case m.Count(mission.InProgress, mission.Completed) > 0:
		return mission.Status{State: mission.InProgress, StartedAt: times[0]}
	}
	return mission.Status{State: mission.Pending}
}

// text is a record's own, and then a list of all that no key holds.
func (p *planner) text(t *task) string {
	facts := []extra{{string(p.format), t.id}, {"parent", t.parent}, {"updated", stamp(t.updated)}}
	if t.state.Open() {
		facts = append(facts, extra{"closed", stamp(t.closed)})
	}
	if t.state == mission.Pending {
		facts = append(facts, extra{"started", stamp(t.started)})
	}
	if t.root != t {
		facts = append(facts, []extra{
			{"priority", string(t.priority)}, {"labels", strings.Join(t.labels, ", ")}, {"created", stamp(t.created)},
			{"created by", t.creator}, {"owner", t.owner}, {"due", stamp(t.due)},
		}...)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n## %s\n\n", t.text, p.Localize("Origin"))
	for _, x := range append(facts, t.extras...) {
		if x.value != "" {
			fmt.Fprintf(&out, "- %s: %s\n", x.key, strings.ReplaceAll(x.value, "\n", "\n  "))
		}
	}
	return strings.TrimSpace(out.String())
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

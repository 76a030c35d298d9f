package importer

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// A vertex waits for others. An export may have cycles, and a workspace may not.
type vertex struct {
	waits []*vertex
	seen  int
}

func (v *vertex) reaches(goal *vertex, search int) bool {
	if v == goal || v.seen == search {
		return v == goal
	}
	v.seen = search
	return slices.ContainsFunc(v.waits, func(next *vertex) bool { return next.reaches(goal, search) })
}

// join adds an edge, unless it closes a cycle.
func (p *planner) join(from, to *vertex) bool {
	p.search++
	if to.reaches(from, p.search) {
		return false
	}
	from.waits = append(from.waits, to)
	return true
}

// link writes the dependencies that the workspace can hold, and reports the rest.
func (p *planner) link() {
	fresh := slices.DeleteFunc(slices.Clone(p.tasks), func(t *task) bool { return t.outcome != Imported })
	for _, t := range fresh {
		t.self.waits = append(t.self.waits, &t.root.start)
		t.root.end.waits = append(t.root.end.waits, &t.self)
	}
	for _, t := range fresh {
		for _, name := range t.needs {
			const hint = "it is left out of depende_de, and kept in the text"
			on := p.find(name)
			switch {
			case on == nil:
				t.warn("unknown-dependency", hint, "it depends on %s, which is not among the records", document.Quote(name))
			case !p.depend(t, on):
				t.warn("cycle", hint, "its dependency on %s closes a cycle", document.Quote(name))
			default:
				continue
			}
			t.keep("dependencies", name)
		}
	}
	// A parent is finished after its children, unless the export says otherwise.
	for _, t := range fresh {
		if t.up != nil && t.up.state.Open() {
			p.depend(t.up, t)
		}
	}
}

// depend links whole missions where both records are missions, and otherwise their subtasks.
func (p *planner) depend(t, on *task) bool {
	whole := on.root == on || on.outcome == Present && (on.key == "" || on.home == on.missionID())
	if on.key == "" || whole && t.root == t && t != on {
		if !p.join(&t.root.start, &on.end) {
			return false
		}
		t.root.gates = once(t.root.gates, on.home)
		return true
	}
	if !p.join(&t.self, &on.self) {
		return false
	}
	if on.home == t.home {
		t.after = once(t.after, string(on.key))
	} else {
		t.after = once(t.after, mission.Ref{Mission: on.home, Subtask: on.key}.String())
	}
	return true
}

func once[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

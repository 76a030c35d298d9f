package mission

import (
	"slices"
	"strings"
)

// components holds the strongly connected components of the dependency graph, found by Tarjan's algorithm, starting
// from the nodes that are asked about. An edge is on a cycle when both its ends are in one component.
type components struct {
	order map[Ref]int
	root  map[Ref]Ref
	stack []Ref
}

// edges lists what must finish before a node can. A mission finishes after its subtasks.
func (b *Board) edges(ref Ref) []Ref {
	m := b.missions[ref.Mission]
	if m == nil {
		return nil
	}
	if ref.Subtask != "" {
		if s := b.subtask(m, ref.Subtask); s != nil {
			return b.dependencies(m, s)
		}
		return nil
	}
	refs := b.dependencies(m, nil)
	for i := range m.Subtasks {
		refs = append(refs, Ref{m.ID, m.Subtasks[i].ID})
	}
	return refs
}

// component returns the root of a node's component.
func (b *Board) component(ref Ref) Ref {
	if b.cycles == nil {
		b.cycles = &components{order: map[Ref]int{}, root: map[Ref]Ref{}}
	}
	if _, done := b.cycles.root[ref]; !done {
		b.visit(ref)
	}
	return b.cycles.root[ref]
}

// visit is the recursive step of Tarjan's algorithm. It returns the node's lowlink.
func (b *Board) visit(ref Ref) (low int) {
	c := b.cycles
	own := len(c.order)
	depth := len(c.stack)
	c.order[ref] = own
	c.stack = append(c.stack, ref)
	low = own
	for _, next := range b.edges(ref) {
		if order, seen := c.order[next]; !seen {
			low = min(low, b.visit(next))
		} else if _, done := c.root[next]; !done {
			low = min(low, order)
		}
	}
	if low == own {
		for _, member := range c.stack[depth:] {
			c.root[member] = ref
		}
		c.stack = c.stack[:depth]
	}
	return low
}

func (b *Board) onCycle(from, to Ref) bool { return b.component(from) == b.component(to) }

// describeCycle describes the shortest cycle through an edge, as "a → b → a".
func (b *Board) describeCycle(from, to Ref) string {
	previous := map[Ref]Ref{to: from}
	for queue := []Ref{to}; len(queue) > 0 && queue[0] != from; queue = queue[1:] {
		for _, next := range b.edges(queue[0]) {
			if _, seen := previous[next]; !seen && b.onCycle(from, next) {
				previous[next] = queue[0]
				queue = append(queue, next)
			}
		}
	}
	name := func(ref Ref) string { return strings.TrimPrefix(ref.String(), string(from.Mission)+"/") }
	path := []string{name(from)}
	for at := from; at != to; {
		at = previous[at]
		path = append(path, name(at))
	}
	path = append(path, name(from))
	slices.Reverse(path)
	if len(path) > 10 {
		path = append(path[:8], "…", name(from))
	}
	return strings.Join(path, " → ")
}

package web

import (
	"cmp"
	"fmt"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// The graph's dimensions, in SVG units.
const (
	nodeWidth, nodeHeight = 156, 52
	gapX, gapY, margin    = 30, 16, 4
	// maxNodes is the size past which a graph is unreadable, and is not drawn.
	maxNodes = 120
)

// A graph is a mission's dependencies, in layers from left to right.
type graph struct {
	Width, Height int
	Nodes         []*node
	Edges         []edge
}

// Shrinks reports whether the drawing can still be read when it is shrunk to fit a laptop's screen. A wider one scrolls.
func (g *graph) Shrinks() bool { return g.Width <= 7*(nodeWidth+gapX) }

type node struct {
	X, Y              int
	Name, Label, Link string
	Detail            string
	// State is empty for a node in another mission.
	State mission.State

	dependencies []*node
	layer        int
	visited      bool
}

type edge struct {
	Path string
	Met  bool
}

// newGraph lays out a mission's dependencies. It returns nil if there are none, or too many nodes. linkTo gives
// the address of "ID" or "ID/SUB", and nameOf the name to show for an assignee.
func newGraph(m *mission.Mission, linkTo, nameOf func(string) string) *graph {
	if len(m.Subtasks) > maxNodes {
		return nil
	}
	g := &graph{}
	nodes := map[mission.Ref]*node{}
	find := func(ref mission.Ref) *node {
		if nodes[ref] == nil {
			name := cmp.Or(string(ref.Subtask), string(ref.Mission))
			nodes[ref] = &node{
				Name: ref.String(), Label: document.Shorten(name, 16), Detail: "↗ " + document.Shorten(string(ref.Mission), 17),
				Link: linkTo(ref.String()),
			}
			g.Nodes = append(g.Nodes, nodes[ref])
		}
		return nodes[ref]
	}
	for _, sub := range m.Subtasks {
		n := find(mission.Ref{Mission: m.ID, Subtask: sub.ID})
		n.Name, n.State = sub.Name, sub.State
		n.Label = document.Shorten(sub.Name, 16)
		n.Detail = document.Shorten(nameOf(sub.Assignee), 19)
		first := true // it waits for no subtask of its own mission
		for _, entry := range sub.DependsOn {
			ref := m.Dependency(entry)
			n.dependencies = append(n.dependencies, find(ref))
			first = first && ref.Mission != m.ID
		}
		if first {
			for _, id := range m.DependsOn {
				n.dependencies = append(n.dependencies, find(mission.ParseRef(string(id))))
			}
		}
	}
	if len(g.Nodes) > maxNodes {
		return nil
	}
	g.arrange()
	if len(g.Edges) == 0 {
		return nil
	}
	return g
}

// depth is the length of the longest chain of dependencies before a node. A cycle is cut where it is met.
func (n *node) depth() int {
	if !n.visited {
		n.visited = true
		for _, dependency := range n.dependencies {
			n.layer = max(n.layer, dependency.depth()+1)
		}
	}
	return n.layer
}

// arrange gives each node its place, and adds the edges.
func (g *graph) arrange() {
	layers := map[int][]*node{}
	tallest, last := 0, 0
	for _, n := range g.Nodes {
		layer := n.depth()
		layers[layer] = append(layers[layer], n)
		tallest = max(tallest, len(layers[layer]))
		last = max(last, layer)
	}
	g.Width = (last+1)*(nodeWidth+gapX) - gapX + 2*margin
	g.Height = tallest*(nodeHeight+gapY) - gapY + 2*margin
	// Each node goes near its dependencies, which avoids most crossings.
	meanY := func(n *node) (y int) {
		for _, dependency := range n.dependencies {
			y += dependency.Y / len(n.dependencies)
		}
		return y
	}
	for layer := range last + 1 {
		slices.SortStableFunc(layers[layer], func(a, b *node) int { return meanY(a) - meanY(b) })
		for i, n := range layers[layer] {
			n.X = margin + layer*(nodeWidth+gapX)
			n.Y = margin + (2*i+tallest-len(layers[layer]))*(nodeHeight+gapY)/2
		}
	}
	for _, n := range g.Nodes {
		for _, dependency := range n.dependencies {
			g.Edges = append(g.Edges, edge{g.route(dependency, n), dependency.State == mission.Completed})
		}
	}
}

// route returns the SVG path of an edge. One that skips a layer passes below the nodes in between.
func (g *graph) route(from, to *node) string {
	x0, y0, x1, y1 := from.X+nodeWidth, from.Y+nodeHeight/2, to.X-2, to.Y+nodeHeight/2
	if to.layer == from.layer+1 {
		return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x0, y0, x0+gapX/2, y0, x1-gapX/2, y1, x1, y1)
	}
	lane := 0
	for _, n := range g.Nodes {
		if n.layer >= min(from.layer+1, to.layer) && n.layer <= max(from.layer, to.layer-1) {
			lane = max(lane, n.Y+nodeHeight+gapY/2+2)
		}
	}
	g.Height = max(g.Height, lane+margin)
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %dH%dC%d %d %d %d %d %d",
		x0, y0, x0+gapX/2, y0, x0+gapX/4, lane, x0+gapX, lane, x1-gapX, x1-gapX/4, lane, x1-gapX*2/3, y1, x1, y1)
}

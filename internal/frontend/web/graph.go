package web

import (
	"cmp"
	"fmt"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

// The drawing's measures, in its own units.
const (
	nodeWidth, nodeHeight = 156, 52
	gapX, gapY, margin    = 30, 16, 4
	// maxNodes is where a drawing stops being of use.
	maxNodes = 120
)

// A graph is a mission's dependencies, in layers from left to right.
type graph struct {
	Width, Height int
	Nodes         []*node
	Edges         []edge
}

type node struct {
	X, Y              int
	Name, Label, Link string
	Detail            string
	// State is empty for what is in another mission.
	State mission.State

	needs  []*node
	layer  int
	placed bool
}

type edge struct {
	Path string
	Met  bool
}

// draw returns nil if there is no dependency to draw, or too much.
func draw(m *mission.Mission) *graph {
	if len(m.Subtasks) > maxNodes {
		return nil
	}
	g, nodes := &graph{}, map[mission.Ref]*node{}
	find := func(ref mission.Ref) *node {
		if nodes[ref] == nil {
			name := cmp.Or(string(ref.Subtask), string(ref.Mission))
			nodes[ref] = &node{
				Name: ref.String(), Label: document.Shorten(name, 17), Detail: "↗ " + document.Shorten(string(ref.Mission), 17),
				Link: link(ref),
			}
			g.Nodes = append(g.Nodes, nodes[ref])
		}
		return nodes[ref]
	}
	for _, sub := range m.Subtasks {
		n := find(mission.Ref{Mission: m.ID, Subtask: sub.ID})
		n.Name, n.Label, n.Detail, n.State = sub.Name, document.Shorten(sub.Name,
			18), document.Shorten(sub.Assignee, 19), sub.State
		own := false
		for _, entry := range sub.DependsOn {
			n.needs, own = append(n.needs, find(m.Dependency(entry))), own || m.Dependency(entry).Mission == m.ID
		}
		for i := 0; !own && i < len(m.DependsOn); i++ {
			n.needs = append(n.needs, find(mission.ParseRef(string(m.DependsOn[i]))))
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

// depth is the longest chain before a node. A cycle is cut where it is met.
func (n *node) depth() int {
	if !n.placed {
		n.placed = true
		for _, need := range n.needs {
			n.layer = max(n.layer, need.depth()+1)
		}
	}
	return n.layer
}

func (g *graph) arrange() {
	layers := map[int][]*node{}
	tallest, last := 0, 0
	for _, n := range g.Nodes {
		layer := n.depth()
		layers[layer] = append(layers[layer], n)
		tallest, last = max(tallest, len(layers[layer])), max(last, layer)
	}
	g.Width, g.Height = (last+1)*(nodeWidth+gapX)-gapX+2*margin, tallest*(nodeHeight+gapY)-gapY+2*margin
	// Each node goes near those that it needs, which avoids most crossings.
	pull := func(n *node) (y int) {
		for _, need := range n.needs {
			y += need.Y / len(n.needs)
		}
		return y
	}
	for layer := range last + 1 {
		slices.SortStableFunc(layers[layer], func(a, b *node) int { return pull(a) - pull(b) })
		for i, n := range layers[layer] {
			n.X, n.Y = margin+layer*(nodeWidth+gapX), margin+(2*i+tallest-len(layers[layer]))*(nodeHeight+gapY)/2
		}
	}
	for _, n := range g.Nodes {
		for _, need := range n.needs {
			g.Edges = append(g.Edges, edge{g.route(need, n), need.State == mission.Completed})
		}
	}
}

// route takes an edge that skips a layer under the drawing, where no node hides it.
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

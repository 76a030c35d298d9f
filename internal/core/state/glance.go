package state

import (
	"context"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/parallel"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// A Glance is a view for lists. It leaves packed the missions that are valid and committed, which are
// nearly all, and unpacks each only while it is looked at.
type Glance struct {
	*workspace.Catalog
	// view has the other missions. They are numbered first, and then the settled ones.
	survey  *View
	settled []*workspace.Entry
	// byID loses the settled ones that are put on the board.
	byID map[mission.ID]*workspace.Entry
}

// Glance reads the workspace. Its lists are those of a view.
func (c *Store) Glance(ctx context.Context) (*Glance, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.ReadLocked(ctx, Scope{NoMissions: true})
	if err != nil {
		return nil, err
	}
	scan, err := c.Workspace.Skim(s.Head.Commit, s.Config.Calendar)
	if err != nil {
		return nil, err
	}
	part := *s
	part.Board = mission.NewBoard()
	part.Board.Now = s.Board.Now
	if g, err := part.glanceAt(ctx, scan); g != nil || err != nil {
		return g, err
	}
	scan.Decode()
	return s.glance(), (loader{s}).add(ctx, scan, scan.Entries)
}

// glanceAt gives nil if an edit might be judged otherwise in the light of the settled missions.
func (s *View) glanceAt(ctx context.Context, scan *workspace.Scan) (*Glance, error) {
	g := s.glance()
	g.settled, g.byID = make([]*workspace.Entry, 0, len(scan.Entries)), make(map[mission.ID]*workspace.Entry,
		len(scan.Entries))
	var others []*workspace.Entry
	for _, e := range scan.Entries {
		g.byID[e.ID()] = e
		if e.Clean() {
			g.settled = append(g.settled, e)
		} else {
			e.Decode()
			others = append(others, e)
		}
	}
	if len(g.byID) < len(scan.Entries) {
		return nil, nil
	}
	if err := (loader{s}).add(ctx, scan, others); err != nil {
		return nil, err
	}
	depends := func(m *mission.Mission) bool { return m != nil && len(m.ExternalDependencies()) > 0 }
	if slices.ContainsFunc(s.Items, func(it *Item) bool {
		return it.Mission != nil && (depends(it.Mission) || depends(it.PreviousMission()))
	}) {
		return nil, nil
	}
	return g, nil
}

func (s *View) glance() *Glance { return &Glance{Catalog: s.Catalog, survey: s} }

// Errors lists what keeps files from being used.
func (g *Glance) Errors() document.Diagnostics { return g.survey.Errors() }

// Size is how many mission files there are, valid or not.
func (g *Glance) Size() int { return len(g.survey.Items) + len(g.settled) }

// peek lends a mission by its number, unless it has never been valid.
func (g *Glance) peek(n int, look func(it Item)) {
	if items := g.survey.Items; n >= len(items) {
		e := g.settled[n-len(items)]
		e.Peek(func(m *mission.Mission) { look(Item{Entry: e, Current: m}) })
	} else if items[n].Current != nil {
		look(*items[n])
	}
}

// onBoard is for the missions that another depends on.
func (g *Glance) onBoard(ids []mission.ID) {
	for _, id := range ids {
		if e := g.byID[id]; e != nil && e.Clean() {
			e.Peek(func(m *mission.Mission) { g.survey.Board.Put(id, m.Clone()) })
			delete(g.byID, id)
		}
	}
}

// inOrder gives the numbers of the missions that pass a test, in the order of work. The test runs on every core.
func (g *Glance) inOrder(keep func(n int, it Item) bool) []int {
	all := make([]ranked, g.Size())
	clear(all)
	parallel.For(len(all), func(n int) {
		g.peek(n, func(it Item) {
			if keep(n, it) {
				all[n] = ranked{mission.RankOf(it.Current), n}
			}
		})
	})
	all = slices.DeleteFunc(all, func(r ranked) bool { return r.ID == "" })
	sortRanked(all)
	numbers := make([]int, len(all))
	for i := range all {
		numbers[i] = all[i].number
	}
	return numbers
}

// A Series is a list whose items are made as they are looked at.
type Series[T any] struct {
	Len int
	// Peek lends an item, of which only the texts may be kept. Any goroutine may call it.
	Peek func(i int, look func(T))
}

// SeriesOf is for a list that is made already.
func SeriesOf[T any](list []T) Series[T] {
	return Series[T]{len(list), func(i int, look func(T)) { look(list[i]) }}
}

// all is for a view's series, which lend what they may as well give.
func (s Series[T]) all() []T {
	list := make([]T, s.Len)
	parallel.For(s.Len, func(i int) { s.Peek(i, func(item T) { list[i] = item }) })
	return list
}

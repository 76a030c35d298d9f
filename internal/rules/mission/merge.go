package mission

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// A Clash is a key that both sides of a merge changed, each in its own way.
type Clash struct {
	Subtask SubtaskID
	Key     string
}

func (c Clash) String() string {
	if c.Subtask == "" {
		return c.Key
	}
	return string(c.Subtask) + "/" + c.Key
}

// ListClashes names some clashes for a person.
func ListClashes(clashes []Clash) string {
	names := make([]string, len(clashes))
	for i, clash := range clashes {
		names[i] = clash.String()
	}
	return document.Shorten(strings.Join(slices.Compact(names), ", "), 500)
}

// Merge joins a person's stale save, ours, with what happened since base, by
// field and by subtask id. The text is ours. Where both changed a key, ours wins.
func Merge(base, ours, theirs *File) (*File, []Clash, error) {
	return (&merger{}).files(base, ours, theirs)
}

type merger struct {
	// peers is set when both sides are clones' histories, and neither is a hand at a keyboard.
	peers   bool
	clashes []Clash
}

func (mg *merger) files(base, ours, theirs *File) (*File, []Clash, error) {
	merged := ours.Clone()
	mergeKeys(mg, missionKeys, "", merged, base.Mission, theirs.Mission)
	merged.Subtasks = mg.subtasks(base.Mission, ours.Mission, theirs.Mission)
	if mg.peers {
		mg.missionStatus(merged, base.Mission, ours.Mission, theirs.Mission)
		// A period that either clone has had must not come again, as its mission may have been deleted since.
		if theirs.RepeatedAt.After(merged.RepeatedAt) && !theirs.RepeatedAt.Equal(base.RepeatedAt) {
			merged.RepeatedAt = theirs.RepeatedAt
		}
	} else {
		keepLaterState(&merged.Status, base.State, ours.State, theirs.State)
	}

	data, clashed := document.MergeText(base.doc, ours.doc, theirs.doc)
	if clashed {
		mg.clashes = append(mg.clashes, Clash{Key: bodyKey})
	}
	doc, _ := document.Parse(data, Keys, SubtaskKeys)
	if doc == nil {
		return nil, nil, document.ErrTooLarge
	}
	blended, _ := read(ours.ID, data, doc, ours.calendar)
	blended.english = ours.english
	nodes := [3]map[SubtaskID]*document.Node{base.nodes(), ours.nodes(), theirs.nodes()}
	f, err := blended.with(merged, func(id SubtaskID, n *document.Node) {
		mg.unknownKeys(id, n, nodes[0][id], nodes[1][id], nodes[2][id])
	})
	return f, mg.clashes, err
}

// mergeKeys takes into ours the keys that only theirs changed.
func mergeKeys[T any](mg *merger, tb *table[T], id SubtaskID, ours, base, theirs *T) {
	for i := range tb.keys {
		k := &tb.keys[i]
		filled := *tb.marks(ours)&^*tb.marks(theirs)&k.fallback != 0
		switch {
		case k.same(base, ours) && (filled || !k.same(base, theirs)):
			k.copy(ours, theirs)
			*tb.marks(ours) = *tb.marks(ours)&^k.fallback | *tb.marks(theirs)&k.fallback
		case k.same(base, theirs) || k.same(ours, theirs) || *tb.marks(theirs)&k.fallback != 0:
		case k.shape.Items != nil:
			k.read(&reader{},
				document.Field{Value: mergeLists(k.node(base, false), k.node(ours, false), k.node(theirs, false))}, ours)
		// What the program records differs whenever two clones derive the same step, and states have a rule of their own.
		case !mg.peers || !k.record && k.Name != "estado":
			mg.clashes = append(mg.clashes, Clash{id, k.Name})
		}
	}
}

// mergeLists keeps what either side added, and drops what either removed.
func mergeLists(base, ours, theirs *document.Node) *document.Node {
	has := func(list, item *document.Node) bool {
		return slices.ContainsFunc(document.Items(list), func(other *document.Node) bool { return other.Text == item.Text })
	}
	merged := &document.Node{Kind: document.List}
	for _, item := range slices.Concat(document.Items(ours), document.Items(theirs)) {
		if !has(merged, item) && (!has(base, item) || has(ours, item) && has(theirs, item)) {
			merged.Items = append(merged.Items, item)
		}
	}
	return merged
}

// keepLaterState lets "start" yield to a side where the work has already gone further.
func keepLaterState(merged *Status, base, ours, theirs State) {
	if ours == InProgress && base != InProgress && base.Open() && theirs != base && theirs != Pending {
		merged.State = theirs
	}
}

func (mg *merger) subtasks(base, ours, theirs *Mission) []Subtask {
	inBase, inTheirs := counterparts(base, ours), theirs.index()
	var merged []Subtask
	kept := map[SubtaskID]bool{}
	for _, s := range ours.Subtasks {
		old, other := inBase[s.ID], inTheirs[s.ID]
		if old != nil && old.ID != s.ID && inTheirs[old.ID] != nil && s.Implicit&implicitID != 0 {
			s.ID, other = old.ID, inTheirs[old.ID] // ours renamed it before theirs wrote its id down
		}
		switch {
		case other != nil:
			if old == nil {
				old = &Subtask{ID: s.ID, Status: Status{State: Pending}, Implicit: s.Implicit}
			}
			own := s
			mergeKeys(mg, subtaskKeys, s.ID, &s, old, other)
			if mg.peers {
				mg.subtaskStatus(&s, old, &own, other)
			} else {
				keepLaterState(&s.Status, old.State, own.State, other.State)
			}
		case old != nil && !mg.outlivesRemoval(old, &s, mg.peers):
			continue
		}
		merged, kept[s.ID] = append(merged, s), true
	}
	known := base.index()
	reorder(merged, base, theirs)
	// What theirs added goes after what it follows there, and after what ours added in the same place.
	at := 0
	for _, s := range theirs.Subtasks {
		switch {
		case kept[s.ID]:
			at = slices.IndexFunc(merged, func(m Subtask) bool { return m.ID == s.ID }) + 1
		case known[s.ID] == nil || mg.outlivesRemoval(known[s.ID], &s, true):
			for at < len(merged) && known[merged[at].ID] == nil && inTheirs[merged[at].ID] == nil {
				at++
			}
			merged, at = slices.Insert(merged, at, s), at+1
		}
	}
	return merged
}

// outlivesRemoval reports whether a subtask that one side removed was changed by the other, beyond its defaults.
// A committed version may have been given its assignee by the rules. In a save, a person typed it.
func (mg *merger) outlivesRemoval(old, s *Subtask, committed bool) bool {
	bare := *s
	if old.Type == "" {
		bare.Type = ""
	}
	if old.Assignee == "" && committed {
		bare.Assignee = ""
	}
	if subtaskKeys.distance(old, &bare) == 0 {
		return false
	}
	mg.clashes = append(mg.clashes, Clash{s.ID, "removal"})
	return true
}

// reorder gives the subtasks that all sides have the order of theirs, unless ours changed it.
func reorder(merged []Subtask, base, theirs *Mission) {
	rank := func(m *Mission) map[SubtaskID]int {
		ranks := map[SubtaskID]int{}
		for i := range m.Subtasks {
			ranks[m.Subtasks[i].ID] = i + 1
		}
		return ranks
	}
	was, is := rank(base), rank(theirs)
	var places []int
	var shared []Subtask
	for i, s := range merged {
		if was[s.ID] > 0 && is[s.ID] > 0 {
			places, shared = append(places, i), append(shared, s)
		}
	}
	if slices.IsSortedFunc(shared, func(a, b Subtask) int { return was[a.ID] - was[b.ID] }) {
		slices.SortFunc(shared, func(a, b Subtask) int { return is[a.ID] - is[b.ID] })
		for i, place := range places {
			merged[place] = shared[i]
		}
	}
}

// nodes maps subtasks' ids to their nodes, and no id to the root.
func (f *File) nodes() map[SubtaskID]*document.Node {
	nodes := f.items(f.doc.Root)
	nodes[""] = f.doc.Root
	return nodes
}

// unknownKeys merges into n the keys that are the user's own.
func (mg *merger) unknownKeys(id SubtaskID, n, base, ours, theirs *document.Node) {
	words := SubtaskKeys
	if id == "" {
		words = Keys
	}
	get := func(side *document.Node, key string) *document.Node {
		if side == nil {
			return nil
		}
		return side.Get(key)
	}
	if theirs == nil {
		theirs = base
	}
	done := map[string]bool{}
	for _, side := range []*document.Node{n.Clone(), ours, theirs} {
		for i := 0; side != nil && n.Kind == document.Map && i < len(side.Fields); i++ {
			key := side.Fields[i].Key
			if done[key] || words.Rank(key) >= 0 {
				continue
			}
			done[key] = true
			b, want, t := get(base, key), get(ours, key), get(theirs, key)
			if document.Equal(b, want) {
				want = t
			} else if !document.Equal(b, t) && !document.Equal(want, t) {
				mg.clashes = append(mg.clashes, Clash{id, key})
			}
			if !document.Equal(n.Get(key), want) {
				n.Set(key, want)
			}
		}
	}
}

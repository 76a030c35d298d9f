package mission

import (
	"slices"

	"control-mision/internal/document"
)

// A Clash is a key that both sides of a merge changed, each in its own way.
type Clash struct {
	Subtask SubtaskID
	Key     string
}

// Merge joins two versions that grew from base, by field and by subtask id.
// The text is ours, with theirs' changes. Where both changed a key, ours wins.
func Merge(base, ours, theirs *File) (*File, []Clash, error) {
	mg := &merger{}
	merged := ours.Clone()
	mergeKeys(mg, missionKeys, "", merged, base.Mission, theirs.Mission)
	keepLaterState(&merged.Status, base.State, ours.State, theirs.State)
	merged.Subtasks = mg.subtasks(base.Mission, ours.Mission, theirs.Mission)

	data, clashed := document.Blend(base.doc, ours.doc, theirs.doc)
	if clashed {
		mg.clashes = append(mg.clashes, Clash{Key: "body"})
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

type merger struct{ clashes []Clash }

// mergeKeys takes into ours the keys that only theirs changed.
func mergeKeys[T any](mg *merger, tb *table[T], id SubtaskID, ours, base, theirs *T) {
	for i := range tb.keys {
		k := &tb.keys[i]
		filled := *tb.marks(ours)&^*tb.marks(theirs)&k.fallback != 0
		switch {
		case k.same(base, ours) && (filled || !k.same(base, theirs)):
			k.copy(ours, theirs)
			*tb.marks(ours) = *tb.marks(ours)&^k.fallback | *tb.marks(theirs)&k.fallback
		case !k.same(base, theirs) && !k.same(ours, theirs) && *tb.marks(theirs)&k.fallback == 0:
			mg.clashes = append(mg.clashes, Clash{id, k.Name})
		}
	}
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
		if old != nil && old.ID != s.ID && inTheirs[old.ID] != nil && s.implicit&implicitID != 0 {
			s.ID, other = old.ID, inTheirs[old.ID] // ours renamed it before theirs wrote its id down
		}
		switch {
		case other != nil:
			if old == nil {
				old = &Subtask{ID: s.ID, Status: Status{State: Pending}, implicit: s.implicit}
			}
			state := s.State
			mergeKeys(mg, subtaskKeys, s.ID, &s, old, other)
			keepLaterState(&s.Status, old.State, state, other.State)
		case old != nil && subtaskKeys.distance(old, &s) == 0:
			continue // theirs removed it
		}
		merged, kept[s.ID] = append(merged, s), true
	}
	// What theirs added goes after what it follows there, and after what ours added in the same place.
	known, at := base.index(), 0
	for _, s := range theirs.Subtasks {
		switch {
		case kept[s.ID]:
			at = slices.IndexFunc(merged, func(m Subtask) bool { return m.ID == s.ID }) + 1
		case known[s.ID] == nil:
			for at < len(merged) && known[merged[at].ID] == nil && inTheirs[merged[at].ID] == nil {
				at++
			}
			merged, at = slices.Insert(merged, at, s), at+1
		}
	}
	return merged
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

// Package missionmerge merges two versions of a mission file, by key and by subtask id, and compares versions by what
// they say. StaleSave merges a save from an editor that had not reloaded, and Clones the versions of two clones.
package missionmerge

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// A Conflict is a key that both sides of a merge changed, each in its own way.
type Conflict struct {
	Subtask mission.SubtaskID
	Key     string
}

func (c Conflict) String() string {
	key := i18n.Terms(c.Key).String()
	if c.Subtask == "" {
		return key
	}
	return string(c.Subtask) + "/" + key
}

// ListConflicts names some conflicts for a person.
func ListConflicts(conflicts []Conflict) string {
	names := make([]string, len(conflicts))
	for i, conflict := range conflicts {
		names[i] = conflict.String()
	}
	return document.Shorten(strings.Join(slices.Compact(names), ", "), 500)
}

// StaleSave merges a person's save, ours, with what was committed since the version that their editor had, base.
// The result keeps the layout of ours. Where both changed a key, ours wins and the conflict is returned.
func StaleSave(base, ours, theirs *mission.File) (*mission.File, []Conflict, error) {
	return (&merger{}).files(base, ours, theirs)
}

type merger struct {
	// betweenClones is set when both sides are committed versions, and neither is a person's save.
	betweenClones bool
	conflicts     []Conflict
}

func (mg *merger) conflict(sub mission.SubtaskID, key string) {
	mg.conflicts = append(mg.conflicts, Conflict{sub, key})
}

func (mg *merger) files(base, ours, theirs *mission.File) (*mission.File, []Conflict, error) {
	merged := ours.Clone()
	mergeKeys(mg, mission.KeyTable, "", merged, base.Mission, theirs.Mission)
	merged.Subtasks = mg.subtasks(base.Mission, ours.Mission, theirs.Mission)
	mergeListOrder(merged, base.Mission, ours.Mission, theirs.Mission)
	if mg.betweenClones {
		mg.missionStatus(merged, base.Mission, ours.Mission, theirs.Mission)
		// A period that either clone has created a mission for must not come again: that mission may have been deleted.
		if theirs.RepeatedAt.After(merged.RepeatedAt) && !theirs.RepeatedAt.Equal(base.RepeatedAt) {
			merged.RepeatedAt = theirs.RepeatedAt
		}
	} else {
		keepLaterState(&merged.Status, base.State, ours.State, theirs.State)
	}

	text, bodyConflicts := document.MergeText(base.Document(), ours.Document(), theirs.Document())
	if bodyConflicts {
		mg.conflict("", bodyKey)
	}
	baseNodes, ourNodes, theirNodes := base.Nodes(), ours.Nodes(), theirs.Nodes()
	f, err := ours.WithText(text, merged, func(id mission.SubtaskID, n *document.Node) {
		mg.unknownKeys(id, n, baseNodes[id], ourNodes[id], theirNodes[id])
	})
	return f, mg.conflicts, err
}

// mergeKeys copies into ours the keys that only theirs changed, and merges the lists that both changed.
func mergeKeys[T any](mg *merger, tb *mission.Table[T], id mission.SubtaskID, ours, base, theirs *T) {
	for i := range tb.Keys {
		k := &tb.Keys[i]
		theyWroteDefault := k.IsImplicit(ours) && !k.IsImplicit(theirs)
		switch {
		case k.Same(base, ours) && (theyWroteDefault || !k.Same(base, theirs)):
			k.CopyAsWritten(ours, theirs)
		case k.Same(base, theirs) || k.Same(ours, theirs) || k.IsImplicit(theirs):
		case k.IsList():
			k.SetList(ours, mergeLists(k.Node(base), k.Node(ours), k.Node(theirs)))
		// What the program records differs whenever two clones take the same step, and states have a rule of their own.
		case !mg.betweenClones || !k.Recorded && k.Name != "estado":
			mg.conflict(id, k.Name)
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

// keepLaterState takes their state when ours only started the work, and theirs has already gone further.
func keepLaterState(merged *mission.Status, base, ours, theirs mission.State) {
	if ours == mission.InProgress && base != mission.InProgress && base.Open() && theirs != base &&
		theirs != mission.Pending {
		merged.State = theirs
	}
}

// subtasks merges the lists of subtasks.
func (mg *merger) subtasks(base, ours, theirs *mission.Mission) []mission.Subtask {
	inBase, inTheirs := mission.MatchSubtasks(base, ours), theirs.SubtasksByID()
	var merged []mission.Subtask
	kept := map[mission.SubtaskID]bool{}
	for _, s := range ours.Subtasks {
		old, other := inBase[s.ID], inTheirs[s.ID]
		if old != nil && old.ID != s.ID && inTheirs[old.ID] != nil && s.HasImplicitID() {
			// Ours renamed it, which changed its implicit id, while theirs kept the old one.
			s.ID = old.ID
			other = inTheirs[old.ID]
		}
		switch {
		case other != nil:
			if old == nil {
				old = &mission.Subtask{ID: s.ID, Status: mission.Status{State: mission.Pending}, Implicit: s.Implicit}
			}
			own := s
			mergeKeys(mg, mission.SubtaskKeyTable, s.ID, &s, old, other)
			if mg.betweenClones {
				mg.subtaskStatus(&s, old, &own, other)
			} else {
				keepLaterState(&s.Status, old.State, own.State, other.State)
			}
			s.Item = own.Item.Merge(old.Item, other.Item)
		case old != nil && !mg.keepRemoved(old, &s, mg.betweenClones):
			continue
		}
		merged = append(merged, s)
		kept[s.ID] = true
	}
	baseByID := base.SubtasksByID()
	reorder(merged, base, theirs)
	// What theirs added goes after what it follows there, and after what ours added in the same place.
	at := 0
	for _, s := range theirs.Subtasks {
		switch {
		case kept[s.ID]:
			at = slices.IndexFunc(merged, func(m mission.Subtask) bool { return m.ID == s.ID }) + 1
		case baseByID[s.ID] == nil || mg.keepRemoved(baseByID[s.ID], &s, true):
			for at < len(merged) && baseByID[merged[at].ID] == nil && inTheirs[merged[at].ID] == nil {
				at++
			}
			merged = slices.Insert(merged, at, s)
			at++
		}
	}
	return merged
}

// keepRemoved reports whether a subtask that one side removed stays, and records the conflict if so. It stays if the
// other side changed more than its defaults. An assignee is a default only in a committed version, where the rules may
// have chosen it; in a save, a person typed it.
func (mg *merger) keepRemoved(old, s *mission.Subtask, committed bool) bool {
	bare := *s
	if old.Type == "" {
		bare.Type = ""
	}
	if old.Assignee == "" && committed {
		bare.Assignee = ""
	}
	if mission.SubtaskKeyTable.Distance(old, &bare) == 0 {
		return false
	}
	mg.conflict(s.ID, "removal")
	return true
}

// reorder puts the subtasks that every version has in their order, unless ours changed the order.
func reorder(merged []mission.Subtask, base, theirs *mission.Mission) {
	rank := func(m *mission.Mission) map[mission.SubtaskID]int {
		ranks := map[mission.SubtaskID]int{}
		for i := range m.Subtasks {
			ranks[m.Subtasks[i].ID] = i + 1
		}
		return ranks
	}
	baseRank, theirRank := rank(base), rank(theirs)
	var places []int
	var shared []mission.Subtask
	for i, s := range merged {
		if baseRank[s.ID] > 0 && theirRank[s.ID] > 0 {
			places = append(places, i)
			shared = append(shared, s)
		}
	}
	if slices.IsSortedFunc(shared, func(a, b mission.Subtask) int { return baseRank[a.ID] - baseRank[b.ID] }) {
		slices.SortFunc(shared, func(a, b mission.Subtask) int { return theirRank[a.ID] - theirRank[b.ID] })
		for i, place := range places {
			merged[place] = shared[i]
		}
	}
}

// unknownKeys merges into n the keys that the table does not know, which a user added.
func (mg *merger) unknownKeys(id mission.SubtaskID, n, base, ours, theirs *document.Node) {
	words := mission.SubtaskKeys
	if id == "" {
		words = mission.Keys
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
				mg.conflict(id, key)
			}
			if !document.Equal(n.Get(key), want) {
				n.Set(key, want)
			}
		}
	}
}
